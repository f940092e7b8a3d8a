#include "compare/ratio.h"

#include <math.h>
#include <stdlib.h>

struct moments {
    double count, mean, variance;
};

static double as_it_is(double figure) {
    return figure;
}

// Of scale(figure), less scale(the other figure at its index) if there are others.
static struct moments moments_of(const struct numbers *figures, const struct numbers *others,
                                 double (*scale)(double)) {
    struct numbers scaled = {0};
    for (size_t i = 0; i < figures->count; i++)
        ARRAY_PUSH(&scaled, scale(figures->items[i]) - (others ? scale(others->items[i]) : 0));
    struct moments moments = {(double)scaled.count, numbers_mean(&scaled),
                              pow(numbers_stddev(&scaled), 2)};
    free(scaled.items);
    return moments;
}

// Welch's error is too small when the side with fewer runs happens to be calm, as it mostly is
// under skewed noise, so the pooled error is its floor.
static double unpaired_error(struct moments a, struct moments b) {
    double welch = a.variance / a.count + b.variance / b.count;
    double pooled = ((a.count - 1) * a.variance + (b.count - 1) * b.variance) /
                    (a.count + b.count - 2) * (1 / a.count + 1 / b.count);
    return sqrt(fmax(welch, pooled));
}

// Its value is still the difference of the scaled means.
static struct ratio estimate_difference(const struct numbers *runs, const struct numbers *baseline,
                                        bool is_paired, double (*scale)(double)) {
    size_t fewer = runs->count < baseline->count ? runs->count : baseline->count;
    struct ratio ratio = {.low = NAN, .high = NAN, .is_paired = is_paired};
    ratio.degrees = fewer ? fewer - 1 : 0;
    if (is_paired) {
        struct moments rounds = moments_of(runs, baseline, scale);
        ratio.value = rounds.mean;
        // Neighbouring rounds share some of their noise, so they count as fewer. By the
        // simulations in compare_test.c, this covers noise that lasts about as long as a run.
        ratio.error = sqrt(rounds.variance / (0.9 * (rounds.count - 1)));
    } else {
        struct moments ours = moments_of(runs, NULL, scale),
                       theirs = moments_of(baseline, NULL, scale);
        ratio.value = ours.mean - theirs.mean;
        ratio.error = unpaired_error(ours, theirs);
    }
    return ratio;
}

struct ratio ratio_estimate(const struct numbers *runs, const struct numbers *baseline,
                            bool is_paired) {
    struct ratio ratio = estimate_difference(runs, baseline, is_paired, log);
    ratio.value = exp(ratio.value);
    return ratio;
}

struct ratio ratio_estimate_linear(const struct numbers *runs, const struct numbers *baseline,
                                   bool is_paired) {
    struct ratio ratio = estimate_difference(runs, baseline, is_paired, as_it_is);
    ratio.is_linear = true;
    ratio.value = numbers_mean(runs) / numbers_mean(baseline);
    ratio.error /= numbers_mean(baseline);
    return ratio;
}

void ratio_bound(struct ratio *ratio, double alpha, double resolution) {
    if (ratio->degrees == 0)
        return;

    double reach = student_t(alpha, ratio->degrees) * ratio->error;
    if (ratio->is_linear) {
        ratio->low = fmax(0, ratio->value - fmax(reach, resolution));
        ratio->high = ratio->value + fmax(reach, resolution);
    } else {
        double factor = fmax(exp(reach), 1 + resolution);
        ratio->low = ratio->value / factor;
        ratio->high = ratio->value * factor;
    }
}
