// Tells the user how far a soak is, and how fast it goes now.
#pragma once

#include "client/load.h"
#include "soak/soak.h"

struct progress {
    struct driver *driver;
    const struct soak_plan *plan;
    size_t prompts;

    double tokens, answers, seconds; // sums in which the past fades
    double decoded_tokens, decode_s; // the same, of streams that did not come in a burst
    size_t failed;
    int64_t counted_ns, shown_ns, printed_windows;
};

// Each is a load's `on_progress`, whose context is a struct progress.
void progress_warm_up(void *context, const struct load_progress *load);
void progress_count(void *context, const struct load_progress *load);
