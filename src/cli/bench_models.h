// `bench` with several models, which is a sweep whose runs are benches of one.
#pragma once

#include "bench/plan.h"
#include "cli/command.h"

// The call has been checked, and has made the plan. Returns the exit code.
int bench_models(const struct invocation *call, struct bench_plan *plan);
