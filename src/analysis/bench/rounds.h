// A test is made of rounds, and in a round each user sends one request. The bench judges them by
// the same rules while it runs as the report does afterwards.
#pragma once

#include "base/knee.h"
#include "base/stats.h"
#include "recording/timeline.h"

struct round {
    enum drop_reason flaw; // why it does not count
    struct window window;  // in which the timed tokens were read or made
    double tokens;
    struct window whole;  // from its first request until its last answer
    double prompt_tokens; // the mean, by the server's count
};

// Reads `count` requests, which are fewer than the test's users if the round was cut short.
struct round round_measure(const struct bench_test *test, const struct request *requests,
                           size_t count, double context_tokens);
// Half the width of the 95% interval of the mean of some rounds' speeds. NaN for a single one.
double rounds_error(const struct numbers *speeds);
// The users above which more add little speed, by the rule of a sweep. NaN while the speed rises.
double rounds_knee_users(const struct knee_point *points, size_t count);

// The requests of one of a recording's tests. Their number is returned.
size_t rounds_find(const struct recording *recording, size_t test, const struct request **first);
// Makes the timeline of a bench.
void rounds_read(const struct recording *recording, struct timeline *timeline);
