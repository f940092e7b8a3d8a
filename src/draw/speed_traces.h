// A soak's speed over time, as lines for the timeline. Each trace owns its readings.
#pragma once

#include "draw/panels.h"

// Over short stretches of whole answers. Failures and restarts are gaps. Under load, of all users.
struct trace speed_of_answers(const struct summary *summary);
// The first and the sustained speed, each over the time for which it held.
struct trace speed_levels(const struct sustained *sustained);
