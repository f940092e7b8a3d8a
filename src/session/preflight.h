// What must hold before the command may start.
#pragma once

#include "cli/command.h"
#include "sources/source.h"

extern const struct option_group PREFLIGHT_OPTIONS;

bool preflight_check_usage(const struct arguments *arguments, struct error *error);
// --require energy: some rail in scope answers, and moves if it is a counter.
bool preflight_require_energy(const struct arguments *arguments, const struct discovery *discovery,
                              struct error *error);
// --check and --expect.
bool preflight_probe(const struct arguments *arguments, const struct strings *environment,
                     struct error *error);
