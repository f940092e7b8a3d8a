// Each parameter in turn takes the value under which the readings are most likely. The delay is
// first looked for far and wide, on thinned readings, and then closely, on those near the edges.
#include "analysis/energy/calibration.h"

#include <math.h>
#include <string.h>

#include "analysis/energy/noises.h"
#include "analysis/energy/timing_search.h"
#include "base/units.h"

// More updates than this in one window of a gauge add little, and each costs the model a state.
enum { UPDATES_A_WINDOW = 12 };

struct calibrator {
    struct evidence evidence;
    struct timing_search search;
    bool has_doubt; // the readings speak for a delay that was not believed
};

struct selection calibration_selection(const struct rail_model *rail, double uncertainty_s) {
    double window_s = rail->parameters[WINDOW];
    double spacing_s = rail->is_gauge ? fmax(window_s / UPDATES_A_WINDOW, rail->step_s / 2) : 0;
    return (struct selection){ns_of(rail->parameters[DELAY]),
                              ns_of(uncertainty_s + window_s + 4 * rail->step_s), ns_of(spacing_s)};
}

// How the plain curve changes at an edge, if it is that late. 0 outside the readings.
static double contrast_w(const struct curve *curve, int64_t edge_ns, double delay_s) {
    int64_t t_ns = edge_ns + ns_of(delay_s), reach_ns = curve_resolution_ns(curve);
    if (curve->is_gauge && curve->cadence.is_known)
        t_ns += curve->cadence.step_ns / 2;
    reach_ns = max_ns(reach_ns, curve->cadence.poll_ns);
    double change_w = curve_watts(curve, (struct window){t_ns, t_ns + reach_ns}) -
                      curve_watts(curve, (struct window){t_ns - reach_ns, t_ns});
    return isnan(change_w) ? 0 : change_w;
}

// An engine may be slow to draw power after its mark, but not also slow to stop. So a delay is
// believed only if it brings both a rise and a fall onto edges.
static bool is_confirmed(const struct curve *curve, const struct rail_model *rail) {
    const struct pieces *pieces = rail->pieces;
    // A counter's plain curve wobbles by a quarter where the times of its steps are unsure.
    double least_w = rail->peak_w * (curve->is_gauge ? 0.05 : 0.3);
    bool has_rise = false, has_fall = false;

    for (size_t i = 1; i < pieces->count && !(has_rise && has_fall); i++) {
        double late_w = contrast_w(curve, pieces->items[i].from_ns, rail->parameters[DELAY]);
        double prompt_w = contrast_w(curve, pieces->items[i].from_ns, rail->parameters[WINDOW] / 2);
        has_rise |= late_w > fmax(least_w, 1.1 * prompt_w);
        has_fall |= late_w < fmin(-least_w, 1.1 * prompt_w);
    }
    return has_rise && has_fall;
}

static bool changes_at_an_edge(const struct curve *curve, const struct rail_model *rail) {
    for (size_t i = 1; i < rail->pieces->count; i++)
        if (fabs(contrast_w(curve, rail->pieces->items[i].from_ns, rail->parameters[DELAY])) >
            rail->peak_w / 20)
            return true;
    return false;
}

// The delay is not taken out, but the error covers it unless it is too long for such a sensor.
static void doubt_delay(struct calibrator *calibrator, const struct curve *curve,
                        struct timings *timings) {
    double *parameters = calibrator->evidence.rail->parameters, expected_s = parameters[WINDOW] / 2;
    bool is_credible = fabs(parameters[DELAY] - expected_s) < 1.5 * calibrator->search.prior.far_s;
    for (size_t i = 0; i < SPLIT_DRAWS; i++)
        timings->delay_s[i] = is_credible && i % 7 == 0 ? parameters[DELAY] : expected_s;
    calibrator->has_doubt = changes_at_an_edge(curve, calibrator->evidence.rail);
    parameters[DELAY] = expected_s;
}

static void calibrate_widely(struct calibrator *calibrator, const struct curve *curve,
                             struct step_grid *grid, double stride_s, struct timings *timings) {
    struct rail_model *rail = calibrator->evidence.rail;
    struct selection selection = calibration_selection(rail, calibrator->search.prior.highest_s);
    selection.spacing_ns = max_ns(selection.spacing_ns, ns_of(1.5 * stride_s));
    evidence_gather(&calibrator->evidence, curve, grid, selection);
    noises_level_groups(rail);

    timing_scan_all_delays(&calibrator->search, stride_s, timings->delay_s);
    noises_search(&calibrator->evidence);
    for (int round = 0; rail->is_gauge && round < 2; round++) {
        calibrator->search.holds_window_end = round == 1;
        timing_scan_windows(&calibrator->search, fmax(rail->step_s, 1.5 * stride_s), false,
                            timings->window_s);
        noises_search(&calibrator->evidence);
    }
    timing_scan_all_delays(&calibrator->search, stride_s, timings->delay_s);

    double late_s = rail->parameters[DELAY] - rail->parameters[WINDOW] / 2;
    if (fabs(late_s) > 1.5 * stride_s && !is_confirmed(curve, rail))
        doubt_delay(calibrator, curve, timings);
}

// Whether the spans of a repeated phase all start at about the same point of a step.
static bool is_in_step(const struct pieces *pieces, double step_ns) {
    uint16_t group = pieces->items[pieces->count / 2].group;
    double agreement = 0, repeats = 0;
    const struct piece *previous = NULL;
    for (const struct piece *piece = pieces->items; piece <= ARRAY_LAST(pieces); piece++) {
        if (piece->group != group)
            continue;
        if (previous) {
            double steps = (double)(piece->from_ns - previous->from_ns) / step_ns;
            agreement += fabs(steps - rint(steps)) < 0.1;
            repeats++;
        }
        previous = piece;
    }
    return agreement > 0.7 * repeats;
}

// Each rhythm strays in its own way, which only many edges all over the step can rule out.
static bool shows_shifts(const struct step_grid *grid, const struct pieces *pieces) {
    enum { ROWS_AN_EDGE = 6 };
    if (grid->series->channel->kind != CHANNEL_COUNTER)
        return false;
    return !grid->rhythms || (pieces->count * ROWS_AN_EDGE > grid->series->count &&
                              !is_in_step(pieces, grid->latest_step_ns));
}

static void calibrate_closely(struct calibrator *calibrator, const struct curve *curve,
                              struct step_grid *grid, double reach_s, struct timings *timings) {
    struct rail_model *rail = calibrator->evidence.rail;
    struct selection selection = calibration_selection(rail, reach_s);
    double spacing_s = fmax(rail->step_s, seconds_of(selection.spacing_ns));
    evidence_gather(&calibrator->evidence, curve, grid, selection);

    // A steady power says nothing about the sensor's timing.
    bool shows_timing = changes_at_an_edge(curve, rail);
    if (!shows_timing) {
        rail->parameters[WINDOW] = calibrator->search.expected_window_s;
        rail->parameters[DELAY] = calibrator->search.expected_window_s / 2;
    }

    noises_measure_groups(curve, rail);
    for (size_t i = 0; i < SPLIT_DRAWS; i++) {
        timings->delay_s[i] = rail->parameters[DELAY];
        timings->window_s[i] = rail->parameters[WINDOW];
        timings->shift[i] = (i + i / 6) % 2 ? 1 : -1; // mixed also where only every sixth is used
    }

    static void (*const rounds[])(struct evidence *) = {noises_search, noises_rescale_groups,
                                                        noises_rescale_groups, noises_refine,
                                                        noises_allow_unseen};
    for (size_t i = 0; i < COUNT_OF(rounds); i++) {
        rounds[i](&calibrator->evidence);
        calibrator->search.holds_window_end = i % 2 == 1;
        if (shows_timing && rail->is_gauge)
            timing_scan_windows(&calibrator->search, spacing_s, true, timings->window_s);
        if (shows_timing && shows_shifts(grid, rail->pieces))
            timing_scan_shifts(&calibrator->search, timings->shift);
        if (shows_timing && reach_s > 0)
            timing_scan_near_delays(&calibrator->search, reach_s, timings->delay_s);
    }
}

void calibrate(const struct curve *curve, struct step_grid *grid, struct rail_model *rail,
               struct timings *timings) {
    const struct channel *channel = grid->series->channel;
    double window_s = rail->is_gauge ? fmax(SHORTEST_WINDOW_S, seconds_of(curve->window_ns)) : 0;
    struct calibrator calibrator = {{rail}};
    calibrator.search =
        (struct timing_search){&calibrator.evidence, delay_prior_of(channel, curve->cadence),
                               window_s, channel->window_ns > 0};
    memcpy(rail->parameters,
           (double[PARAMETER_COUNT]){[DELAY] = window_s / 2,
                                     [WINDOW] = window_s,
                                     [JITTER] = rail->step_s / 4,
                                     [BETWEEN_SPANS] = 0.1,
                                     [WANDER] = 0.03,
                                     [FLICKER] = 0.03,
                                     [NOISE] = 0.01},
           sizeof rail->parameters);

    double range_s = calibrator.search.prior.highest_s - calibrator.search.prior.lowest_s;
    double stride_s = fmax(fmax(rail->step_s, window_s / 2) / 3, range_s / 150);
    double reach_s = fmin(2 * stride_s, range_s / 2);
    struct timings wide = {0};
    if (range_s > 4 * stride_s)
        calibrate_widely(&calibrator, curve, grid, stride_s, &wide);
    double wide_best_s = rail->parameters[DELAY];
    calibrate_closely(&calibrator, curve, grid, reach_s, timings);

    // The close look cannot rule out a delay that is far away. But where the readings end sooner
    // than that, and nothing in them speaks for it, it would only make every short run unknown.
    double tail_s = seconds_of(curve_extent(curve).to_ns - ARRAY_LAST(rail->pieces)->from_ns);
    for (size_t i = 0; range_s > 4 * stride_s && i < SPLIT_DRAWS; i++) {
        bool is_far = fabs(wide.delay_s[i] - wide_best_s) > 1.1 * reach_s;
        if (is_far && (calibrator.has_doubt || wide.delay_s[i] + 2 * rail->step_s < tail_s))
            timings->delay_s[i] = wide.delay_s[i];
    }
    evidence_free(&calibrator.evidence);
}
