// The groups of options that several commands take.
#include "cli/groups.h"

#include <stdlib.h>
#include <string.h>

#include "cli/command_line.h"
#include "devices/plug.h"
#include "engines/engine.h"
#include "engines/patterns.h"
#include "os/file.h"
#include "os/pattern.h"
#include "os/supervisor.h"
#include "session/analyse.h"
#include "session/session.h"

#define PLAN(field) offsetof(struct session_plan, field)
#define SETTING(field) offsetof(struct settings, field)
#define SENSOR(field) offsetof(struct source_options, field)

static bool check_pairs(const struct strings *pairs, const char *option, struct error *error) {
    for (size_t i = 0; i < pairs->count; i++)
        if (pairs->items[i][0] == '=' || !strchr(pairs->items[i], '='))
            return FAIL(error, "%s takes NAME=value, not '%s'", option, pairs->items[i]);
    return true;
}

bool sysroot_check(struct source_options *options, struct error *error) {
    char *sysroot = (char *)options->sysroot; // the parser's own copy, unless it is empty
    struct os_file_info info;
    if (*sysroot && (os_file_info(sysroot, &info) < 0 || !info.is_folder))
        return FAIL(error, "--sysroot: %s is not a folder", sysroot);

    while (string_ends(sysroot, "/"))
        sysroot[strlen(sysroot) - 1] = '\0';
    return true;
}

static bool check_recording(void *filled, struct error *error) {
    struct session_plan *plan = filled;
    if (plan->sensors.interval_ns < MS)
        return FAIL(error, "--interval must be at least 1ms");
    return sysroot_check(&plan->sensors, error) && check_pairs(&plan->labels, "--label", error);
}

static const struct option_spec RECORDING[] = {
    {"output", 'o', OPTION_TEXT, PLAN(folder), "DIR",
     "save the recording in this new or empty folder (default: a dated folder here)",
     .privacy = PRIVACY_FOLDER},
    {"interval", 'i', OPTION_DURATION, PLAN(sensors.interval_ns), "TIME",
     "read the sensors this often (default 100ms), and also when a phase starts or ends"},
    {"idle", 0, OPTION_DURATION, PLAN(idle_ns), "TIME",
     "measure idle power for this long first (default 2s)"},
    {"label", 0, OPTION_LIST, PLAN(labels), "NAME=VALUE",
     "keep this note with the results; repeatable", .privacy = PRIVACY_LABEL},
    {"arm", 0, OPTION_LIST, PLAN(labels), "NAME=VALUE",
     "label a value that is also in the command, as a sweep does; a page shows the value only "
     "if it is known to be harmless",
     .privacy = PRIVACY_ARM},
    {"attach", 0, OPTION_LIST, PLAN(attachments), "FILE",
     "keep a copy of this file in the recording's raw/ folder; repeatable"},
    {"quiet", 'q', OPTION_FLAG, PLAN(is_quiet), NULL, "print no status line and no summary"},
    {0}};
const struct option_group RECORDING_OPTIONS = {"Recording:", RECORDING, check_recording};

static bool check_command(void *filled, struct error *error) {
    const struct session_plan *plan = filled;
    const struct strings *unset = &plan->unset_variables;
    for (size_t i = 0; i < unset->count; i++)
        if (strchr(unset->items[i], '='))
            return FAIL(error, "--unset takes a variable's name, not '%s'", unset->items[i]);
    return check_pairs(&plan->set_variables, "--env", error);
}

static const struct option_spec COMMAND[] = {
    {"model", 0, OPTION_LIST, PLAN(models), "FILE",
     "the model's file or folder, to watch in the page cache; repeatable. It is found "
     "automatically in the command of a known engine",
     .privacy = PRIVACY_MODEL},
    {"evict", 0, OPTION_SWITCH, PLAN(cache_action), NULL,
     "drop the model from the page cache first, for a cold start", .switch_value = CACHE_EVICT},
    {"warm", 0, OPTION_SWITCH, PLAN(cache_action), NULL,
     "read the model into the page cache first, for a warm start", .switch_value = CACHE_WARM},
    {"env", 0, OPTION_LIST, PLAN(set_variables), "NAME=VALUE",
     "set an environment variable for the command; repeatable", .privacy = PRIVACY_VARIABLE},
    {"env-file", 0, OPTION_LIST, PLAN(env_files), "FILE",
     "set variables from this file of NAME=VALUE lines; repeatable"},
    {"unset", 0, OPTION_LIST, PLAN(unset_variables), "NAME",
     "remove a variable from the command's environment; repeatable",
     .privacy = PRIVACY_VARIABLE_NAME},
    {"as-root", 0, OPTION_FLAG, PLAN(keeps_root), NULL,
     "under sudo, run the command as root, not as you"},
    {0}};
const struct option_group COMMAND_OPTIONS = {"The command and its model:", COMMAND, check_command};

static bool check_conditions(void *filled, struct error *error) {
    const struct session_plan *plan = filled;
    for (size_t i = 0; i < plan->requirements.count; i++)
        if (!string_equal(plan->requirements.items[i], "energy"))
            return FAIL(error, "--require takes 'energy', not '%s'", plan->requirements.items[i]);
    if (plan->expectations.count && !plan->check_command)
        return FAIL(error, "--expect needs --check COMMAND, whose output it looks at");
    if (plan->is_dry_run && !plan->clock_spec)
        return FAIL(error,
                    "--dry-run shows what --lock-clocks would write, so give that option too");

    for (size_t i = 0; i < plan->expectations.count; i++) {
        struct pattern *pattern = pattern_compile(plan->expectations.items[i], error);
        if (!pattern)
            return FAIL(error, "--expect: %s", error->message);
        pattern_free(pattern);
    }

    return !plan->cooldown || cooldown_is_valid(plan->cooldown) ||
           FAIL(error, "--cooldown takes a time (90s), a temperature (55C) or 'steady', not '%s'",
                plan->cooldown);
}

static const struct option_spec CONDITIONS[] = {
    {"lock-clocks", 0, OPTION_OPTIONAL_TEXT, PLAN(clock_spec), "SPEC",
     "hold every CPU and devfreq clock at its highest speed; or give the speeds, as in "
     "cpu=1800MHz,npu=max,gpu0=2100MHz,boost=off",
     .privacy = PRIVACY_PUBLIC},
    {"dry-run", 0, OPTION_FLAG, PLAN(is_dry_run), NULL,
     "print what --lock-clocks would write, and run nothing"},
    {"cooldown", 0, OPTION_TEXT, PLAN(cooldown), "UNTIL",
     "let the machine cool first; give a time (90s), a temperature to reach (55C), or 'steady'",
     .privacy = PRIVACY_PUBLIC},
    {"cooldown-limit", 0, OPTION_DURATION, PLAN(cooldown_limit_ns), "TIME",
     "stop waiting after this long, and start with a warning (default 10m)"},
    {"check", 0, OPTION_TEXT, PLAN(check_command), "COMMAND",
     "run this shell command first, in the command's environment, and start only if it succeeds"},
    {"expect", 0, OPTION_LIST, PLAN(expectations), "REGEX",
     "pass the check if its output matches this, whatever its exit code; repeatable",
     .privacy = PRIVACY_PATTERN},
    {"check-timeout", 0, OPTION_DURATION, PLAN(check_timeout_ns), "TIME",
     "fail the check if it takes longer than this (default 15s)"},
    {"require", 0, OPTION_LIST, PLAN(requirements), "energy",
     "do not start without a working energy sensor", "energy"},
    {"timeout", 0, OPTION_DURATION, PLAN(timeout_ns), "TIME",
     "after this long, send TERM to the command and all that it started"},
    {"kill-after", 0, OPTION_DURATION, PLAN(grace_ns), "TIME",
     "send KILL this long after TERM (default 5s)"},
    {0}};
const struct option_group CONDITION_OPTIONS = {"Conditions:", CONDITIONS, check_conditions};

// Also splits the rails at commas.
static bool check_analysis(void *filled, struct error *error) {
    struct settings *settings = filled;
    char *rails = strings_join(&settings->scope, ",");
    strings_free(&settings->scope);
    strings_add_split(&settings->scope, rails, ", ");
    free(rails);

    struct patterns patterns;
    bool ok = patterns_compile(settings, &patterns, error);
    patterns_free(&patterns);
    return ok;
}

static const struct option_spec ANALYSIS[] = {
    {"phase", 0, OPTION_LIST, SETTING(phases), "NAME=REGEX",
     "start phase NAME at each line of output that matches; repeatable. The name 'other' only "
     "ends a phase",
     .privacy = PRIVACY_PHASE},
    {"tokens-from", 0, OPTION_TEXT, SETTING(tokens_from), "REGEX",
     "add the number that this finds in a line to the current phase's tokens",
     .privacy = PRIVACY_PATTERN},
    {"tokens", 0, OPTION_COUNT, SETTING(tokens), "N", "how many tokens the command generates"},
    {"engine", 0, OPTION_TEXT, SETTING(engine), "NAME",
     "the engine whose output to read, if the program's name does not tell",
     .list_choices = engine_names},
    {"scope", 0, OPTION_LIST, SETTING(scope), "RAIL,...",
     "add up the energy of these power sensors (rails); `infermeter sensors` lists them",
     .privacy = PRIVACY_PUBLIC},
    {"price", 0, OPTION_NUMBER, SETTING(price_per_kwh), "PRICE",
     "what a kWh costs, in any currency; the report then gives the cost of a million tokens"},
    {0}};
const struct option_group ANALYSIS_OPTIONS = {"Analysis:", ANALYSIS, check_analysis};

// The shell would only fail on such an address, and its password would reach the recording.
static bool check_sensors(void *filled, struct error *error) {
    const char *meter = ((const struct source_options *)filled)->meter_command;
    return !meter || !plug_is_bad_address(meter) ||
           FAIL(error, "--meter: a plug's address must start with http:// or https://");
}

static const struct option_spec SENSORS[] = {
    {"meter", 0, OPTION_TEXT, SENSOR(meter_command), "URL|COMMAND",
     "read wall power from the Shelly or Tasmota plug at this URL, or from a shell command that "
     "keeps printing watts, one number a line"},
    {"nvml", 0, OPTION_TEXT, SENSOR(nvml_path), "PATH", "load NVIDIA's library from here"},
    {"powermetrics", 0, OPTION_TEXT, SENSOR(powermetrics_path), "PATH",
     "on a Mac, take power and clocks from this powermetrics, through sudo; 'none' never asks for "
     "sudo"},
    {"ioreport", 0, OPTION_TEXT, SENSOR(ioreport_path), "PATH",
     "load Apple's IOReport and IOKit from this library"},
    {"penguinburner", 0, OPTION_OPTIONAL_TEXT, SENSOR(penguinburner_socket), "SOCKET",
     "read PenguinBurner's daemon (automatic when its socket exists)"},
    {"require-tier", 0, OPTION_TEXT, SENSOR(required_tier), "TIER",
     "do not start unless PenguinBurner's active profile has this tier", .privacy = PRIVACY_PUBLIC},
    {"sysroot", 0, OPTION_TEXT, SENSOR(sysroot), "DIR", "look for /sys, /dev and /run under DIR"},
    {0}};
const struct option_group SENSOR_OPTIONS = {"Sensors:", SENSORS, check_sensors};

static const struct option_spec SHARING[] = {
    {"redact", 0, OPTION_SWITCH, 0, NULL,
     "show only what is known to be harmless, as html, svg and md do by default",
     .switch_value = SHARING_REDACTED},
    {"no-redact", 0, OPTION_SWITCH, 0, NULL,
     "show everything in html, svg and md too: paths, hosts, scripts, prompts and answers",
     .switch_value = SHARING_WHOLE},
    {0}};
const struct option_group SHARING_OPTIONS = {"Sharing:", SHARING};

static const struct option_spec YARDSTICK[] = {
    {"yardstick", 0, OPTION_TEXT, 0, "FILE",
     "take the phases from the last record in this result file, and add the energy to it"},
    {0}};
const struct option_group YARDSTICK_OPTIONS = {"Yardstick:", YARDSTICK};

int run_session(const struct invocation *call, struct session_plan *plan) {
    struct error error;
    if (!supervisor_open(plan->keeps_root, &error))
        return complain(call->command->passes_exit_code ? EXIT_RECORDER_FAILED : EXIT_FAILED, "%s",
                        error.message);

    command_line_learn_keys(&call->words);
    command_line_store(&call->words, &plan->command_line);
    plan->redact_line = command_line_redact;
    plan->command = call->operands;

    int exit_code = session_run(plan);
    strings_free(&plan->command_line);
    return supervisor_close(exit_code);
}
