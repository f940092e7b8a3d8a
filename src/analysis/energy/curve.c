#include "analysis/energy/curve.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"

void curve_free(struct curve *curve) {
    free(curve->knots.items);
    free(curve->holes.items);
    free(curve->split.until_j);
    free(curve->split.squares_j2);
    free(curve->split.deviations_j);
}

struct window curve_extent(const struct curve *curve) {
    if (curve->knots.count < 2)
        return (struct window){0};
    return (struct window){curve->knots.items[0].t_ns, ARRAY_LAST(&curve->knots)->t_ns};
}

// The knot that starts the segment holding `t_ns`, or the nearest segment's. Knots are spread about
// evenly, so the search widens from where that would put it, which spares the cache.
static const struct knot *segment_at(const struct curve *curve, int64_t t_ns) {
    const struct knot *knots = curve->knots.items;
    size_t last = curve->knots.count - 1;
    double share = (double)(t_ns - knots[0].t_ns) / (double)(knots[last].t_ns - knots[0].t_ns);
    size_t low = share > 0 ? (size_t)(fmin(share, 1) * (double)(last - 1)) : 0;
    size_t high = low + (last > 0);

    for (size_t stride = 1; low > 0 && knots[low].t_ns > t_ns; stride *= 4)
        low -= stride < low ? stride : low;
    for (size_t stride = 1; high < last && knots[high].t_ns <= t_ns; stride *= 4)
        high += stride < last - high ? stride : last - high;

    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (knots[middle].t_ns <= t_ns)
            low = middle;
        else
            high = middle;
    }
    return &knots[low];
}

static double watts_of(const struct knot *segment) {
    return (segment[1].joules - segment[0].joules) / seconds_of(segment[1].t_ns - segment[0].t_ns);
}

static double plain_joules_at(const struct curve *curve, int64_t t_ns) {
    const struct knot *segment = segment_at(curve, t_ns);
    return segment->joules + watts_of(segment) * seconds_of(t_ns - segment->t_ns);
}

// At an edge it is the split's. In between, it keeps the shape of the plain curve.
static double joules_at(const struct curve *curve, int64_t t_ns) {
    const struct split *split = &curve->split;
    if (!split->pieces)
        return plain_joules_at(curve, t_ns);

    size_t index = pieces_seek(split->pieces, t_ns);
    struct window piece = piece_window(split->pieces, index);
    if (index == 0)
        return plain_joules_at(curve, t_ns) - plain_joules_at(curve, piece.to_ns);

    double start_j = split->until_j[index - 1];
    if (t_ns == piece.from_ns)
        return start_j;

    double plain_start_j = plain_joules_at(curve, piece.from_ns);
    double plain_j = plain_joules_at(curve, t_ns) - plain_start_j;
    if (index + 1 == split->pieces->count)
        return start_j + plain_j;
    double whole_j = plain_joules_at(curve, piece.to_ns) - plain_start_j;
    return start_j + (whole_j > 0 ? plain_j / whole_j : 0) * (split->until_j[index] - start_j);
}

double curve_energy_j(const struct curve *curve, struct window window) {
    struct window extent = curve_extent(curve);
    if (curve->knots.count < 2 || window.from_ns < extent.from_ns || window.to_ns > extent.to_ns)
        return NAN;
    return joules_at(curve, window.to_ns) - joules_at(curve, window.from_ns);
}

double curve_watts(const struct curve *curve, struct window window) {
    return curve_energy_j(curve, window) / seconds_of(window.to_ns - window.from_ns);
}

double curve_mean_watts(const struct curve *curve) {
    return curve_watts(curve, curve_extent(curve));
}

int64_t window_overlap_ns(struct window a, struct window b) {
    return max_ns(0, min_ns(a.to_ns, b.to_ns) - max_ns(a.from_ns, b.from_ns));
}

// The first hole that ends after `t_ns`.
static size_t seek_hole(const struct curve *curve, int64_t t_ns) {
    size_t low = 0, high = curve->holes.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (curve->holes.items[middle].window.to_ns <= t_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t curve_hole_ns(const struct curve *curve, enum hole_kind kind, struct window window) {
    int64_t sum_ns = 0;
    for (size_t i = seek_hole(curve, window.from_ns);
         i < curve->holes.count && curve->holes.items[i].window.from_ns < window.to_ns; i++)
        if (curve->holes.items[i].kind == kind)
            sum_ns += window_overlap_ns(curve->holes.items[i].window, window);
    return sum_ns;
}

int64_t curve_resolution_ns(const struct curve *curve) {
    struct cadence cadence = curve->cadence;
    int64_t uncertainty_ns =
        curve->is_gauge ? cadence.poll_ns : min_ns(cadence.step_ns, cadence.poll_ns);
    return max_ns(cadence.step_ns, curve->window_ns) + uncertainty_ns;
}

// The highest power of the segments that touch the window, and of one more on each side.
static double highest_watts_near(const struct curve *curve, struct window window) {
    const struct knot *first = segment_at(curve, window.from_ns),
                      *last = segment_at(curve, window.to_ns);
    first -= first > curve->knots.items;
    last += last + 1 < ARRAY_LAST(&curve->knots);
    double highest_w = 0;
    for (const struct knot *segment = first; segment <= last; segment++)
        highest_w = fmax(highest_w, watts_of(segment));
    return highest_w;
}

double curve_hole_error_j(const struct curve *curve, struct window window) {
    double error_j = 0;
    for (size_t i = seek_hole(curve, window.from_ns);
         i < curve->holes.count && curve->holes.items[i].window.from_ns < window.to_ns; i++) {
        const struct hole *hole = &curve->holes.items[i];
        if (hole->kind != HOLE_UNREAD)
            error_j += highest_watts_near(curve, hole->window) *
                       seconds_of(window_overlap_ns(hole->window, window));
    }
    return error_j;
}

// The curve keeps its extent, by holding its last or first power for the length of the lag.
void curve_take_out_lag(struct curve *curve) {
    if (curve->lag_ns == 0)
        return;
    bool is_late = curve->lag_ns > 0;
    struct knot end = is_late ? *ARRAY_LAST(&curve->knots) : curve->knots.items[0];
    end.joules = plain_joules_at(curve, end.t_ns + curve->lag_ns);

    for (size_t i = 0; i < curve->knots.count; i++)
        curve->knots.items[i].t_ns -= curve->lag_ns;
    for (size_t i = 0; i < curve->holes.count; i++) {
        curve->holes.items[i].window.from_ns -= curve->lag_ns;
        curve->holes.items[i].window.to_ns -= curve->lag_ns;
    }

    ARRAY_PUSH(&curve->knots, end);
    if (!is_late) {
        memmove(curve->knots.items + 1, curve->knots.items, (curve->knots.count - 1) * sizeof end);
        curve->knots.items[0] = end;
    }
}
