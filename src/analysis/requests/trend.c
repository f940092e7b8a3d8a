// Finds the one step that fits best, and believes it only if it stands far out of the noise that is
// left around it. The thresholds are held to seeded simulations in tests/analysis/trend_test.c.
#include <stdlib.h>

#include "analysis/requests/steps.h"

enum { FEWEST_LEVELS = 8 };
// As logarithms: about 5%, and 2% for a further step in a change that is already sure.
static const double LEAST_CHANGE = 0.05, LEAST_FURTHER_CHANGE = 0.02;

struct step {
    size_t at;   // the first level after it
    double size; // the smaller of the change in mean and in median, so not that of a few outliers
    double noise, standard_error;
    double correlation; // of the noise from one level to the next
};

static double median_of(const double *levels, size_t from, size_t to) {
    struct numbers numbers = {0};
    for (size_t i = from; i < to; i++)
        ARRAY_PUSH(&numbers, levels[i]);
    double median = numbers_median(&numbers);
    free(numbers.items);
    return median;
}

static double mean_of(const double *levels, size_t from, size_t to) {
    double sum = 0;
    for (size_t i = from; i < to; i++)
        sum += levels[i];
    return sum / (double)(to - from);
}

static struct step measure_step(const double *levels, size_t from, size_t at, size_t to) {
    double mean_before = mean_of(levels, from, at), mean_after = mean_of(levels, at, to);
    double squares = 0, products = 0, previous = 0;
    for (size_t i = from; i < to; i++) {
        double noise = levels[i] - (i < at ? mean_before : mean_after);
        squares += noise * noise;
        products += noise * previous;
        previous = noise;
    }

    double by_mean = mean_after - mean_before;
    double by_median = median_of(levels, at, to) - median_of(levels, from, at);
    double variance = squares / (double)(to - from - 2);
    return (struct step){
        at, by_mean > 0 ? fmax(0, fmin(by_mean, by_median)) : fmin(0, fmax(by_mean, by_median)),
        sqrt(variance), sqrt(variance / (double)(at - from) + variance / (double)(to - at)),
        squares > 0 ? products / squares : 0};
}

// With at least `tail` levels after it.
static struct step best_step(const double *levels, size_t from, size_t to, size_t tail) {
    double total = 0, sum = 0, best_gain = -1;
    size_t best = from + 1;
    for (size_t i = from; i < to; i++)
        total += levels[i];

    for (size_t at = from + 1; at + tail <= to; at++) {
        double before = (double)(at - from), after = (double)(to - at);
        sum += levels[at - 1];
        double change = (total - sum) / after - sum / before;
        double gain = change * change * before * after;
        if (gain > best_gain) {
            best = at;
            best_gain = gain;
        }
    }
    return measure_step(levels, from, best, to);
}

// Where the change goes on within [from, to), or 0.
static size_t further_step(const double *levels, size_t from, size_t to, double direction) {
    if (to - from < 5)
        return 0;
    struct step step = best_step(levels, from, to, 3);
    double size = direction * step.size;
    return size >= LEAST_FURTHER_CHANGE && size >= 4 * step.standard_error ? step.at : 0;
}

// A throttled device wanders, which lingers like noise. But it never comes back near its opening
// speed. The levels next to the step are left out, since either may hold some of both speeds.
static bool is_set_apart(const double *levels, size_t count, struct step step,
                         double noise_factor) {
    double slowest_before = INFINITY, fastest_after = -INFINITY;
    for (size_t i = 0; i + 1 < step.at; i++)
        slowest_before = fmin(slowest_before, levels[i]);
    for (size_t i = step.at + 1; i < count; i++)
        fastest_after = fmax(fastest_after, levels[i]);
    return step.at >= 3 && count >= 2 * FEWEST_LEVELS &&
           slowest_before - fastest_after >=
               fmax(2 * LEAST_CHANGE, 2.5 * step.noise * noise_factor);
}

static struct trend steady(const double *levels, size_t count, double noise_factor) {
    struct step step = best_step(levels, 0, count, 2);
    bool fell_late = is_set_apart(levels, count, step, noise_factor);
    return (struct trend){TREND_STEADY, count, 0, !fell_late, fell_late ? step.at : 0};
}

struct trend trend_find(const double *levels, size_t count, double noise_factor) {
    if (count < FEWEST_LEVELS)
        return (struct trend){TREND_UNKNOWN, count, 0};

    struct step step = best_step(levels, 0, count, count < 20 ? 3 : count / 6);
    // Noise that lingers, as from another program, makes fewer of the levels independent.
    double correlation = fmin(fmax(0, step.correlation), 0.7);
    double error = step.standard_error * noise_factor * sqrt((1 + correlation) / (1 - correlation));
    double threshold = 4.5 + 30 / (double)count; // few levels tell their own noise less well

    // The very first level is often slow for reasons of its own.
    bool stands_out = fabs(step.size) >= threshold * error && (step.size < 0 || step.at > 1);
    if (fabs(step.size) < LEAST_CHANGE ||
        !(stands_out || is_set_apart(levels, count, step, noise_factor)))
        return steady(levels, count, noise_factor);

    double direction = step.size > 0 ? 1 : -1;
    struct trend trend = {direction > 0 ? TREND_ROSE : TREND_FELL, step.at, step.at};
    for (size_t at; (at = further_step(levels, 0, trend.first_end, direction));)
        trend.first_end = at;
    for (size_t at; (at = further_step(levels, trend.last_start, count, direction));)
        trend.last_start = at;
    trend.is_settled = count - trend.last_start >= count / 5;
    return trend;
}
