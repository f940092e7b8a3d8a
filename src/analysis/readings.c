// Gains, peaks and ranges of the channels other than energy.
#include "analysis/readings.h"

#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "os/parallel.h"

// The reading that an edge sets off comes this soon after it.
static const int64_t EDGE_READ_NS = 5 * MS;

double windows_length_s(const struct windows *windows) {
    int64_t sum_ns = 0;
    for (size_t i = 0; i < windows->count; i++)
        sum_ns += windows->items[i].to_ns - windows->items[i].from_ns;
    return seconds_of(sum_ns);
}

// A bench's server works on after the measured time, so its last readings are not those of the end.
static bool is_at_exit(const struct summary *summary, int64_t t_ns) {
    const struct recording *recording = summary->recording;
    return recording->has_exited && t_ns >= recording->exit_ns && !recording_is_bench(recording);
}

// How far from a moment a reading may lie and still stand for it.
static int64_t reach_ns(const struct series *series) {
    return max_ns(series->period_ns, SECOND);
}

static double counter_at(const struct summary *summary, const struct series *series, int64_t t_ns) {
    int64_t start_ns = summary->window.from_ns;
    if (t_ns <= start_ns)
        return 0;

    size_t after = series_seek(series, t_ns), before = after;
    if (is_at_exit(summary, t_ns) && after < series->count)
        return series_at(series, series->count - 1);

    while (after < series->count && isnan(series_at(series, after)))
        after++;
    while (before > 0 && isnan(series_at(series, before - 1)))
        before--;

    int64_t from_ns = before ? series->t_ns[before - 1] : start_ns;
    double from = before ? series_at(series, before - 1) : 0;
    if (after == series->count)
        return before && t_ns - from_ns <= reach_ns(series) ? from : NAN;

    int64_t to_ns = series->t_ns[after];
    if (is_at_exit(summary, to_ns))
        to_ns = max_ns(t_ns, summary->recording->exit_ns);
    return from +
           (series_at(series, after) - from) * (double)(t_ns - from_ns) / (double)(to_ns - from_ns);
}

double readings_gain(const struct summary *summary, const char *channel,
                     const struct windows *windows) {
    struct series series = recording_series(summary->recording, channel);
    double gain = series.count && windows->count ? 0 : NAN;
    for (size_t i = 0; series.count && i < windows->count; i++)
        gain += counter_at(summary, &series, windows->items[i].to_ns) -
                counter_at(summary, &series, windows->items[i].from_ns);
    return gain;
}

double readings_rise(const struct series *series, const struct windows *windows) {
    double rise = 0;
    for (size_t i = 0; i < windows->count; i++) {
        struct window window = windows->items[i];
        size_t row = series_seek(series, window.from_ns);
        for (row += row == 0; row < series->count && series->t_ns[row - 1] < window.to_ns; row++) {
            struct window step = {series->t_ns[row - 1], series->t_ns[row]};
            double share =
                (double)window_overlap_ns(step, window) / (double)(step.to_ns - step.from_ns);
            rise += fmax(0, share * (series_at(series, row) - series_at(series, row - 1)));
        }
    }
    return rise;
}

static double peak_within(const struct series *series, const struct windows *windows,
                          int64_t before_ns, int64_t after_ns) {
    struct extremes extremes = {INFINITY, -INFINITY};
    for (size_t i = 0; i < windows->count; i++) {
        struct window window = windows->items[i];
        size_t end = series_seek(series, window.to_ns + 1);
        end += end < series->count && series->t_ns[end] <= window.to_ns + after_ns;
        samples_widen(&series->samples, series_seek(series, window.from_ns - before_ns), end,
                      &extremes);
    }
    return extremes.low <= extremes.high ? extremes.high : NAN;
}

double readings_peak(const struct summary *summary, const char *channel,
                     const struct windows *windows) {
    struct series series = recording_series(summary->recording, channel);
    return peak_within(&series, windows, 0, EDGE_READ_NS);
}

// Between the readings on either side. NaN outside them all, except just after the last.
static double gauge_at(const struct series *series, int64_t t_ns) {
    size_t row = series_seek(series, t_ns);
    if (row == 0)
        return NAN;
    int64_t since_ns = t_ns - series->t_ns[row - 1];
    double before = series_at(series, row - 1);
    if (row == series->count)
        return since_ns <= 2 * series->period_ns ? before : NAN;

    double share = (double)since_ns / (double)(series->t_ns[row] - series->t_ns[row - 1]);
    return before + share * (series_at(series, row) - before);
}

// What has gone into such a filter is what has come out, and its time constant times its rise.
static double unfiltered_sum(const struct series *series, struct window window) {
    double first = gauge_at(series, window.from_ns), last = gauge_at(series, window.to_ns);
    double sum = seconds_of(series->channel->window_ns) * (last - first), value = first;
    int64_t t_ns = window.from_ns;
    for (size_t row = series_seek(series, t_ns);
         row < series->count && series->t_ns[row] < window.to_ns; row++) {
        sum += (value + series_at(series, row)) / 2 * seconds_of(series->t_ns[row] - t_ns);
        value = series_at(series, row);
        t_ns = series->t_ns[row];
    }
    return sum + (value + last) / 2 * seconds_of(window.to_ns - t_ns);
}

double readings_unfiltered_mean(const struct summary *summary, const char *channel,
                                const struct windows *windows) {
    enum { LEAST_READINGS = 10 }; // in each window, on average
    struct series series = recording_series(summary->recording, channel);
    double length_s = windows_length_s(windows), sum = 0;
    if (series.count == 0 ||
        length_s <= LEAST_READINGS * seconds_of(series.period_ns) * (double)windows->count)
        return NAN;

    for (size_t i = 0; i < windows->count; i++)
        sum += unfiltered_sum(&series, windows->items[i]);
    return sum < 0 ? 0 : sum / length_s;
}

double readings_at_start(const struct summary *summary, const char *channel) {
    struct series series = recording_series(summary->recording, channel);
    size_t after = series_seek(&series, summary->window.from_ns);
    return after > 0 ? series_at(&series, after - 1) : NAN;
}

double readings_at_end(const struct summary *summary, const char *channel,
                       const struct windows *windows) {
    struct series series = recording_series(summary->recording, channel);
    if (series.count == 0 || windows->count == 0)
        return NAN;
    int64_t end_ns = ARRAY_LAST(windows)->to_ns;
    size_t row = series_seek(&series, end_ns);
    if (is_at_exit(summary, end_ns) && row < series.count) // however long the last reading took
        return series_at(&series, series.count - 1);

    // Take the nearer reading, unless the later one was set off by the edge itself.
    if (row == series.count || (row > 0 && series.t_ns[row] - end_ns >
                                               max_ns(EDGE_READ_NS, end_ns - series.t_ns[row - 1])))
        row--;

    int64_t farthest_ns = max_ns(reach_ns(&series), (end_ns - ARRAY_LAST(windows)->from_ns) / 2);
    return llabs(series.t_ns[row] - end_ns) <= farthest_ns ? series_at(&series, row) : NAN;
}

double readings_peak_temperature_c(const struct summary *summary, const struct windows *windows) {
    double processor_c = NAN, any_c = NAN;
    struct series series;
    for (size_t i = 0; recording_series_at(summary->recording, i, &series); i++) {
        if (!string_equal(channel_unit(series.channel), "C"))
            continue;
        // Heat changes slowly, so a phase between two readings takes those.
        double peak_c = peak_within(&series, windows, 0, 0);
        if (isnan(peak_c))
            peak_c = peak_within(&series, windows, reach_ns(&series), reach_ns(&series));
        double *hottest_c = series.channel->component == COMPONENT_NONE ? &any_c : &processor_c;
        *hottest_c = fmax(*hottest_c, peak_c);
    }
    return isnan(processor_c) ? any_c : processor_c;
}

struct range readings_range(const struct series *series, const struct windows *windows) {
    struct numbers values = {0};
    for (size_t i = 0; series->count && i < windows->count; i++) {
        bool shares_edge = i > 0 && windows->items[i].from_ns == windows->items[i - 1].to_ns;
        size_t first = series_seek(series, windows->items[i].from_ns + shares_edge);
        size_t end = series_seek(series, windows->items[i].to_ns + 1);
        if (end <= first)
            continue;
        ARRAY_RESERVE(&values, values.count + end - first);
        samples_copy(&series->samples, first, end - first, values.items + values.count);
        values.count += end - first;
    }

    struct range range = numbers_range(&values);
    free(values.items);
    return range;
}

struct range_job {
    const struct rails *rails;
    const struct windows *windows;
    struct channel_ranges ranges;
};

static void find_range(void *context, size_t index) {
    const struct range_job *job = context;
    struct channel_range *item = &job->ranges.items[index];
    item->range = readings_range(&item->series, job->windows);

    double *values[] = {&item->range.min, &item->range.median, &item->range.max};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        *values[i] = rails_believe(job->rails, item->series.channel, *values[i]);
}

struct channel_ranges readings_ranges(const struct summary *summary,
                                      const struct windows *windows) {
    const struct recording *recordings[] = {&summary->derived, summary->recording};
    struct range_job job = {&summary->rails, windows};
    struct series series;
    for (size_t r = 0; r < COUNT_OF(recordings); r++)
        for (size_t i = 0; recording_series_at(recordings[r], i, &series); i++)
            if (series.channel->kind != CHANNEL_COUNTER)
                ARRAY_PUSH(&job.ranges, (struct channel_range){series});

    double run_s = seconds_of(summary->window.to_ns - summary->window.from_ns);
    double share = fmin(1, windows_length_s(windows) / run_s);
    size_t readings = (size_t)(share * (double)recording_readings(summary->recording));
    parallel_for(job.ranges.count, readings, find_range, &job);
    return job.ranges;
}

struct series readings_of_source(const struct summary *summary, const char *source,
                                 const char *ending) {
    struct series series;
    for (size_t i = 0; recording_series_at(summary->recording, i, &series); i++)
        if (string_equal(series.table->name, source) && string_ends(series.channel->name, ending))
            return series;
    return (struct series){0};
}
