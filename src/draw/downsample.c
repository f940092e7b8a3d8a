// Brings a trace down to what a chart can show, in one pass, keeping its peaks and its gaps.
#include <math.h>

#include "draw/strips.h"

// A level stretch needs only its two ends.
static void add_point(struct points *points, struct point point) {
    struct point *last = points->count ? ARRAY_LAST(points) : NULL;
    bool is_level = last && !point.follows_gap && last->value == point.value;
    if (is_level && (!last->follows_gap ? last[-1].value == point.value : last->t_ns == point.t_ns))
        last->t_ns = point.t_ns;
    else
        ARRAY_PUSH(points, point);
}

// Whether the line breaks between two rows that both have a reading.
static bool is_gap(const struct trace *trace, size_t before, size_t row, int64_t shortest_ns) {
    int64_t apart_ns = trace->series.t_ns[row] - trace->series.t_ns[before];
    return (row > before + 1 || apart_ns > trace->gap_ns) && apart_ns >= shortest_ns;
}

static size_t count_gaps(const struct trace *trace, size_t first, size_t end) {
    size_t gaps = 0;
    for (size_t row = first, before = end; row < end; row++) {
        if (isnan(series_at(&trace->series, row)))
            continue;
        gaps += before != end && is_gap(trace, before, row, 0);
        before = row;
    }
    return gaps;
}

static void keep_steps(const struct trace *trace, struct window view, size_t end,
                       struct points *points) {
    const struct series *series = &trace->series;
    int64_t from_ns = trace->first_from_ns;
    for (size_t row = 0; row < end; row++) {
        int64_t to_ns = 2 * series->t_ns[row] - from_ns;
        double value = series_at(series, row);
        if (!isnan(value) && series->t_ns[row] >= view.from_ns) {
            bool follows_gap = points->count == 0 || isnan(series_at(series, row - 1));
            add_point(points, (struct point){max_ns(from_ns, view.from_ns), value, follows_gap});
            add_point(points, (struct point){min_ns(to_ns, view.to_ns), value});
        }
        from_ns = to_ns;
    }
}

struct slice {
    int64_t to_ns;
    struct point low, high;
};

static void close_slice(const struct slice *slice, struct points *points) {
    bool rises = slice->low.t_ns <= slice->high.t_ns;
    add_point(points, rises ? slice->low : slice->high);
    if (slice->low.value != slice->high.value)
        add_point(points, rises ? slice->high : slice->low);
}

// Adds the rows from `first` to `last`, which have no gap between them. Both ends are kept.
static void add_stretch(const struct series *series, size_t first, size_t last, int64_t origin_ns,
                        int64_t slice_ns, struct points *points) {
    add_point(points, (struct point){series->t_ns[first], series_at(series, first), true});

    struct slice slice = {0};
    for (size_t row = first; row <= last; row++) {
        struct point point = {series->t_ns[row], series_at(series, row)};
        if (isnan(point.value))
            continue;

        if (row > first && point.t_ns >= slice.to_ns)
            close_slice(&slice, points);
        if (row == first || point.t_ns >= slice.to_ns)
            slice = (struct slice){point.t_ns + slice_ns - (point.t_ns - origin_ns) % slice_ns,
                                   point, point};
        else if (point.value < slice.low.value)
            slice.low = point;
        else if (point.value > slice.high.value)
            slice.high = point;
    }

    close_slice(&slice, points);
    if (ARRAY_LAST(points)->t_ns < series->t_ns[last])
        add_point(points, (struct point){series->t_ns[last], series_at(series, last)});
}

bool downsample_trace(const struct trace *trace, struct window view, size_t slices,
                      struct points *points) {
    const struct series *series = &trace->series;
    size_t first = series_seek(series, view.from_ns), end = series_seek(series, view.to_ns + 1);
    bool is_thinned = end - first > slices;
    if (trace->is_mean && !is_thinned) {
        keep_steps(trace, view, end, points);
        return false;
    }

    // A sensor that fails all the time has too many gaps; then only those that would show are kept.
    int64_t slice_ns = is_thinned ? (view.to_ns - view.from_ns) / (int64_t)slices + 1 : 1;
    int64_t shortest_gap_ns =
        is_thinned && count_gaps(trace, first, end) > slices / 8 ? 2 * slice_ns : 0;

    for (size_t row = first; row < end;) {
        size_t start = row++, last = start;
        if (isnan(series_at(series, start)))
            continue;

        for (; row < end && !is_gap(trace, last, row, shortest_gap_ns); row++)
            if (!isnan(series_at(series, row)))
                last = row;
        add_stretch(series, start, last, view.from_ns, slice_ns, points);
    }
    return is_thinned;
}
