// The share of right answers, for a soak's sets and a bench's tasks alike.
#pragma once

#include "recording/requests.h"

// Percentages, with their 95% interval.
struct score {
    size_t scored, right;
    double pct, low_pct, high_pct;
};

// One answer's result. By these, a comparison judges all sides on the same questions.
struct grade {
    uint64_t question; // the prompt's hash
    bool is_right;
};

struct grades {
    ARRAY_OF(struct grade);
};

// `output` is NULL for a request that failed.
bool answer_is_right(const struct prompt *prompt, const char *output);
// With the interval that reaches `z` standard errors to either side. NaN for none scored.
struct score score_within(size_t right, size_t scored, double z);
struct score score_of(size_t right, size_t scored);
