// The smoother and its random draws follow Durbin and Koopman, "A simple and efficient simulation
// smoother for state space time series analysis", Biometrika 89 (2002).
#include "analysis/energy/kalman.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"

static const double GREATEST_FACTOR = 4;

struct belief {
    size_t states;
    double mean[KALMAN_MOST_STATES];
    double covariance[KALMAN_MOST_STATES][KALMAN_MOST_STATES];
};

// What a reading taught the filter.
struct innovation {
    double error, variance;
};

static void belief_start(struct belief *belief, size_t states) {
    belief->states = states;
    memset(belief->mean, 0, sizeof belief->mean);
    memset(belief->covariance, 0, states * sizeof belief->covariance[0]);
}

static void advance(struct belief *belief, const struct instruction *step) {
    double *row = belief->covariance[step->to];
    const double *other = belief->covariance[step->from];
    if (step->keep == 1 && step->gain == 0) {
        row[step->to] += step->variance;
        return;
    }

    double own = step->keep * row[step->to] + step->gain * other[step->to];
    double shared = step->keep * row[step->from] + step->gain * other[step->from];
    for (size_t i = 0; i < belief->states; i++)
        row[i] = step->keep * row[i] + step->gain * other[i];
    for (size_t i = 0; i < belief->states; i++)
        belief->covariance[i][step->to] = row[i];
    row[step->to] = step->keep * own + step->gain * shared + step->variance;
    belief->mean[step->to] =
        step->keep * belief->mean[step->to] + step->gain * belief->mean[step->from];
}

// `gains` gets how far each state moves for a unit of error.
static struct innovation observe(struct belief *belief, const struct instruction *step,
                                 double reading, double *gains) {
    size_t states = belief->states, read = step->to;
    double before[KALMAN_MOST_STATES];
    memcpy(before, belief->covariance[read], states * sizeof *before);
    struct innovation news = {reading - belief->mean[read],
                              (before[read] > 0 ? before[read] : 0) + step->variance};

    double precision = 1 / news.variance;
    for (size_t i = 0; i < states; i++) {
        gains[i] = before[i] * precision;
        belief->mean[i] += gains[i] * news.error;
        for (size_t j = 0; j < states; j++)
            belief->covariance[i][j] -= before[i] * before[j] * precision;
    }

    // The subtraction above loses all its digits where a vague state is read precisely.
    for (size_t i = 0; i < states; i++)
        belief->covariance[i][read] = belief->covariance[read][i] = gains[i] * step->variance;
    return news;
}

double kalman_misfit(const struct model *model, double *surprises) {
    struct belief belief;
    double gains[KALMAN_MOST_STATES], log_variances = 0, squares = 0;
    size_t count = 0;
    belief_start(&belief, model->states);

    for (const struct instruction *step = model->items; count < model->readings.count; step++) {
        if (!step->is_reading) {
            advance(&belief, step);
            continue;
        }

        struct innovation news = observe(&belief, step, model->readings.items[count], gains);
        double surprise = news.error * news.error / news.variance;
        if (surprises)
            surprises[count] = surprise;

        squares += surprise;
        log_variances += log(news.variance);
        count++;
    }

    double factor = fmax(1, fmin(GREATEST_FACTOR, squares / (double)count));
    squares = squares / factor + (double)count * log(factor);
    return (log_variances + squares) / 2;
}

// Runs the model with these noises, one for each instruction. Either output may be NULL.
static void play(const struct model *model, const double *noises, double *readings,
                 double *tallies) {
    double state[KALMAN_MOST_STATES] = {0};
    for (size_t i = 0; i < model->count; i++) {
        const struct instruction *step = &model->items[i];
        if (step->is_reading) {
            if (readings)
                *readings++ = state[step->to] + noises[i];
            continue;
        }

        double added = step->gain * state[step->from] + noises[i];
        state[step->to] = step->keep * state[step->to] + added;
        if (tallies && step->tally != KALMAN_NO_TALLY)
            tallies[step->tally] += added;
    }
}

// Adds to `noises` their most likely values, given the model's readings less `explained`.
static void infer_noises(const struct model *model, const double *explained, double *noises) {
    size_t states = model->states, count = 0;
    double *gains = alloc_resize(NULL, model->readings.count + 1, states * sizeof *gains);
    double *pulls = alloc_resize(NULL, model->readings.count + 1, sizeof *pulls);
    struct belief belief;
    belief_start(&belief, states);

    for (const struct instruction *step = model->items; count < model->readings.count; step++) {
        if (!step->is_reading) {
            advance(&belief, step);
            continue;
        }
        struct innovation news = observe(
            &belief, step, model->readings.items[count] - explained[count], &gains[count * states]);
        pulls[count++] = news.error / news.variance;
    }

    // Backwards: how hard the later readings pull at each state.
    double pull[KALMAN_MOST_STATES] = {0};
    for (size_t i = model->count; i-- > 0;) {
        const struct instruction *step = &model->items[i];
        double own = pull[step->to];
        if (step->is_reading) {
            double net = pulls[--count];
            for (size_t j = 0; j < states; j++)
                net -= gains[count * states + j] * pull[j];
            pull[step->to] += net;
        } else {
            noises[i] += step->variance * own;
            pull[step->to] = step->keep * own;
            pull[step->from] += step->gain * own;
        }
    }

    free(gains);
    free(pulls);
}

void kalman_smooth(const struct model *model, uint64_t *seed, double *tallies) {
    double *noises = alloc_zeroed(model->count + 1, sizeof *noises);
    double *explained = alloc_zeroed(model->readings.count + 1, sizeof *explained);
    if (seed) {
        // Only the noises' variances matter, and random signs give those with the fewest draws.
        for (size_t i = 0; i < model->count; i++)
            noises[i] = (random_next(seed) & 1 ? 1 : -1) * sqrt(model->items[i].variance);
        play(model, noises, explained, NULL);
    }

    infer_noises(model, explained, noises);
    play(model, noises, NULL, tallies);
    free(noises);
    free(explained);
}

void model_free(struct model *model) {
    free(model->items);
    free(model->readings.items);
}
