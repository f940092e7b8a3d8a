// Passes connections to a server byte for byte, and notes the counts and times of its replies.
#pragma once

#include "watch/live.h"
#include "watch/net/address.h"
#include "watch/net/tap.h"

// The last is infinite.
enum { HISTOGRAM_BUCKETS = 15 };
extern const double HISTOGRAM_BOUNDS_S[HISTOGRAM_BUCKETS];

struct histogram {
    double at_most[HISTOGRAM_BUCKETS]; // how many times were at most each bound
    double sum_s;
};

// Since the relay began.
struct relay_counts {
    double requests[OUTCOME_COUNT];
    struct histogram first_token, duration;
};

struct http_relay;

// NULL for a failure.
struct http_relay *http_relay_start(const struct os_address *address, const char *server_url,
                                    struct live *live, struct error *error);
// From any thread.
struct relay_counts http_relay_counts(struct http_relay *relay);
// Cuts the connections that are open. Takes NULL.
void http_relay_stop(struct http_relay *relay);
