// Fits the Gaussian process of surrogate.h, and predicts from it.
#include "tune/search/surrogate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Standard deviations of a score, before anything is known. 0.05 is about 5%.
static const double LEAST_VALUE_EFFECT = 0.12, PAIR_EFFECT = 0.02, DRIFT = 0.04;
// The drift of two trials is this much alike for each trial between them.
static const double DRIFT_MEMORY = 0.97;
// The noise is taken to be this, as if from so many repeats, until real ones outweigh them.
static const double USUAL_NOISE = 0.05, USUAL_NOISE_REPEATS = 2, LEAST_NOISE = 0.005;
// Far behind the best trial another bottleneck rules, so this share of the shortfall is noise too.
static const double SHORTFALL_NOISE = 0.2, MOST_SHORTFALL_NOISE = 0.08;
// Where some values matter much, others may too. This is a share of the scores' range.
static const double VALUE_EFFECT_SHARE = 0.2;

bool setting_equal(struct setting a, struct setting b) {
    return memcmp(a.values, b.values, sizeof a.values) == 0;
}

static double square(double value) {
    return value * value;
}

static double covariance(const struct surrogate *surrogate, struct setting a, struct setting b) {
    int shared = 0;
    for (size_t i = 0; i < surrogate->knob_count; i++)
        shared += a.values[i] == b.values[i];
    return square(surrogate->value_effect) * shared +
           square(PAIR_EFFECT) * shared * (shared - 1) / 2;
}

// Each trial is compared with the last one of the same setting, since that has drifted least.
static double estimate_noise(const struct trials *known) {
    double squares = USUAL_NOISE_REPEATS * square(USUAL_NOISE), repeats = USUAL_NOISE_REPEATS;
    for (size_t i = 0; i < known->count; i++) {
        for (size_t j = i; j-- > 0;) {
            if (setting_equal(known->items[i].setting, known->items[j].setting)) {
                squares += square(known->items[i].score - known->items[j].score) / 2;
                repeats++;
                break;
            }
        }
    }
    return fmax(LEAST_NOISE, sqrt(squares / repeats));
}

static double *factor_row(const struct surrogate *surrogate, size_t row) {
    return surrogate->factor + row * (row + 1) / 2;
}

// Divides the vector by the first `count` rows of the factor, and returns its squared length.
static double whiten(const struct surrogate *surrogate, double *vector, size_t count) {
    double length = 0;
    for (size_t i = 0; i < count; i++) {
        const double *row = factor_row(surrogate, i);
        double rest = vector[i];
        for (size_t j = 0; j < i; j++)
            rest -= row[j] * vector[j];
        vector[i] = rest / row[i];
        length += square(vector[i]);
    }
    return length;
}

// What the first `count` trials leave of the variance of the trial after them. `row` gets its
// whitened covariances with them.
static double condition(const struct surrogate *surrogate, struct setting setting, size_t count,
                        double *row) {
    double drift = square(DRIFT);
    for (size_t i = count; i-- > 0;) {
        drift *= DRIFT_MEMORY;
        row[i] = covariance(surrogate, setting, surrogate->known.items[i].setting) + drift;
    }
    return covariance(surrogate, setting, setting) + square(DRIFT) - whiten(surrogate, row, count);
}

static void solve_weights(struct surrogate *surrogate) {
    double *weights = surrogate->weights;
    whiten(surrogate, weights, surrogate->known.count);

    for (size_t i = surrogate->known.count; i-- > 0;) {
        const double *row = factor_row(surrogate, i);
        weights[i] /= row[i];
        for (size_t j = 0; j < i; j++)
            weights[j] -= row[j] * weights[i];
    }
}

void surrogate_fit(struct surrogate *surrogate, const struct trials *trials) {
    struct trials *known = &surrogate->known;
    double best = -INFINITY, worst = INFINITY;
    known->count = 0;
    for (size_t i = 0; i < trials->count; i++) {
        if (!isnan(trials->items[i].score))
            ARRAY_PUSH(known, trials->items[i]);
        best = fmax(best, trials->items[i].score);
        worst = fmin(worst, trials->items[i].score);
    }

    size_t room = known->count + 1;
    surrogate->factor = alloc_resize(surrogate->factor, room * (room + 1) / 2, sizeof(double));
    surrogate->weights = alloc_resize(surrogate->weights, room, sizeof(double));
    surrogate->scratch = alloc_resize(surrogate->scratch, room, sizeof(double));
    surrogate->noise = estimate_noise(known);
    surrogate->value_effect = fmax(LEAST_VALUE_EFFECT, VALUE_EFFECT_SHARE * (best - worst));

    for (size_t i = 0; i < known->count; i++) {
        double shortfall = best - known->items[i].score;
        double beyond_luck = fmax(0, shortfall - 3 * surrogate->noise);
        double more_noise = fmin(MOST_SHORTFALL_NOISE, SHORTFALL_NOISE * beyond_luck);
        double *row = factor_row(surrogate, i);
        row[i] = sqrt(condition(surrogate, known->items[i].setting, i, row) +
                      square(surrogate->noise) + square(more_noise));
        surrogate->weights[i] = -shortfall;
    }
    solve_weights(surrogate);
}

void surrogate_free(struct surrogate *surrogate) {
    free(surrogate->known.items);
    free(surrogate->factor);
    free(surrogate->weights);
    free(surrogate->scratch);
}

double surrogate_score(const struct surrogate *surrogate, struct setting setting) {
    double score = 0;
    for (size_t i = 0; i < surrogate->known.count; i++)
        score += surrogate->weights[i] *
                 covariance(surrogate, setting, surrogate->known.items[i].setting);
    return score;
}

double surrogate_gap_error(const struct surrogate *surrogate, struct setting a, struct setting b) {
    const struct trials *known = &surrogate->known;
    for (size_t i = 0; i < known->count; i++)
        surrogate->scratch[i] = covariance(surrogate, a, known->items[i].setting) -
                                covariance(surrogate, b, known->items[i].setting);

    double prior = 2 * (covariance(surrogate, a, a) - covariance(surrogate, a, b));
    return sqrt(fmax(0, prior - whiten(surrogate, surrogate->scratch, known->count)));
}

double surrogate_next_variance(const struct surrogate *surrogate, struct setting setting) {
    return condition(surrogate, setting, surrogate->known.count, surrogate->scratch);
}
