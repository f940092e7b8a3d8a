// Statistics of a list of numbers. Each is NaN when there are too few.
#pragma once

#include "base/alloc.h"

struct numbers {
    ARRAY_OF(double);
};

// These two reorder the list.
double numbers_median(struct numbers *numbers);
// The value of rank round(fraction x (count - 1)).
double numbers_quantile(struct numbers *numbers, double fraction);

struct range {
    double min, median, max;
    size_t count;
};

// Of all but NaN. It leaves the list as it is.
struct range numbers_range(const struct numbers *numbers);

// The lower one, of two equally near.
double numbers_nearest(const struct numbers *numbers, double wanted);
double numbers_mean(const struct numbers *numbers);
// The sample standard deviation.
double numbers_stddev(const struct numbers *numbers);

// The t that Student's distribution exceeds, to either side, with probability `alpha`.
double student_t(double alpha, size_t degrees);
