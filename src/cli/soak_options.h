// The options that only `soak` has.
#pragma once

#include "base/json.h"
#include "cli/groups.h"

struct soak_arguments {
    struct session_plan session;
    struct {
        struct strings data;
        const char *text_field, *target_field, *action_field;
        int64_t duration_ns, window_ns, request_timeout_ns, load_timeout_ns;
        double warmup, requests, seed, most_failures;
        const char *url, *served_model, *temperature, *system, *body, *key_variable;
        double pid, max_tokens;
        bool allows_prompt_cache;
    } soak;
};

extern const struct option_group LOOP_OPTIONS, SET_OPTIONS, SERVER_OPTIONS;

extern const struct soak_arguments SOAK_DEFAULTS;

bool soak_check_usage(struct invocation *call, struct error *error);
// Of every request to a server, less its model and the prompt. NULL for a bad option.
json_t *soak_request_body(const struct soak_arguments *arguments, struct error *error);
// Those that were given, as the words of a command line.
void soak_spell_options(const struct soak_arguments *arguments, struct strings *words);
