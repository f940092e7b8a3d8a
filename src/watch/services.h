// The parts of a watch that take connections: the listener and the relay.
#pragma once

#include "watch/live.h"
#include "watch/watch.h"

struct services;

// Called once `live` can be read, and after root was given up. Without an address in the plan it
// starts nothing. NULL for a failure.
struct services *services_start(const struct watch_plan *plan, struct live *live,
                                struct error *error);
// Called before the last row is written. `live` is not used after it returns. Takes NULL.
void services_stop(struct services *services);
