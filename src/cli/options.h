// Reads a subcommand's words by its tables of options.
#pragma once

#include "cli/command.h"

enum parse_result { PARSED, WANTS_HELP, MISUSED };

// Parses and checks. argv[0] is the subcommand. Free the invocation whatever this returns.
enum parse_result options_parse(const struct command *command, int argc, char **argv,
                                struct invocation *call, struct error *error);
void options_free(struct invocation *call);

struct option_specs {
    ARRAY_OF(struct option_spec);
};

// Those of all its groups, with offsets into the command's own struct. The caller frees `items`.
struct option_specs options_list(const struct command *command);
// The values that a shell may offer, with spaces between, or NULL. The caller frees it.
char *option_choices(const struct option_spec *spec);
// The words that would set those of the group's options in `filled` that differ from `defaults`.
void options_spell(const struct option_group *group, const void *filled, const void *defaults,
                   struct strings *words);
// The options of a call again, for a run that it starts. `left_out` lists names, with spaces.
void options_repeat(const struct invocation *call, const char *left_out, struct strings *words);

// An option as it was typed, or an operand.
struct argument {
    const struct option_spec *spec; // or one of the three below
    size_t word;                    // the index of its last word
    const char *value;              // in that word, or NULL
};

extern const struct option_spec OPERAND, MODEL_OPERAND, UNKNOWN_OPTION; // the value is the word

struct scan {
    ARRAY_OF(struct argument);
    struct option_specs specs;
    struct strings own_words, wrapped; // borrowed: before the wrapped command, and from it on
};

// The words start with the subcommand. It never fails, since a stored line may be from another
// version.
struct scan scan_words(const struct strings *words);
void scan_free(struct scan *scan);

// The choice that `word` is most likely a typing error for, or NULL.
const char *closest_word(const char *word, const struct strings *choices);
