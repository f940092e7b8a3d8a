// Measures one power channel under a known load, with the estimators that every run uses.
#include <math.h>
#include <stdlib.h>

#include "analysis/energy/self_test.h"
#include "analysis/energy/split.h"
#include "base/stats.h"

// An answer is a rise of the first share or more, which chance would hardly give. A sensor is flat
// if a rise of the second share is as unlikely.
static const double LEAST_RISE = 0.05, CLEAR_RISE = 0.25, CHANCE = 0.001;
static const int64_t SLICE_NS = 250 * MS, SHORTEST_BLUR_NS = 40 * MS;
// A counter's noise is that of its power over this time, or over a step if that is longer.
static const int64_t NOISE_SPAN_NS = 100 * MS;

enum { LEAST_CHANGES = 6, LEAST_REPEATS = 100 };

// A gauge also repeats itself when its power is steady, so its changes give its step only if they
// come evenly, and are several readings apart.
static void find_gauge_step(struct cadence cadence, struct numbers *gaps_ns,
                            struct tested_sensor *sensor) {
    double step_s = seconds_of(cadence.step_ns), poll_s = seconds_of(cadence.poll_ns);
    double short_s = numbers_quantile(gaps_ns, 0.1) / 1e9;
    double long_s = numbers_quantile(gaps_ns, 0.9) / 1e9;

    if (!cadence.is_noisy)
        sensor->step_at_most_s = fmin(short_s + poll_s, 2 * step_s);
    else if (step_s > 1.9 * poll_s && long_s - short_s < 1.25 * poll_s + step_s / 10)
        sensor->step_s = step_s;
    else
        sensor->step_at_most_s = fmin(short_s + poll_s, fmax(step_s, poll_s));
}

static void find_step(const struct rail *rail, struct tested_sensor *sensor) {
    struct cadence cadence = rail->curve.cadence;
    struct numbers gaps_ns = {0};
    cadence_list_gaps(&rail->series, &gaps_ns);
    // A step that is shorter than the poll shows only in the few readings that were close together.
    bool is_sure = cadence.step_ns > cadence.poll_ns * 6 / 5 ||
                   rail->series.count - gaps_ns.count > LEAST_REPEATS;

    if (gaps_ns.count >= LEAST_CHANGES) {
        if (sensor->channel->kind == CHANNEL_GAUGE)
            find_gauge_step(cadence, &gaps_ns, sensor);
        else if (sensor->channel->kind == CHANNEL_COUNTER && cadence.is_known && is_sure)
            sensor->step_s = seconds_of(cadence.step_ns);
        else
            sensor->step_at_most_s = seconds_of(max_ns(cadence.step_ns, cadence.poll_ns));
    }
    free(gaps_ns.items);
}

// Adds the gauge's readings in the window, or the watts between a counter's own steps.
static void add_watts_inside(const struct rail *rail, struct window window, struct numbers *watts) {
    const struct series *series = &rail->series;
    const struct curve *curve = &rail->curve;
    if (curve->is_gauge) {
        size_t end = series_seek(series, window.to_ns + curve->lag_ns);
        for (size_t i = series_seek(series, window.from_ns + curve->lag_ns); i < end; i++)
            if (!isnan(series_at(series, i)))
                ARRAY_PUSH(watts, series_at(series, i));
        return;
    }

    const struct knot *from = curve->knots.items, *last = ARRAY_LAST(&curve->knots);
    while (from < last && from->t_ns < window.from_ns)
        from++;
    for (const struct knot *to = from; to <= last && to->t_ns <= window.to_ns; to++) {
        if (to->t_ns - from->t_ns < NOISE_SPAN_NS * 9 / 10)
            continue;
        ARRAY_PUSH(watts, (to->joules - from->joules) / seconds_of(to->t_ns - from->t_ns));
        from = to;
    }
}

struct levels {
    struct numbers slices_w[TURN_KINDS]; // far enough apart to be independent
    struct numbers quiet_w;              // see add_watts_inside
};

// Leaves out the ends of the turn, which the sensor blurs.
static void add_turn(const struct rail *rail, struct turn turn, struct levels *levels) {
    int64_t blur_ns = max_ns(curve_resolution_ns(&rail->curve), SHORTEST_BLUR_NS);
    struct window inner = {turn.window.from_ns + blur_ns, turn.window.to_ns - blur_ns};
    int64_t length_ns = inner.to_ns - inner.from_ns;
    if (length_ns < blur_ns / 2)
        return;

    int64_t count = max_ns(1, length_ns / max_ns(blur_ns * 3 / 4, SLICE_NS));
    for (int64_t i = 0; i < count; i++) {
        struct window slice = {inner.from_ns + length_ns / count * i,
                               inner.from_ns + length_ns / count * (i + 1)};
        double watts = rail_energy_j(rail, &slice, 1) / window_length_s(slice);
        if (!isnan(watts))
            ARRAY_PUSH(&levels->slices_w[turn.kind], watts);
    }
    if (turn.kind == TURN_REST)
        add_watts_inside(rail, inner, &levels->quiet_w);
}

static enum sensor_verdict judge_rise(const struct numbers *rests_w,
                                      const struct numbers *loads_w) {
    if (rests_w->count < 2 || loads_w->count == 0)
        return SENSOR_UNCLEAR;

    double rest_w = numbers_mean(rests_w), rise_w = numbers_mean(loads_w) - rest_w;
    double doubt_w = student_t(2 * CHANCE, rests_w->count - 1) * numbers_stddev(rests_w) *
                     sqrt(1 / (double)rests_w->count + 1 / (double)loads_w->count);
    if (rise_w > fmax(doubt_w, LEAST_RISE * rest_w + 1e-3))
        return SENSOR_ANSWERS;
    return rise_w + doubt_w <= CLEAR_RISE * rest_w + 1e-3 ? SENSOR_FLAT : SENSOR_UNCLEAR;
}

static void find_levels(const struct self_test *test, const struct rail *rail,
                        struct tested_sensor *sensor) {
    struct levels levels = {0};
    add_turn(rail, (struct turn){TURN_REST, {0, test->recording->start_ns}}, &levels);
    for (size_t i = 0; i < test->turns.count; i++)
        add_turn(rail, test->turns.items[i], &levels);

    sensor->verdict = judge_rise(&levels.slices_w[TURN_REST], &levels.slices_w[TURN_LOAD]);
    if (sensor->verdict != SENSOR_UNCLEAR) {
        sensor->rest_w = numbers_mean(&levels.slices_w[TURN_REST]);
        sensor->load_w = numbers_mean(&levels.slices_w[TURN_LOAD]);
        sensor->noise_w = levels.quiet_w.count >= 4 ? numbers_stddev(&levels.quiet_w) : NAN;
    }

    for (enum turn_kind kind = 0; kind < TURN_KINDS; kind++)
        free(levels.slices_w[kind].items);
    free(levels.quiet_w.items);
}

// The calibration assumes no lag where it is in doubt. So its lag is a finding only if the
// readings, moved back by it, really change at the edges.
static bool changes_at_edges(const struct self_test *test, const struct curve *curve,
                             double rise_w) {
    int64_t reach_ns = max_ns(curve_resolution_ns(curve), SHORTEST_BLUR_NS);

    struct numbers shares = {0};
    for (size_t i = 1; i < test->turns.count; i++) {
        const struct turn *turn = &test->turns.items[i];
        int64_t t_ns = turn->window.from_ns;
        double change_w = curve_watts(curve, (struct window){t_ns, t_ns + reach_ns}) -
                          curve_watts(curve, (struct window){t_ns - reach_ns, t_ns});
        bool has_room =
            turn->window.to_ns - t_ns > reach_ns && t_ns - turn[-1].window.from_ns > reach_ns;
        if (has_room && !isnan(change_w) && (turn->kind == TURN_LOAD || turn[-1].kind == TURN_LOAD))
            ARRAY_PUSH(&shares, (turn->kind == TURN_LOAD ? change_w : -change_w) / rise_w);
    }

    bool does_change = numbers_mean(&shares) > 0.5;
    free(shares.items);
    return does_change;
}

// Has the split learn the lag and take it out. The curve then stays plain, so that it shows only
// what was read.
static void calibrate_rail(const struct self_test *test, struct rail *rail, struct window command) {
    struct pieces pieces = {0};
    pieces_start(&pieces, TURN_KINDS);
    for (const struct turn *turn = test->turns.items; turn <= ARRAY_LAST(&test->turns); turn++)
        pieces_add(&pieces, turn->kind, turn->window, turn->kind == TURN_UNKNOWN);
    pieces_finish(&pieces, command);

    curve_split(&rail->series, &pieces, &rail->curve);
    rail->curve.split.pieces = NULL;
    free(pieces.items);
}

static void measure_sound(const struct self_test *test, struct rail *rail,
                          struct tested_sensor *sensor) {
    struct window command = {test->recording->start_ns, test->recording->exit_ns};
    calibrate_rail(test, rail, command);
    find_step(rail, sensor);
    find_levels(test, rail, sensor);
    if (rail_was_measured(rail, &command, 1))
        sensor->mean_w = curve_mean_watts(&rail->curve);

    if (sensor->verdict == SENSOR_ANSWERS && test->has_pattern &&
        changes_at_edges(test, &rail->curve, sensor->load_w - sensor->rest_w)) {
        sensor->lag_s = seconds_of(rail->curve.lag_ns);
        sensor->window_s = rail->curve.window_ns ? seconds_of(rail->curve.window_ns) : NAN;
    }
}

struct tested_sensor sensor_measure(const struct self_test *test, struct series series,
                                    const struct rail *rail, const struct edges *edges) {
    static const enum sensor_verdict verdicts[] = {[RAIL_UNREADABLE] = SENSOR_UNREADABLE,
                                                   [RAIL_STALLED] = SENSOR_DEAD,
                                                   [RAIL_MIRROR] = SENSOR_MIRROR,
                                                   [RAIL_ASLEEP] = SENSOR_ASLEEP,
                                                   [RAIL_IMPLAUSIBLE] = SENSOR_IMPLAUSIBLE};
    bool is_chosen = string_equal(series.channel->name, rail->series.channel->name);
    struct tested_sensor sensor = {series.channel,
                                   SENSOR_FLAT,
                                   is_chosen && rail->in_scope,
                                   NAN,
                                   NAN,
                                   NAN,
                                   NAN,
                                   NAN,
                                   NAN,
                                   NAN,
                                   NAN};

    // What its source declares of its timing is what we are here to check.
    struct channel undeclared = *series.channel;
    undeclared.update_ns = 0;
    undeclared.window_ns = undeclared.decays ? undeclared.window_ns : 0;
    series.channel = &undeclared;
    struct rail own = {.series = series, .limit_w = rail->limit_w};
    rails_load(&own, 1, edges);

    if (is_chosen && rail->state != RAIL_SOUND) // some faults show only beside the other rails
        own.state = rail->state;
    if (own.state == RAIL_SOUND && own.curve.knots.count < 2)
        own.state = sensor.channel->may_rest ? RAIL_UNREADABLE : RAIL_STALLED;

    if (own.state == RAIL_SOUND)
        measure_sound(test, &own, &sensor);
    else
        sensor.verdict = verdicts[own.state];
    rail_free(&own);
    return sensor;
}
