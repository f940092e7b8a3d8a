// Every warning, one a row: its name here, its code in every format, and what it means. A code is
// a promise to scripts. docs/reference/warnings.md says what each does to the figures.
#pragma once

// These put a figure in doubt, so their mark stands beside it wherever it is shown.
#define EACH_CAVEAT(X)                                                                             \
    X(UNRESOLVED, "unresolved", "too short for its energy sensor", "?")                            \
    X(INFERRED, "inferred", "edges or counts were derived, not seen", "~")                         \
    X(THROTTLED, "throttled", "the device was slowed down", "!")                                   \
    X(GAP, "gap", "some energy readings are missing", "†")                                         \
    X(DISAGREE, "disagree", "the energy counter and its power gauge differ", "≠")

#define EACH_WARNING(X)                                                                            \
    /* Sensors */                                                                                  \
    X(NO_ENERGY, "no_energy", "no sensor gave usable energy")                                      \
    X(PARTIAL_SCOPE, "partial_scope", "a part that did work is not measured")                      \
    X(STALLED, "stalled", "an energy sensor stood still")                                          \
    X(IMPLAUSIBLE, "implausible", "a sensor read what cannot be true")                             \
    X(SPIKE, "spike", "a stray reading was left out")                                              \
    /* The machine */                                                                              \
    X(CLOCKS_CHANGED, "clocks_changed", "the clock settings changed during the run")               \
    X(CLOCKS_LOCKED, "clocks_locked", "another run had locked the clocks")                         \
    X(NOT_RESTORED, "not_restored", "the clock lock could not be undone")                          \
    X(BUSY_MACHINE, "busy_machine", "other programs were at work")                                 \
    X(NOT_COOLED, "not_cooled", "the cooldown reached its time limit")                             \
    X(NOT_EVICTED, "not_evicted", "the model stayed in the page cache")                            \
    X(NOT_WARMED, "not_warmed", "the model did not stay in the page cache")                        \
    X(NO_RESIDENCY, "no_residency", "the system hides how much of the model is cached")            \
    /* The command */                                                                              \
    X(TIMED_OUT, "timed_out", "the command reached its time limit")                                \
    X(COMMAND_FAILED, "command_failed", "the command failed")                                      \
    X(WORK_LEFT_RUNNING, "work_left_running", "the command exited while its work went on")         \
    X(LEFT_RUNNING, "left_running", "the command left an idle process behind")                     \
    X(STILL_RUNNING, "still_running", "the command left a process that could not be ended")        \
    X(PAUSED, "paused", "the command stood still")                                                 \
    X(NO_PROCESS, "no_process", "the process to measure was not found")                            \
    X(INCOMPLETE, "incomplete", "the recording was cut short")                                     \
    X(OVER_LIMIT, "over_limit", "there were too many phases or marks")                             \
    X(NO_PHASE, "no_phase", "the engine gave no result")                                           \
    X(MISSING_CASES, "missing_cases", "the engine gave fewer results than it has cases")           \
    X(FIRST_TOKEN, "first_token", "the answer was too short to time")                              \
    X(BAD_MARK, "bad_mark", "a mark was not understood")                                           \
    X(NO_MATCH, "no_match", "a pattern matched no line")                                           \
    /* Requests */                                                                                 \
    X(SLOWED, "slowed", "the speed fell, and not through heat")                                    \
    X(STOPPED, "stopped", "the run ended early")                                                   \
    X(FAILED_REQUESTS, "failed_requests", "some requests failed")                                  \
    X(OUT_OF_STEP, "out_of_step", "the worker gave an answer too many")                            \
    X(ANSWERS_CHANGED, "answers_changed", "a prompt got another answer later")                     \
    X(SHORT_ANSWERS, "short_answers", "some answers were empty or very short")                     \
    X(PROMPT_CACHE, "prompt_cache", "the server reused work on earlier prompts")                   \
    X(TRUNCATED_PROMPT, "truncated_prompt", "some prompts did not fit the context")                \
    X(OTHER_USERS, "other_users", "the server had other users too")                                \
    X(NO_TOKEN_COUNTS, "no_token_counts", "the server did not count its tokens")                   \
    X(OUTAGE, "outage", "the server was out of service for a time")                                \
    X(CLIENT_LAG, "client_lag", "infermeter itself could not keep up with the load")               \
    X(OVERLOADED, "overloaded", "requests arrived faster than the server answered them")           \
    X(LENGTHS_DIFFER, "lengths_differ", "prompts or answers were not as long as asked")            \
    X(DROPPED_TEST, "dropped_test", "a test of the bench has no result")                           \
    X(DRIFT, "drift", "the first test gave another speed at the end")                              \
    /* Comparisons */                                                                              \
    X(UNFINISHED, "unfinished", "the sweep has not made all its runs")                             \
    X(MIXED_RUNS, "mixed_runs", "the repeats of one setting were not alike")                       \
    X(MIXED_SCOPE, "mixed_scope", "the repeats of one setting measured different rails")           \
    X(ENERGY_SCOPE, "energy_scope", "the two sides measured different rails")                      \
    X(MEMORY_SCOPE, "memory_scope", "the two sides counted memory differently")                    \
    X(MACHINE, "machine", "the two sides ran on different machines")                               \
    X(ENGINE, "engine", "the two sides ran on engines that differ, or are set up differently")     \
    X(OTHER_LOAD, "load", "the two sides put different loads on the server")                       \
    X(CLOCKS, "clocks", "the two sides ran at different clocks")                                   \
    X(START_TEMPERATURE, "start_temperature", "the two sides started at different temperatures")   \
    X(CACHE_STATE, "cache_state", "the two sides started with different page caches")              \
    X(TOKEN_COUNTS, "token_counts", "the two sides made different numbers of tokens")              \
    X(SOAK_PLAN, "soak_plan", "the two sides ran different soaks")                                 \
    X(ACCURACY, "accuracy", "the two sides differ in accuracy")                                    \
    X(NOT_INTERLEAVED, "not_interleaved", "the runs of the two sides did not take turns")
