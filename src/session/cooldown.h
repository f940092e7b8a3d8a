// --cooldown: waits for a time, or until the machine is cool or steady.
#pragma once

#include "cli/command.h"
#include "sources/source.h"

bool cooldown_check_usage(const struct arguments *arguments, struct error *error);
// Puts what it saw into `run`, for run.json.
bool cooldown_wait(const struct arguments *arguments, const struct discovery *discovery,
                   json_t *run, struct error *error);
