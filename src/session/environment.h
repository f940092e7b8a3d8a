// The command's environment.
#pragma once

#include "cli/command.h"

// Puts what the --env-file files set ahead of the --env values, which so win.
bool environment_read_files(struct arguments *arguments, struct error *error);
// Ours, changed by --unset and then --env.
bool environment_make(const struct arguments *arguments, struct strings *environment,
                      struct error *error);
// Only what affects inference or was set on purpose, with secrets masked. Unset variables are null.
json_t *environment_to_json(const struct arguments *arguments, const struct strings *environment);
// Checks that each of an option's values has the form NAME=value.
bool pairs_check(const struct strings *pairs, const char *option, struct error *error);
