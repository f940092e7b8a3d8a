// Tells the user how far a soak is, and how fast it goes now.
#pragma once

#include "client/transport.h"

struct progress {
    struct driver *driver;
    int64_t window_ns;
    size_t prompts;

    double tokens, answers, seconds; // sums in which the past fades
    double decoded_tokens, decode_s; // the same, of streams that did not come in a burst
    size_t failed;
    int64_t shown_ns, printed_windows;
};

void progress_warm_up(struct progress *progress, size_t done, size_t count);
// `elapsed_ns` counts from the first counted request.
void progress_count(struct progress *progress, const struct request *request, int64_t elapsed_ns,
                    int64_t left_ns);
