// What the trials so far say about every setting: a Gaussian process over the logarithm of the
// figure. Each value of a knob has an effect, each pair of values a smaller one, and the machine
// drifts. So one trial tells something about all of its values at once.
#pragma once

#include "tune/search/search.h"

struct trial {
    struct setting setting;
    double score; // the logarithm of its figure, or NaN if it failed
    double seconds;
};

struct trials {
    ARRAY_OF(struct trial);
};

struct surrogate {
    size_t knob_count;
    double noise;        // the standard deviation of one trial's score
    double value_effect; // and that of a value's effect, before its trials
    struct trials known; // those that have a score
    double *factor;      // Cholesky's, of their covariance; the lower triangle, row by row
    double *weights;     // of each one's covariance with a setting, in that setting's score
    double *scratch;
};

// Replaces what it knew. Start with it zeroed but for `knob_count`.
void surrogate_fit(struct surrogate *surrogate, const struct trials *trials);
void surrogate_free(struct surrogate *surrogate);

// Only differences between these scores mean something.
double surrogate_score(const struct surrogate *surrogate, struct setting setting);
// The standard deviation of the difference between two settings' scores.
double surrogate_gap_error(const struct surrogate *surrogate, struct setting a, struct setting b);
// How unsure the score of a trial would be that was run next.
double surrogate_next_variance(const struct surrogate *surrogate, struct setting setting);
