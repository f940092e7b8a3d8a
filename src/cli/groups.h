// The groups of options that several commands take.
#pragma once

#include "cli/command.h"
#include "session/plan.h"

extern const struct option_group ANALYSIS_OPTIONS;  // fills a struct settings
extern const struct option_group SENSOR_OPTIONS;    // a struct source_options
extern const struct option_group SHARING_OPTIONS;   // an enum sharing
extern const struct option_group YARDSTICK_OPTIONS; // a path
extern const struct option_group RECORDING_OPTIONS, COMMAND_OPTIONS, CONDITION_OPTIONS; // a plan

// All that fill the struct session_plan at this offset.
// clang-format off
#define SESSION_OPTIONS(at)                                                                        \
    {&RECORDING_OPTIONS, at}, {&COMMAND_OPTIONS, at}, {&CONDITION_OPTIONS, at},                    \
    {&ANALYSIS_OPTIONS, (at) + offsetof(struct session_plan, settings)},                           \
    {&SENSOR_OPTIONS, (at) + offsetof(struct session_plan, sensors)}
// clang-format on

// Gives the plan the operands as its command, and the command line to store. Then runs it under
// the supervisor, and returns the exit code.
int run_session(const struct invocation *call, struct session_plan *plan);

// Checks --sysroot, and drops its last slashes.
bool sysroot_check(struct source_options *options, struct error *error);
