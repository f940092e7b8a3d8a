// Each pair of successive readings votes on every candidate rhythm. A pair that changed needs a
// step between its readings, one that did not must have none, and a counter that gained twice its
// usual amount has probably taken two.
#include "analysis/energy/step_grid.h"

#include <math.h>
#include <stdlib.h>

#include "base/stats.h"
#include "base/units.h"

enum { ROWS_A_RHYTHM = 256, OFFSETS = 64, FINE_STEPS = 16, MOST_COARSE_STEPS = 2000 };

// A timer that jitters contradicts even the best rhythm now and then.
static const double CONTRADICTION = 4, ODD_GAIN = 1, TURN = 6.283185307179586;

// By how much the cadence's own figure for the step can be off.
static const double ROUGH_SPREAD = 0.3;

struct pair {
    double from_ns, length_ns; // from the middle of the stretch
    bool has_changed;
    double gain_ratio; // to what a poll usually gains nearby; NaN where that says nothing
};

struct stretch {
    struct pair pairs[ROWS_A_RHYTHM];
    size_t count;
    double poll_ns, reach_ns;
};

static double gain_at(const struct series *series, size_t row) {
    return row > 0 && row < series->count ? series_at(series, row) - series_at(series, row - 1)
                                          : NAN;
}

// Only in a steady load, where the gains on both sides agree.
static double gain_ratio(const struct series *series, size_t row) {
    double before = gain_at(series, row - 1), after = gain_at(series, row + 1);
    bool is_steady = before > 0 && fabs(after - before) < 0.2 * before;
    if (series->channel->kind != CHANNEL_COUNTER || !is_steady)
        return NAN;
    return 2 * gain_at(series, row) / (before + after);
}

static double cost_of(const struct pair *pair, double steps, double usual_steps) {
    if (pair->has_changed != (steps > 0))
        return CONTRADICTION;
    return steps > 0 && fabs(pair->gain_ratio * usual_steps - steps) > 0.4 ? ODD_GAIN : 0;
}

// The cost of each offset of the steps from the stretch's middle. Returns the lowest.
static double count_votes(const struct stretch *stretch, double step_ns, double costs[OFFSETS]) {
    double changes[2 * OFFSETS + 1] = {0}, everywhere = 0, rate = 1 / step_ns;
    double usual_steps = fmax(1, rint(stretch->poll_ns * rate));
    for (const struct pair *pair = stretch->pairs; pair < stretch->pairs + stretch->count; pair++) {
        // The pair holds one step more if the offset lies on an arc that starts at its first
        // reading. The turns are made positive, so that a cast rounds them down.
        double turns = pair->from_ns * rate + 1e6, steps = pair->length_ns * rate;
        double start = turns - (double)(int64_t)turns, whole = (double)(int64_t)steps;
        double fewer = cost_of(pair, whole, usual_steps);
        double extra = cost_of(pair, whole + 1, usual_steps) - fewer;
        everywhere += fewer;
        changes[(int)(start * OFFSETS + 0.5)] += extra;                   // NOLINT: positive
        changes[(int)((start + steps - whole) * OFFSETS + 0.5)] -= extra; // NOLINT: positive
    }

    double sum = 0, lowest = INFINITY;
    for (size_t i = 0; i < OFFSETS; i++)
        costs[i] = everywhere + (sum += changes[i]);
    for (size_t i = 0; i < OFFSETS; i++) {
        costs[i] += sum += changes[OFFSETS + i];
        if (costs[i] < lowest)
            lowest = costs[i];
    }
    return lowest;
}

// Successive candidates part by a twelfth of a step at the ends of the stretch.
static double stride_of(const struct stretch *stretch, double step_ns) {
    return step_ns * step_ns / (12 * fmax(stretch->reach_ns, step_ns));
}

// Of the candidates that tie, the one that fits the most offsets, and then the nearest the guess.
static double search_step_ns(const struct stretch *stretch, double guess_ns, double spread) {
    double stride_ns =
        fmax(stride_of(stretch, guess_ns), 2 * spread * guess_ns / MOST_COARSE_STEPS);
    double best_ns = guess_ns, best_cost = INFINITY, costs[OFFSETS];
    int reach = (int)(spread * guess_ns / stride_ns) + 1;
    for (int i = -reach; i <= reach; i++) {
        double step_ns = guess_ns + i * fmin(stride_ns, guess_ns / 4), ties = 0;
        double lowest = count_votes(stretch, step_ns, costs);
        for (size_t j = 0; j < OFFSETS; j++)
            ties += costs[j] == lowest;
        double cost = lowest - (ties - (double)abs(i) / reach) / (OFFSETS + 1);
        if (cost < best_cost) {
            best_cost = cost;
            best_ns = step_ns;
        }
    }
    return best_ns;
}

// The mean of the rhythms around the best one, each weighed by its votes.
static struct rhythm weighted_rhythm(const struct stretch *stretch, double best_ns,
                                     int64_t middle_ns) {
    double costs[2 * FINE_STEPS + 1][OFFSETS], lowest = INFINITY;
    double stride_ns = fmin(stride_of(stretch, best_ns) / 4, best_ns / (4 * FINE_STEPS));
    for (int i = 0; i <= 2 * FINE_STEPS; i++)
        lowest =
            fmin(lowest, count_votes(stretch, best_ns + (i - FINE_STEPS) * stride_ns, costs[i]));

    double weights = 0, strides = 0, squared_strides = 0, cosines = 0, sines = 0;
    for (int offset = 0; offset < OFFSETS; offset++) {
        double column = 0, angle = TURN * (offset + 0.5) / OFFSETS;
        for (int i = 0; i <= 2 * FINE_STEPS; i++) {
            double weight = exp(lowest - costs[i][offset]);
            column += weight;
            strides += weight * (i - FINE_STEPS);
            squared_strides += weight * (i - FINE_STEPS) * (i - FINE_STEPS);
        }

        weights += column;
        cosines += column * cos(angle);
        sines += column * sin(angle);
    }

    double mean = strides / weights, step_ns = rint(best_ns + mean * stride_ns);
    double uncertainty_turns = sqrt(2 * fmax(0, 1 - hypot(cosines, sines) / weights)) / TURN;
    return (struct rhythm){middle_ns + llrint(atan2(sines, cosines) / TURN * step_ns), step_ns,
                           uncertainty_turns * step_ns,
                           sqrt(fmax(0, squared_strides / weights - mean * mean)) * stride_ns};
}

static struct rhythm find_rhythm(const struct step_grid *grid, size_t index) {
    const struct series *series = grid->series;
    size_t end = (index + 1) * ROWS_A_RHYTHM;
    if (end > series->count)
        end = series->count;
    size_t first = end > ROWS_A_RHYTHM ? end - ROWS_A_RHYTHM : 0;
    int64_t reach_ns = (series->t_ns[end - 1] - series->t_ns[first]) / 2;
    int64_t middle_ns = series->t_ns[first] + reach_ns;

    struct stretch stretch = {.poll_ns = (double)grid->cadence.poll_ns,
                              .reach_ns = (double)reach_ns};
    for (size_t row = first + 1; row < end; row++) {
        struct pair pair = {(double)(series->t_ns[row - 1] - middle_ns),
                            (double)(series->t_ns[row] - series->t_ns[row - 1]),
                            gain_at(series, row) != 0, gain_ratio(series, row)};
        if (!isnan(gain_at(series, row)) && fabs(pair.from_ns) < 1e5 * stretch.poll_ns)
            stretch.pairs[stretch.count++] = pair;
    }

    double best_ns = grid->latest_step_ns > 0
                         ? search_step_ns(&stretch, grid->latest_step_ns, 0.02)
                         : search_step_ns(&stretch, (double)grid->cadence.step_ns, ROUGH_SPREAD);
    return weighted_rhythm(&stretch, best_ns, middle_ns);
}

void step_grid_open(struct step_grid *grid, const struct series *series, struct cadence cadence) {
    *grid = (struct step_grid){series, cadence};
    bool shows_steps = series->channel->kind == CHANNEL_COUNTER ||
                       (series->channel->kind == CHANNEL_GAUGE && cadence.is_noisy);
    if (shows_steps && 3 * cadence.step_ns >= cadence.poll_ns && cadence.step_ns >= MS &&
        cadence.step_ns <= 12 * cadence.poll_ns)
        grid->rhythms = alloc_zeroed(series->count / ROWS_A_RHYTHM + 1, sizeof *grid->rhythms);
}

struct step_time step_grid_time(struct step_grid *grid, size_t row, int64_t bracket_ns) {
    struct rhythm *rhythm = &grid->rhythms[row / ROWS_A_RHYTHM];
    if (rhythm->step_ns == 0) {
        *rhythm = find_rhythm(grid, row / ROWS_A_RHYTHM);
        double guess_ns = (double)grid->cadence.step_ns; // where votes tie, it must not drift off
        grid->latest_step_ns = fmax(guess_ns * (1 - ROUGH_SPREAD),
                                    fmin(guess_ns * (1 + ROUGH_SPREAD), rhythm->step_ns));
    }

    if (rhythm->anchor_uncertainty_ns > rhythm->step_ns / 5) // the votes favour no offset
        return (struct step_time){grid->series->t_ns[row] -
                                      min_ns(bracket_ns, grid->cadence.step_ns) / 2,
                                  bracket_ns / 5};

    double middle_ns = (double)(grid->series->t_ns[row] - rhythm->anchor_ns) -
                       fmin((double)bracket_ns, rhythm->step_ns) / 2;
    double steps = rint(middle_ns / rhythm->step_ns),
           shift_ns = steps * rhythm->step_uncertainty_ns;

    // What all the rhythms share is part of the sensor's delay, so only their differences count.
    if (grid->series->count > ROWS_A_RHYTHM)
        shift_ns =
            (row / ROWS_A_RHYTHM % 2 ? 1 : -1) * hypot(shift_ns, rhythm->anchor_uncertainty_ns);
    return (struct step_time){rhythm->anchor_ns + llrint(steps * rhythm->step_ns),
                              llrint(shift_ns)};
}

void step_grid_close(struct step_grid *grid) {
    free(grid->rhythms);
}
