// What a page may show of the command that was measured.
#pragma once

#include "base/json.h"

// Adds one word to `shown` for each of the command's. Programs, options, sizes and the names of
// models stay, so the analysis tells the same engine from both. `engine` is --engine, or NULL.
// `lists` has a sweep's names as keys, or is NULL.
void redact_command(const struct strings *command, const char *engine, const json_t *lists,
                    struct strings *shown);
