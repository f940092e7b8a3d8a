// The options that only `soak` has.
#pragma once

#include "base/json.h"
#include "cli/command.h"

extern const struct option_group LOOP_OPTIONS, SET_OPTIONS, SERVER_OPTIONS;

void soak_set_defaults(struct arguments *arguments);
bool soak_check_usage(struct arguments *arguments, struct error *error);
// Of every request to a server, less its model and the prompt. NULL for a bad option.
json_t *soak_request_body(const struct arguments *arguments, struct error *error);
// Those that were given, as the words of a command line.
void soak_spell_options(const struct arguments *arguments, struct strings *words);
