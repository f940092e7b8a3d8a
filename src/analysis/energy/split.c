#include "analysis/energy/split.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/energy/calibration.h"
#include "base/random.h"
#include "base/units.h"

// Solved together. It bounds the memory, and lets a phase's watts drift over a long run.
enum { PIECES_A_BLOCK = 2048 };

// Two would do if the model were true and the draws many. tests/analysis/split_test.c checks it.
static const double DEVIATIONS_IN_ERROR = 3.6;

struct solver {
    struct rail_model rail;
    struct updates updates;
    int64_t margin_ns; // by which a block's updates reach past it
    struct model model;
};

// Over a few steps, since the time of a single one is uncertain.
static void find_range(const struct curve *curve, struct rail_model *rail) {
    const struct knot *knots = curve->knots.items;
    double least_s = curve->is_gauge ? 0 : fmin(rail->step_s, 10 * rail->update_s);
    double lowest_w = rail->peak_w = rail->mean_w = curve_mean_watts(curve);
    for (size_t from = 0, to = 1; to < curve->knots.count; to++) {
        double length_s = seconds_of(knots[to].t_ns - knots[from].t_ns);
        if (length_s < least_s)
            continue;
        double watts = (knots[to].joules - knots[from].joules) / length_s;
        if (watts > rail->peak_w)
            rail->peak_w = watts;
        if (watts < lowest_w)
            lowest_w = watts;
        from = to;
    }

    // A command that lasts only a few of a counter's steps shows its peak diluted by idle time.
    double command_s =
        seconds_of(ARRAY_LAST(rail->pieces)->from_ns - rail->pieces->items[1].from_ns);
    if (!curve->is_gauge)
        rail->peak_w *= fmax(1, fmin(4 * rail->update_s / command_s, 8));

    // Only a gauge that does not average shows how far the power really moves.
    bool is_instant = curve->is_gauge && curve->window_ns == 0;
    rail->spread_w = fmax(rail->peak_w - (is_instant ? lowest_w : 0), rail->peak_w / 5) / 2;
}

// Those that tell of the window, and one more on each side. `first` only moves on.
static struct update_range updates_around(const struct solver *solver, struct window window,
                                          size_t *first) {
    const struct updates *updates = &solver->updates;
    int64_t delay_ns = ns_of(solver->rail.parameters[DELAY]);
    while (*first + 1 < updates->count &&
           updates->items[*first + 1].likely_ns - delay_ns < window.from_ns - solver->margin_ns)
        ++*first;

    size_t end = *first;
    while (end < updates->count &&
           updates->items[end++].likely_ns - delay_ns <= window.to_ns + solver->margin_ns)
        continue;
    return (struct update_range){updates->items + *first, end - *first};
}

// The joules of each piece of the command: the most likely, or with a seed one random draw.
static void solve(struct solver *solver, uint64_t *seed, double *joules) {
    const struct pieces *pieces = solver->rail.pieces;
    size_t last = pieces->count - 1, first_update = 0;
    for (size_t i = 1; i < last; i++)
        joules[i] = solver->rail.mean_w *
                    seconds_of(pieces->items[i + 1].from_ns - pieces->items[i].from_ns);

    for (size_t first = 1, end; first < last; first = end) {
        end = last - first < PIECES_A_BLOCK * 3 / 2 ? last : first + PIECES_A_BLOCK;
        struct window block = {pieces->items[first].from_ns, pieces->items[end].from_ns};
        solver->model.count = solver->model.readings.count = solver->model.states = 0;
        power_model_add(&solver->rail, updates_around(solver, block, &first_update), block,
                        &solver->model);
        kalman_smooth(&solver->model, seed, joules);
    }
}

static double piece_watts(const struct pieces *pieces, const double *joules, size_t index) {
    struct window window = piece_window(pieces, index);
    return joules[index] / seconds_of(window.to_ns - window.from_ns);
}

// No real load changes in an instant, or just at its mark. What that moves from one side of an edge
// to the other is partly the same at every edge, and partly chance.
static void blur_edges(const struct pieces *pieces, const double *best_j, double blur_s,
                       uint64_t *seed, double *drawn_j) {
    for (size_t i = 1; i < pieces->count; i++) {
        double change_w = piece_watts(pieces, best_j, i) - piece_watts(pieces, best_j, i - 1);
        double moved_j = change_w * blur_s * (random_next(seed) & 1 ? 1.2 : -0.8);
        drawn_j[i - 1] += moved_j;
        drawn_j[i] -= moved_j;
    }
}

// A long recording gets fewer draws. Four still hold the truth 19 times in 20.
static size_t copies_of_each_draw(const struct solver *solver) {
    size_t size = solver->updates.count + solver->rail.pieces->count;
    if (size < 2000)
        return 1;
    return size < 8000 ? 3 : 6;
}

// `best_j` holds the most likely joules of each piece.
static void draw_deviations(struct solver *solver, const struct timings *timings, uint64_t seed,
                            double blur_s, const double *best_j, struct split *split) {
    const struct pieces *pieces = solver->rail.pieces;
    double *drawn_j = alloc_zeroed(pieces->count, sizeof *drawn_j);
    size_t copies = copies_of_each_draw(solver);
    for (size_t draw = 0; draw < SPLIT_DRAWS / copies; draw++) {
        solver->rail.parameters[DELAY] = timings->delay_s[draw * copies];
        solver->rail.parameters[WINDOW] = timings->window_s[draw * copies];
        solver->rail.parameters[SHIFT] = timings->shift[draw * copies];
        solve(solver, &seed, drawn_j);
        blur_edges(pieces, best_j, draw / 2 % 2 ? blur_s : -blur_s, &seed, drawn_j);

        for (size_t i = 1; i + 1 < pieces->count; i++) {
            float deviation_j = (float)(drawn_j[i] - best_j[i]);
            split->squares_j2[i] += deviation_j * deviation_j * (float)copies / SPLIT_DRAWS;
            for (size_t copy = draw * copies; copy < (draw + 1) * copies; copy++) {
                split->deviations_j[pieces->items[i].phase][copy] += deviation_j;
                split->deviations_j[pieces->phases][copy] += deviation_j;
            }
        }
    }
    free(drawn_j);
}

static double greatest_uncertainty_s(const struct rail_model *rail, const struct timings *timings) {
    double uncertainty_s = 0;
    for (size_t i = 0; i < SPLIT_DRAWS; i++)
        uncertainty_s = fmax(uncertainty_s, fabs(timings->delay_s[i] - rail->parameters[DELAY]));
    return uncertainty_s;
}

// So that the rails of one recording draw different noises.
static uint64_t seed_of(const char *name) {
    uint64_t seed = 0;
    while (*name)
        seed = seed * 131 + (unsigned char)*name++;
    return seed;
}

static void learn_timing(struct curve *curve, const struct rail_model *rail) {
    int64_t age_ns = curve->is_gauge && curve->cadence.is_known ? curve->cadence.step_ns / 2 : 0;
    bool averages = rail->parameters[WINDOW] > rail->step_s / 2;
    curve->window_ns = averages ? ns_of(rail->parameters[WINDOW]) : 0;
    curve->lag_ns = ns_of(rail->parameters[DELAY]) + age_ns;
}

// Energy never falls, so a long piece has at least what lies well inside it, and at most what lies
// near it.
static bool fits_readings(const struct curve *curve, const struct pieces *pieces,
                          const double *joules) {
    struct window extent = curve_extent(curve);
    int64_t reach_ns = max_ns(curve_resolution_ns(curve), 5 * MS);
    for (size_t i = 1; i + 1 < pieces->count; i++) {
        struct window own = piece_window(pieces, i);
        if (own.to_ns - own.from_ns < 4 * reach_ns)
            continue;
        struct window inner = {own.from_ns + reach_ns, own.to_ns - reach_ns};
        struct window outer = {max_ns(own.from_ns - reach_ns, extent.from_ns),
                               min_ns(own.to_ns + reach_ns, extent.to_ns)};
        if (joules[i] < 0.95 * curve_energy_j(curve, inner) ||
            joules[i] > 1.05 * curve_energy_j(curve, outer))
            return isnan(curve_energy_j(curve, own)) || curve->holes.count > 0;
    }
    return true;
}

// The joules that the steps across the command's two ends leave outside it. All may be its own.
static double overhang_j(const struct curve *curve, struct window command) {
    const struct knot *first = curve->knots.items, *last = ARRAY_LAST(&curve->knots);
    while (first < last && first[1].t_ns <= command.from_ns)
        first++;
    while (last > first && last[-1].t_ns >= command.to_ns)
        last--;
    return last->joules - first->joules - curve_energy_j(curve, command);
}

// A log without marks has nothing to be late for, and only its sampling can be wrong.
static void bound_bare_log(const struct series *series, struct curve *curve, struct window command,
                           double peak_w) {
    struct split *split = &curve->split;
    double squares_j2 = 0,
           held_s = seconds_of(max_ns(curve->cadence.step_ns, curve->cadence.poll_ns));
    for (size_t i = 1; curve->is_gauge && i < series->count; i++) {
        double change_j = (series_at(series, i) - series_at(series, i - 1)) * held_s;
        if (fabs(change_j) <= peak_w * held_s)
            squares_j2 += change_j * change_j / 12;
    }
    squares_j2 += pow(peak_w * seconds_of(ARRAY_LAST(&curve->knots)->slack_ns), 2) / 2;
    if (series->channel->kind == CHANNEL_MEAN)
        squares_j2 += pow(overhang_j(curve, command) / DEVIATIONS_IN_ERROR, 2);

    split->squares_j2[1] = (float)squares_j2;
    for (size_t i = 0; i < SPLIT_DRAWS; i++)
        split->deviations_j[0][i] = split->deviations_j[1][i] = (float)sqrt(squares_j2);
}

static bool is_bare_log(const struct curve *curve, const struct pieces *pieces, double step_s) {
    struct window command = piece_window(pieces, 1), extent = curve_extent(curve);
    return pieces->count == 3 && !isnan(curve_energy_j(curve, command)) &&
           seconds_of(command.from_ns - extent.from_ns) < 2 * step_s &&
           seconds_of(extent.to_ns - command.to_ns) < 3 * step_s;
}

static void fit(const struct series *series, struct curve *curve, struct rail_model rail,
                double *joules) {
    rail.groups = alloc_zeroed(rail.pieces->groups, sizeof *rail.groups);
    struct solver solver = {rail};
    struct step_grid grid;
    struct timings timings;
    step_grid_open(&grid, series, curve->cadence);
    calibrate(curve, &grid, &solver.rail, &timings);

    struct selection selection =
        calibration_selection(&solver.rail, greatest_uncertainty_s(&solver.rail, &timings));
    solver.margin_ns = selection.near_ns;
    updates_select(curve, &grid, rail.pieces, selection, &solver.updates);
    learn_timing(curve, &solver.rail);
    curve_take_out_lag(curve);

    solve(&solver, NULL, joules);
    if (!fits_readings(curve, rail.pieces, joules)) {
        // It explained an unmarked jump away, with impossible watts in a short piece next door.
        solver.rail.parameters[WANDER] = fmax(solver.rail.parameters[WANDER], 0.2);
        solve(&solver, NULL, joules);
    }
    double blur_s = seconds_of(min_ns(curve->cadence.step_ns / 200, 200 * US));
    draw_deviations(&solver, &timings, seed_of(series->channel->name), blur_s, joules,
                    &curve->split);

    step_grid_close(&grid);
    free(rail.groups);
    free(solver.updates.items);
    model_free(&solver.model);
}

void curve_split(const struct series *series, const struct pieces *pieces, struct curve *curve) {
    if (curve->knots.count < 2 || pieces->count < 3)
        return;
    struct rail_model rail = {pieces, curve->is_gauge,
                              seconds_of(max_ns(curve->cadence.step_ns, curve->cadence.poll_ns)),
                              seconds_of(max_ns(curve->cadence.step_ns, MS))};
    find_range(curve, &rail);
    if (!(rail.peak_w > 1e-9))
        return;

    double *joules = alloc_zeroed(pieces->count, sizeof *joules);
    struct split *split = &curve->split;
    split->squares_j2 = alloc_zeroed(pieces->count, sizeof *split->squares_j2);
    split->deviations_j = alloc_zeroed(pieces->phases + 1, sizeof *split->deviations_j);
    if (is_bare_log(curve, pieces, rail.step_s)) {
        bound_bare_log(series, curve, piece_window(pieces, 1), rail.peak_w);
        joules[1] = curve_energy_j(curve, piece_window(pieces, 1));
    } else {
        fit(series, curve, rail, joules);
    }

    for (size_t i = 1; i < pieces->count; i++)
        joules[i] += joules[i - 1];
    split->until_j = joules;
    split->pieces = pieces;
}

void deviations_add(struct deviations *sum, const struct curve *curve, size_t phase) {
    for (size_t i = 0; curve->split.pieces && i < SPLIT_DRAWS; i++)
        sum->joules[i] += curve->split.deviations_j[phase][i];
}

double deviations_error_j(const struct deviations *deviations) {
    double squares_j2 = 0;
    for (size_t i = 0; i < SPLIT_DRAWS; i++)
        squares_j2 += deviations->joules[i] * deviations->joules[i];
    return DEVIATIONS_IN_ERROR * sqrt(squares_j2 / SPLIT_DRAWS);
}

double split_window_error_j(const struct curve *curve, struct window window) {
    const struct pieces *pieces = curve->split.pieces;
    if (!pieces)
        return 0;
    size_t index = pieces_seek(pieces, window.from_ns);
    struct window piece = piece_window(pieces, index);
    if (piece.from_ns == window.from_ns && piece.to_ns == window.to_ns)
        return DEVIATIONS_IN_ERROR * sqrtf(curve->split.squares_j2[index]);
    return 2 * curve_watts(curve, window) * seconds_of(curve_resolution_ns(curve));
}
