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

// The choice that `word` is most likely a typing error for, or NULL.
const char *closest_word(const char *word, const struct strings *choices);
