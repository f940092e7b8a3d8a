// Reads a subcommand's arguments by its table of options.
#pragma once

#include "cli/command.h"
#include "draw/style.h"

enum parse_result { PARSED, WANTS_HELP, MISUSED };

struct option_specs {
    ARRAY_OF(const struct option_spec *);
};

// Those of all its groups. The caller frees `items`.
struct option_specs options_list(const struct command *command);
// "  -o, --output DIR". The caller frees it.
char *options_label(const struct option_spec *spec);

// argv[0] is the subcommand. Free the arguments whatever this returns.
enum parse_result options_parse(const struct command *command, int argc, char **argv,
                                struct arguments *arguments, struct error *error);
void options_free(const struct command *command, struct arguments *arguments);
// The words that would set those of the group's options that differ from `defaults`.
void options_spell(const struct option_group *group, const struct arguments *arguments,
                   const struct arguments *defaults, struct strings *words);
void options_write_help(const struct command *command, struct style style, struct text *out);

// The choice that `word` is most likely a slip for, or NULL.
const char *closest_word(const char *word, const struct strings *choices);
