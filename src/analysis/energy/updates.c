#include "analysis/energy/updates.h"

#include <math.h>

#include "base/units.h"

struct selector {
    const struct curve *curve;
    struct step_grid *grid;
    const struct pieces *pieces;
    struct selection selection;
    struct updates *updates;
    struct window extent;
    int64_t reach_ns;                            // of a few updates
    size_t next_edge, next_hole, next_near_hole; // these only move on
};

static bool is_near_edge(struct selector *selector, int64_t t_ns) {
    const struct pieces *pieces = selector->pieces;
    int64_t near_ns = selector->selection.near_ns;
    t_ns -= selector->selection.delay_ns;
    while (selector->next_edge < pieces->count &&
           pieces->items[selector->next_edge].from_ns < t_ns - near_ns)
        selector->next_edge++;
    return selector->next_edge < pieces->count &&
           pieces->items[selector->next_edge].from_ns <= t_ns + near_ns;
}

// Whether something that cannot be believed lies between two moments. `next` only moves on.
static bool has_hole(const struct curve *curve, size_t *next, int64_t from_ns, int64_t to_ns) {
    const struct hole *holes = curve->holes.items;
    while (*next < curve->holes.count &&
           (holes[*next].kind == HOLE_UNREAD || holes[*next].window.to_ns <= from_ns))
        ++*next;
    return *next < curve->holes.count && holes[*next].window.from_ns < to_ns;
}

static bool meets_hole(struct selector *selector, int64_t from_ns, int64_t to_ns) {
    return has_hole(selector->curve, &selector->next_hole, from_ns, to_ns);
}

// The power must also be known where it is to be carried on: beside a hole, and at both ends.
static bool is_telling(struct selector *selector, int64_t t_ns) {
    struct window extent = selector->extent;
    int64_t reach_ns = selector->reach_ns;
    return is_near_edge(selector, t_ns) || t_ns < extent.from_ns + reach_ns ||
           t_ns > extent.to_ns - reach_ns ||
           has_hole(selector->curve, &selector->next_near_hole, t_ns - reach_ns, t_ns + reach_ns);
}

static bool is_too_soon(const struct selector *selector, int64_t t_ns) {
    const struct updates *updates = selector->updates;
    return updates->items && updates->count &&
           t_ns - ARRAY_LAST(updates)->latest_ns < selector->selection.spacing_ns;
}

// The value at `row` is at most a step old, and came after the reading before if it is new.
static struct update time_update(struct selector *selector, size_t row, bool is_new) {
    const struct series *series = selector->grid->series;
    struct cadence cadence = selector->curve->cadence;
    int64_t latest_ns = series->t_ns[row], age_ns = cadence.step_ns;
    if (selector->grid->rhythms) // its own figure for the step is rough
        age_ns += age_ns / 3;
    if (is_new && row > 0)
        age_ns = min_ns(age_ns, latest_ns - series->t_ns[row - 1]);

    struct step_time time = {latest_ns - age_ns / 2};
    if (selector->grid->rhythms)
        time = step_grid_time(selector->grid, row, age_ns);
    else if (selector->curve->is_gauge && !cadence.is_known) // it may well be read on the spot
        time.likely_ns = latest_ns;
    else if (latest_ns % cadence.poll_ns < 2 * MS) // regular polls may all find values equally old
        time.shift_ns = age_ns * 3 / 10;

    return (struct update){latest_ns - age_ns,
                           max_ns(latest_ns - age_ns, min_ns(latest_ns, time.likely_ns)), latest_ns,
                           .shift_ns = time.shift_ns};
}

static double watts_until(const struct curve *curve, size_t knot) {
    if (knot == 0 || knot >= curve->knots.count)
        return 0;
    const struct knot *end = &curve->knots.items[knot];
    return (end->joules - end[-1].joules) /
           seconds_of(max_ns(end->t_ns - end[-1].t_ns, curve->cadence.step_ns));
}

static struct update update_at_knot(struct selector *selector, size_t index) {
    const struct series *series = selector->grid->series;
    const struct knot *knot = &selector->curve->knots.items[index];
    struct update update = {knot->t_ns, knot->t_ns, knot->t_ns};
    if (series->channel->kind == CHANNEL_COUNTER) {
        size_t row = index > 0 ? series_seek(series, knot->t_ns) : 0;
        while (row + 1 < series->count && isnan(series_at(series, row)))
            row++;
        update = time_update(selector, row < series->count ? row : series->count - 1, index > 0);
    }

    update.value = knot->joules;
    update.stake_w =
        fmax(watts_until(selector->curve, index), watts_until(selector->curve, index + 1));
    return update;
}

static void select_knots(struct selector *selector) {
    const struct knot *knots = selector->curve->knots.items;
    size_t last = selector->curve->knots.count - 1;
    bool follows_hole = true, has_skipped = false;
    for (size_t i = 0; i <= last; i++) {
        bool is_before_hole = i == last || meets_hole(selector, knots[i].t_ns, knots[i + 1].t_ns);
        bool is_needed = follows_hole || is_before_hole;
        if (!is_needed && !is_telling(selector, knots[i].t_ns)) {
            has_skipped = true;
        } else if (is_needed || !is_too_soon(selector, knots[i].t_ns)) {
            struct update update = update_at_knot(selector, i);
            update.follows_hole = follows_hole;
            update.is_merged = has_skipped;
            ARRAY_PUSH(selector->updates, update);
            has_skipped = false;
        }
        follows_hole = is_before_hole;
    }
}

// Straight lines between a gauge's readings, while they are far from any edge.
struct merger {
    size_t first_row, last_row;
    double joules, squared_changes_j2;
    bool is_open;
};

static void merge_row(struct merger *merger, const struct series *series, size_t row) {
    if (!merger->is_open) {
        *merger = (struct merger){row, row, .is_open = true};
        return;
    }
    double length_s = seconds_of(series->t_ns[row] - series->t_ns[merger->last_row]);
    double from_w = series_at(series, merger->last_row), to_w = series_at(series, row);
    merger->joules += (from_w + to_w) / 2 * length_s;
    merger->squared_changes_j2 += (to_w - from_w) * (to_w - from_w) * length_s * length_s;
    merger->last_row = row;
}

static void close_merger(struct merger *merger, struct selector *selector) {
    const int64_t *t_ns = selector->grid->series->t_ns;
    struct cadence cadence = selector->curve->cadence;
    int64_t age_ns = cadence.is_known ? cadence.step_ns / 2 : 0;
    int64_t from_ns = t_ns[merger->first_row] - age_ns, to_ns = t_ns[merger->last_row] - age_ns;
    if (merger->is_open && to_ns > from_ns) {
        double length_s = seconds_of(to_ns - from_ns);
        double held = fmax(1, (double)cadence.step_ns / (double)cadence.poll_ns);
        ARRAY_PUSH(selector->updates,
                   (struct update){to_ns, to_ns, to_ns, merger->joules / length_s,
                                   .is_merged = true, .merged_from_ns = from_ns,
                                   .merged_error_w =
                                       held * sqrt(merger->squared_changes_j2 / 6) / length_s});
    }
    merger->is_open = false;
}

static void add_reading(struct selector *selector, size_t row) {
    const struct series *series = selector->grid->series;
    struct updates *updates = selector->updates;
    struct update *previous = updates->count ? ARRAY_LAST(updates) : NULL;
    bool is_new = row > 0 && series_at(series, row) != series_at(series, row - 1);
    bool may_repeat =
        previous && !previous->is_merged && !is_new &&
        series->t_ns[row] - previous->latest_ns < selector->curve->cadence.step_ns * 9 / 10;
    if (may_repeat || is_too_soon(selector, series->t_ns[row]))
        return;

    // A repeat after a whole step may be the same update, read just before the next.
    bool is_changing =
        row + 1 < series->count && series_at(series, row + 1) != series_at(series, row);
    if (!is_new && is_changing && selector->curve->cadence.is_noisy)
        return;

    struct update update = time_update(selector, row, is_new);
    update.value = series_at(series, row);
    if (updates->count > 1) // across it, or a lone outlier could excuse itself
        previous->stake_w = fabs(update.value - previous[-1].value);
    ARRAY_PUSH(updates, update);
}

static void select_readings(struct selector *selector) {
    const struct series *series = selector->grid->series;
    struct merger merger = {0};
    for (size_t row = 0; row < series->count; row++) {
        int64_t t_ns = series->t_ns[row];
        if (isnan(series_at(series, row)) || meets_hole(selector, t_ns, t_ns + 1))
            continue;

        bool is_near = is_telling(selector, t_ns);
        if (!is_near || merger.is_open)
            merge_row(&merger, series, row);
        if (is_near) {
            close_merger(&merger, selector);
            add_reading(selector, row);
        }
    }
    close_merger(&merger, selector);
}

void updates_select(const struct curve *curve, struct step_grid *grid, const struct pieces *pieces,
                    struct selection selection, struct updates *updates) {
    struct selector selector = {
        curve, grid, pieces, selection, updates, curve_extent(curve), .next_edge = 1};
    selector.reach_ns = 3 * max_ns(curve_resolution_ns(curve), curve->cadence.poll_ns);
    updates->count = 0;
    if (curve->is_gauge)
        select_readings(&selector);
    else
        select_knots(&selector);
}
