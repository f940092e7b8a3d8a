// The subcommands and their tables of options, which parsing, --help, the man page and the shells'
// completions all read. To add an option, add a row and the field that it fills. To add a command,
// write its file and name it in EACH_COMMAND.
#pragma once

#include "session/output.h"
#include "session/privacy.h"

#define EACH_COMMAND(X)                                                                            \
    X(bench)                                                                                       \
    X(run)                                                                                         \
    X(soak)                                                                                        \
    X(watch)                                                                                       \
    X(sweep) X(tune) X(compare) X(report) X(import) X(sensors) X(cache) X(restore) X(generate)

// The comments give the type of the field that the option fills. Numbers come last.
enum option_type {
    OPTION_FLAG,          // bool
    OPTION_SWITCH,        // an enum; two rows in turn set it to rising `switch_value`s
    OPTION_TEXT,          // const char *
    OPTION_OPTIONAL_TEXT, // the same, from --name or --name=VALUE; the bare form gives ""
    OPTION_LIST,          // struct strings
    OPTION_PAIRS,         // the same, from two words at a time
    OPTION_DURATION,      // int64_t, in nanoseconds
    OPTION_COUNT,         // double: a whole number above 0
    OPTION_WHOLE,         // double: a whole number from 0
    OPTION_NUMBER,        // double: any number above 0
};

struct option_spec {
    const char *name;
    char letter;
    enum option_type type;
    size_t offset; // in the struct that its group fills
    const char *value_name, *help;
    const char *choices;         // what a shell may offer for the value, with spaces between
    char *(*list_choices)(void); // or the only valid values, as "a, b, c"; the help lists them
    enum privacy privacy;        // of a text; numbers and choices are always shown
    int switch_value;
};

struct option_group {
    const char *title;
    const struct option_spec *options;                // ends with an empty one
    bool (*check)(void *filled, struct error *error); // optional
};

// A group, and where in a command's own struct the struct that it fills is.
struct option_place {
    const struct option_group *group;
    size_t offset;
};

// The group of a command's own options.
#define OWN_OPTIONS(rows) (&(const struct option_group){"Options:", rows})

// A command as it was typed.
struct invocation {
    const struct command *command;
    void *options;        // the command's own struct, filled
    struct strings words; // from the command's name on
    struct strings operands;
    struct strings passed; // what follows `--`, for a command that `takes_models`
    struct strings given;  // the names of the options that were typed
    struct strings texts;  // the values that `options` points to
};

struct command {
    const char *name, *summary, *usage, *examples;
    const struct option_place *groups; // ends with an empty one
    size_t options_size;               // of its own struct
    const void *defaults;              // such a struct, or NULL for zeros

    enum { OPERANDS_ANY, OPERANDS_NONE, OPERANDS_ONE, OPERANDS_SOME } operands;
    const char *operand_help;    // completes "NAME takes ...", for OPERANDS_ONE and OPERANDS_SOME
    const char *operand_choices; // as an option's choices
    bool wraps_command;          // its options end at the first operand
    bool takes_models;           // as its operands, and passes what follows `--` to an engine
    bool passes_exit_code;       // the wrapped command's, so that bad usage exits 125 instead of 2
    const char *unknown_option_hint; // optional

    // Optional. Refuses bad usage before the groups' checks do, and starts nothing.
    bool (*check)(struct invocation *call, struct error *error);
    int (*run)(struct invocation *call);
};

#define DECLARE_COMMAND(name) extern const struct command command_##name;
EACH_COMMAND(DECLARE_COMMAND)

extern const struct command *const COMMANDS[]; // ends with NULL

// NULL for an unknown name.
const struct command *command_named(const char *name);
