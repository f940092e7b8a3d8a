// The ratio of two sets of runs, with its confidence interval. docs/method.md has the
// reasons.
#pragma once

#include <stdbool.h>

#include "base/stats.h"

struct ratio {
    double value;     // of the geometric means, or else of the plain ones; NaN without runs
    double low, high; // NaN with one run on either side
    bool is_paired;
    bool is_linear; // of the plain means
    double error;   // the standard error of log(value), or if linear of the value
    size_t degrees;
};

// All figures are above 0. When paired, those at one index are from one round.
struct ratio ratio_estimate(const struct numbers *runs, const struct numbers *baseline,
                            bool is_paired);
// The same for shares, which may be 0 and so have no logarithm. The baseline's mean is above 0.
struct ratio ratio_estimate_linear(const struct numbers *runs, const struct numbers *baseline,
                                   bool is_paired);
// Sets the interval, which misses with probability `alpha` and reaches at least a factor of
// 1 + `resolution` each way.
void ratio_bound(struct ratio *ratio, double alpha, double resolution);
