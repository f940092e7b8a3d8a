// infermeter's own command line: as a recording stores it, and as a page shows it.
#pragma once

#include "cli/command.h"

// Tells recording/keys.h of the keys on the line, in our environment and among the `given`
// variables.
void command_line_learn_keys(const struct strings *words, const struct strings *given);
// Puts the words into the empty `masked`, and the secrets that it took out of them to `found`,
// unless that is NULL.
void command_line_mask(const struct strings *words, struct strings *found, struct strings *masked);
// The words from the subcommand on, with secrets masked and without a run's -o.
json_t *command_line_to_json(const struct arguments *arguments);
// Both take and return NAME=value. The caller frees the result.
char *command_line_mask_variable(const struct arguments *arguments, const char *pair);
// A masked label ends with a short checksum, which still tells its values apart.
char *command_line_mask_label(const char *pair);

// Leaves only what is known to be harmless. `lists` has a sweep's names as keys, or is NULL.
void command_line_redact(struct strings *words, const json_t *lists);
