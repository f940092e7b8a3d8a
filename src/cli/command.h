// The subcommands, and the one table of options that parsing, --help and the manual read.
#pragma once

#include <stdint.h>

#include "import/import.h"
#include "recording/settings.h"

enum { EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_RECORDER_FAILED = 125 };

// Every option's value; each subcommand sets only its own.
struct arguments {
    struct strings words; // as typed, from the subcommand on
    struct strings operands;
    char *output, *format;
    char *sysroot, *nvml_path, *penguinburner_socket, *required_tier, *meter_command;
    char *powermetrics_path, *yardstick_path;
    bool is_json, is_quiet, evicts, warms, keeps_root;
    int64_t interval_ns, idle_ns;
    struct strings models, labels, set_variables, unset_variables, requirements;
    struct strings env_files, expectations, attachments;
    char *clock_spec, *cooldown, *check_command;
    bool is_dry_run;
    bool redacts, shows_all;
    int64_t cooldown_limit_ns, check_timeout_ns, timeout_ns, grace_ns;
    struct settings settings;
    struct import_options import;
    struct {
        struct strings data;
        char *text_field, *target_field, *action_field;
        int64_t duration_ns, window_ns, request_timeout_ns, load_timeout_ns;
        double warmup, requests, seed, most_failures;
        char *url, *served_model, *temperature, *system, *body, *key_variable;
        double pid, max_tokens;
        bool allows_prompt_cache;
    } soak;
    struct {
        struct strings lists; // a name, then its values
        double rounds, seed;
        bool resumes;
    } sweep;
    struct {
        char *baseline, *worst_allowed, *label;
        struct strings only, allowed;
    } compare;
};

struct option_spec {
    const char *name;
    char letter;
    enum {
        OPTION_FLAG,
        OPTION_TEXT,
        OPTION_OPTIONAL_TEXT, // --name or --name=VALUE; the bare form gives ""
        OPTION_LIST,
        OPTION_PAIRS, // takes two words, and adds both to a list
        OPTION_DURATION,
        OPTION_COUNT,
        OPTION_WHOLE, // a count that may be 0
    } type;
    size_t offset; // in struct arguments
    const char *value_name, *help;
    const char *choices; // what a shell may offer for the value, with spaces between; or NULL
};

#define AT(member) offsetof(struct arguments, member)

struct option_group {
    const char *title;
    const struct option_spec *options; // ends with an empty one
};

struct command {
    const char *name, *summary, *usage, *examples;
    const struct option_group *const *groups; // ends with NULL
    const char *operand_choices;              // as an option's choices
    bool wraps_command;                       // options end at its first word
    bool passes_exit_code; // the wrapped command's, so that bad usage exits 125 instead of 2
    void (*set_defaults)(struct arguments *arguments); // optional
    const char *unknown_option_hint;                   // optional
    // For one that a sweep repeats: refuses bad usage, and starts and changes nothing.
    bool (*check_usage)(struct arguments *arguments, struct error *error);
    int (*run)(struct arguments *arguments);
};

extern const struct command command_run, command_soak, command_sweep, command_compare,
    command_report, command_import, command_sensors, command_cache, command_restore,
    command_generate;
extern const struct command *const COMMANDS[]; // ends with NULL
extern const struct option_group ANALYSIS_OPTIONS, SENSOR_OPTIONS;

// Prints "infermeter: MESSAGE" and returns `exit_code`.
PRINTF_LIKE(2, 3) int complain(int exit_code, const char *format, ...);
// Writes to the file, or to stdout for NULL or "-", and frees the text. Returns the exit code.
int deliver(struct text *text, const char *path);
