// Load, warm-up, then one request at a time until the soak is over.
#pragma once

#include "client/transport.h"

struct soak_loop {
    struct prompts prompts;
    uint64_t seed;
    struct transport transport;
    int64_t duration_ns, window_ns;
    size_t warmup_requests, most_failures; // in a row
    int64_t longest_outage_ns;             // within which those do not end the soak
    bool is_failure_limit_strict;          // unless this is set
    size_t requests;                       // in place of the duration, unless 0

    bool has_failed, has_answer; // set by the loop, with the reason below
    struct error reason;
};

// A run_plan's `drive`, whose context is a soak_loop.
int soak_drive(void *context, struct driver *driver);
