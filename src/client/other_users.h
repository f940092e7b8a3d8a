// Finds out whether somebody else uses the server, by asking it how many requests it holds.
#pragma once

#include "client/endpoint.h"

struct other_users {
    struct endpoint *endpoint;
    int64_t next_check_ns;
    size_t most_of_ours;   // open at once since the last check
    size_t abandoned;      // ours that timed out under load, on which the server may still work
    double excess, result; // over ours: at the last check, and confirmed but not yet taken

    struct http_call call;
    char *url;
    bool asks_metrics;
};

// With none of ours open: asks, if that is due, and waits for the answer.
void other_users_check(struct other_users *users);
// Under load, with each request: asks, if that is due, and does not wait.
void other_users_watch(struct other_users *users, size_t open_requests);
// The count of a check that has ended since the last call, or NaN.
double other_users_take(struct other_users *users);
void other_users_free(struct other_users *users);
