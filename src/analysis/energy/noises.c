#include "analysis/energy/noises.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"

#define LEAST_SHARE 1e-4
#define GREATEST_SHARE 1.0
static const double PLAUSIBLE_SHARE = 0.2;

// With fewer readings, a group may be found wilder than the others, but not steadier.
enum { FEWEST_TO_TRUST = 8 };

void noises_level_groups(struct rail_model *rail) {
    for (size_t i = 0; i < rail->pieces->groups; i++)
        rail->groups[i] = (struct group_power){rail->mean_w, (rail->mean_w + rail->peak_w) / 2};
}

void noises_measure_groups(const struct curve *curve, struct rail_model *rail) {
    const struct pieces *pieces = rail->pieces;
    struct sum {
        double joules, seconds;
    } *sums = alloc_zeroed(pieces->groups, sizeof *sums);
    struct window extent = curve_extent(curve);
    int64_t delay_ns = ns_of(rail->parameters[DELAY]);

    for (size_t i = 0; i < pieces->count; i++) {
        struct window window = piece_window(pieces, i);
        window.from_ns = max_ns(window.from_ns + delay_ns, extent.from_ns);
        window.to_ns = min_ns(window.to_ns + delay_ns, extent.to_ns);
        if (window.to_ns <= window.from_ns)
            continue;
        sums[pieces->items[i].group].joules += curve_energy_j(curve, window);
        sums[pieces->items[i].group].seconds += seconds_of(window.to_ns - window.from_ns);
    }

    for (size_t i = 0; i < pieces->groups; i++) {
        double watts = sums[i].seconds > 0 ? sums[i].joules / sums[i].seconds : rail->peak_w;
        rail->groups[i] = (struct group_power){watts, fmax(rail->peak_w / 10, watts)};
    }
    free(sums);
}

static double unit_of(const struct evidence *evidence, enum parameter noise) {
    return noise == JITTER ? evidence->rail->step_s : 1;
}

// Multiplies a parameter by `factor` for as long as each time costs less than `allowed`.
static bool climb(struct evidence *evidence, enum parameter parameter, double factor,
                  double highest, double allowed, double *misfit) {
    double *value = &evidence->rail->parameters[parameter], start = *value;
    double unit = unit_of(evidence, parameter);
    for (;;) {
        double kept = *value;
        *value *= factor;
        bool is_in_range = *value >= LEAST_SHARE * unit && (factor < 1 || *value <= highest * unit);
        double tried = is_in_range ? evidence_misfit(evidence, NULL) : INFINITY;
        if (!(tried < *misfit + allowed)) {
            *value = kept;
            return kept != start;
        }
        *misfit = fmin(*misfit, tried);
    }
}

// The noises can stand in for each other, so they first move together.
static void scale_noises(struct evidence *evidence, double factor, double *misfit) {
    double *parameters = evidence->rail->parameters, kept[PARAMETER_COUNT];
    for (;;) {
        memcpy(kept, parameters, sizeof kept);
        for (enum parameter noise = BETWEEN_SPANS; noise < PARAMETER_COUNT; noise++)
            parameters[noise] = fmax(LEAST_SHARE, fmin(GREATEST_SHARE, factor * kept[noise]));
        double tried = evidence_misfit(evidence, NULL);
        if (!(tried < *misfit - 0.5)) {
            memcpy(parameters, kept, sizeof kept);
            return;
        }
        *misfit = tried;
    }
}

// A noise that is far too small gains nothing from a small step up, so each tries its whole range.
void noises_search(struct evidence *evidence) {
    static const double shares[] = {LEAST_SHARE, 1e-3, 4e-3, 0.012,
                                    0.035,       0.1,  0.3,  GREATEST_SHARE};
    double *parameters = evidence->rail->parameters, misfit = evidence_misfit(evidence, NULL);
    scale_noises(evidence, 3, &misfit);
    scale_noises(evidence, 1.0 / 3, &misfit);

    for (enum parameter noise = JITTER; noise < PARAMETER_COUNT; noise++) {
        double best = parameters[noise];
        for (size_t i = 0; i < COUNT_OF(shares); i++) {
            parameters[noise] = shares[i] * unit_of(evidence, noise);
            double tried = evidence_misfit(evidence, NULL);
            if (tried < misfit - 0.1) {
                misfit = tried;
                best = parameters[noise];
            }
        }
        parameters[noise] = best;
    }
}

void noises_refine(struct evidence *evidence) {
    double misfit = evidence_misfit(evidence, NULL);
    for (enum parameter noise = JITTER; noise < PARAMETER_COUNT; noise++)
        if (!climb(evidence, noise, 1 / 1.5, GREATEST_SHARE, -0.1, &misfit))
            climb(evidence, noise, 1.5, GREATEST_SHARE, -0.1, &misfit);
}

void noises_allow_unseen(struct evidence *evidence) {
    const struct rail_model *rail = evidence->rail;
    for (enum parameter noise = JITTER; noise < NOISE; noise++) {
        double misfit = evidence_misfit(evidence, NULL);
        double highest = PLAUSIBLE_SHARE;
        if (noise == FLICKER && rail->is_gauge) // as the gauge's own window would show it
            highest *= sqrt(fmin(1, rail->parameters[WINDOW] / rail->step_s));
        climb(evidence, noise, 1.6, highest, 1, &misfit);
    }
}

struct blame {
    double surprise, weight;
};

static void share_blame(const struct pieces *pieces, struct window window, double surprise,
                        struct blame *blames) {
    for (size_t i = pieces_seek(pieces, window.from_ns);
         i < pieces->count && pieces->items[i].from_ns < window.to_ns; i++) {
        double share = (double)window_overlap_ns(piece_window(pieces, i), window) /
                       (double)(window.to_ns - window.from_ns);
        blames[pieces->items[i].group].surprise += share * surprise;
        blames[pieces->items[i].group].weight += share;
    }
}

void noises_rescale_groups(struct evidence *evidence) {
    struct rail_model *rail = evidence->rail;
    double *surprises = alloc_zeroed(evidence->updates.count + 1, sizeof *surprises);
    struct blame *blames = alloc_zeroed(rail->pieces->groups, sizeof *blames);
    evidence_misfit(evidence, surprises);

    for (size_t end = 0, reading = 0; end < COUNT_OF(evidence->ends); end++) {
        const struct update *updates = evidence->ends[end].first;
        for (size_t i = 0; i < evidence->ends[end].count; i++, reading++) {
            struct window window =
                power_model_window(rail, &updates[i], i ? &updates[i - 1] : NULL);
            if (!updates[i].is_merged && window.to_ns > window.from_ns)
                share_blame(rail->pieces, window, surprises[reading], blames);
        }
    }

    for (size_t i = 0; i < rail->pieces->groups; i++) {
        double ratio = (blames[i].surprise + 1) / (blames[i].weight + 1);
        rail->groups[i].scale_w *= sqrt(fmax(blames[i].weight >= FEWEST_TO_TRUST ? 0.4 : 1, ratio));
    }
    free(surprises);
    free(blames);
    noises_search(evidence);
}
