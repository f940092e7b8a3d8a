// Records a machine and a running server for as long as it is left on, and sends it no work.
#pragma once

#include "session/plan.h"

struct watch_plan {
    // Of this, only the server, the key, the folder, the sensors, the settings, the labels, the
    // requirements and `is_quiet` count.
    struct session_plan session;
    int64_t duration_ns;        // 0 for no end
    const char *listen_address; // HOST:PORT, or NULL
    const char *relay_address;  // the same
};

// Returns the exit code.
int watch_run(const struct watch_plan *plan);
