// A linear model with noise, written as a list of instructions, and the Kalman filter over it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/stats.h"

enum { KALMAN_MOST_STATES = 32, KALMAN_NO_TALLY = -1 };

// Either state[to] = keep * state[to] + gain * state[from] + noise, or a reading of
// state[to] + noise. All states start at zero.
struct instruction {
    bool is_reading;
    uint8_t to, from;
    int32_t tally; // which of the model's sums collects what this adds to state[to]
    double keep, gain;
    double variance; // of the noise
};

struct model {
    ARRAY_OF(struct instruction);
    size_t states;
    struct numbers readings; // one for each instruction that reads
};

// How badly the model predicts each reading from those before: minus the log of the likelihood.
// A model is hardly punished for having all its noises somewhat too small. `surprises` may be
// NULL, or gets each reading's squared error over its expected variance.
double kalman_misfit(const struct model *model, double *surprises);

// Adds the most likely value of each tally, given the readings. With a `seed`, adds one of the
// values that they allow instead, picked at random.
void kalman_smooth(const struct model *model, uint64_t *seed, double *tallies);

void model_free(struct model *model);
