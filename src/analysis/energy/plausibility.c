#include "analysis/energy/plausibility.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/stats.h"
#include "base/units.h"
#include "devices/names.h"

// A device passes its limit for moments, and for longer if the limit was set below what its lowest
// clock needs. Beyond these factors it does not.
static const double LASTING_FACTOR = 1.5, MOMENTARY_FACTOR = 3, LEEWAY_W = 5;
static const int64_t LASTING_NS = 500 * MS;

double plausibility_limit_w(const struct recording *recording, const struct channel *channel) {
    char *name = string_format("%s.power_limit_w", channel->rail);
    struct series limits = recording_series(recording, name);
    free(name);

    double limit_w = channel->limit_w;
    for (size_t i = 0; i < limits.count; i++)
        limit_w = fmax(limit_w, series_at(&limits, i));
    if (limit_w == 0 && string_equal(channel->rail, "gpu0")) // PenguinBurner's profile sets one
        limit_w = json_number_at(json_object_get(recording->snapshots, "profile"), "power_limit_w");
    return fmax(0, limit_w);
}

bool plausibility_is_excess(double watts, double limit_w) {
    return limit_w > 0 && watts > LASTING_FACTOR * limit_w + LEEWAY_W;
}

static size_t next_reading(const struct series *series, size_t row) {
    while (row < series->count && isnan(series_at(series, row)))
        row++;
    return row;
}

// Drops the rows from `first` up to `end`.
static void drop(const struct series *series, size_t first, size_t end, double *kept,
                 struct excess *excess) {
    for (size_t row = first; row < end; row++) {
        if (isnan(kept[row]))
            continue;
        if (excess->readings++ == 0)
            excess->first_ns = series->t_ns[row];
        kept[row] = NAN;
    }
}

// A faulty gauge may also flicker between true and false readings, so frequent ones go as well.
static void drop_from_gauge(const struct series *series, double limit_w, double *kept,
                            struct excess *excess) {
    size_t high_count = 0;
    for (size_t row = 0; row < series->count; row++)
        high_count += plausibility_is_excess(series_at(series, row), limit_w);
    bool is_frequent = high_count > series->count / 10;

    for (size_t first = 0, end; first < series->count; first = end + 1) {
        double highest_w = 0;
        for (end = first;
             end < series->count && plausibility_is_excess(series_at(series, end), limit_w); end++)
            highest_w = fmax(highest_w, series_at(series, end));
        if (end > first && (is_frequent || highest_w > MOMENTARY_FACTOR * limit_w + LEEWAY_W ||
                            series->t_ns[end - 1] - series->t_ns[first] >= LASTING_NS)) {
            drop(series, first, end, kept, excess);
            excess->highest_w = fmax(excess->highest_w, highest_w);
        }
    }
}

// The first row after `row` at which the counter has moved and `least_ns` have passed, or `count`.
static size_t next_step(const struct series *series, size_t row, int64_t least_ns) {
    size_t previous = row, next;
    while ((next = next_reading(series, previous + 1)) < series->count &&
           (series_at(series, next) == series_at(series, previous) ||
            series->t_ns[next] - series->t_ns[row] < least_ns))
        previous = next;
    return next;
}

// The step at `from` came at some time since the reading before it, so this is a lower bound. It is
// below 0 across a wrap or a reset.
static double least_watts(const struct series *series, size_t from, size_t to) {
    size_t before = from - 1;
    while (isnan(series_at(series, before)))
        before--;
    double joules = (series_at(series, to) - series_at(series, from)) *
                    channel_joules_per_unit(series->channel);
    return joules / seconds_of(max_ns(1, series->t_ns[to] - series->t_ns[before]));
}

// A counter keeps its sum through missing readings. So it starts afresh after those that were
// dropped, as after a reset, and what it claimed meanwhile is lost.
static void restart_after_drops(const struct series *series, double *kept) {
    double largest = 0, offset = 0;
    for (size_t row = 0; row < series->count; row++)
        largest = fmax(largest, fabs(series_at(series, row)));

    bool was_dropped = false;
    for (size_t row = 0; row < series->count; row++) {
        if (isnan(series_at(series, row)))
            continue;
        if (was_dropped && !isnan(kept[row]))
            offset += 2 * largest + series->channel->range + 1;
        was_dropped = isnan(kept[row]);
        kept[row] -= offset;
    }
}

// It is judged from step to step, in stretches that last. A fault begins and ends somewhere in the
// stretches beside those that show it, so they go too.
static void drop_from_counter(const struct series *series, double limit_w, double *kept,
                              struct excess *excess) {
    size_t first = next_reading(series, 0), keep_until = 0;
    size_t from = first < series->count ? next_step(series, first, 0) : first;
    for (size_t to; from < series->count; from = to) {
        to = next_step(series, from, LASTING_NS);
        double watts = to < series->count ? least_watts(series, from, to) : 0;
        if (plausibility_is_excess(watts, limit_w)) {
            drop(series, keep_until, next_step(series, to, LASTING_NS), kept, excess);
            excess->highest_w = fmax(excess->highest_w, watts);
        }
        keep_until = from + 1;
    }

    if (excess->readings)
        restart_after_drops(series, kept);
}

struct excess plausibility_drop_excess(const struct series *series, double limit_w, double *kept) {
    struct excess excess = {0};
    size_t readings = 0;
    for (size_t row = 0; row < series->count; row++) {
        kept[row] = series_at(series, row);
        if (!isnan(kept[row]))
            readings++;
    }

    if (series->channel->kind == CHANNEL_COUNTER)
        drop_from_counter(series, limit_w, kept, &excess);
    else
        drop_from_gauge(series, limit_w, kept, &excess);
    excess.share = readings ? (double)excess.readings / (double)readings : 0;
    return excess;
}

// How many CPUs a counter of CPU time shows to have been busy, or NaN.
static double busy_cpus(const struct recording *recording, const char *channel,
                        struct window window) {
    struct series cpu_s = recording_series(recording, channel);
    size_t first = next_reading(&cpu_s, series_seek(&cpu_s, window.from_ns));
    size_t end = series_seek(&cpu_s, window.to_ns + 1);
    if (end < first + 2)
        return NAN;
    return (series_at(&cpu_s, end - 1) - series_at(&cpu_s, first)) /
           seconds_of(max_ns(1, cpu_s.t_ns[end - 1] - cpu_s.t_ns[first]));
}

// AMD's driver says that a built-in GPU's sensor covers the whole processor. On desktop chips it
// covers a sliver, or is in another unit.
static const char *apu_shortfall(const struct recording *recording, const struct curve *curve) {
    struct window extent = curve_extent(curve);
    struct window idle = {extent.from_ns, recording->start_ns};
    struct window run = {recording->start_ns, min_ns(recording->exit_ns, extent.to_ns)};
    double own_cpus = busy_cpus(recording, CHANNEL_PROCESS_CPU, run);
    if (curve_mean_watts(curve) < 1 || curve_watts(curve, run) < 0.25 * own_cpus)
        return "is too little for a whole processor";

    double added_cpus = busy_cpus(recording, CHANNEL_SYSTEM_CPU, run) -
                        busy_cpus(recording, CHANNEL_SYSTEM_CPU, idle);
    bool should_rise = own_cpus >= 0.8 && added_cpus >= 0.8 && run.to_ns - run.from_ns >= SECOND;
    if (should_rise && fabs(curve_watts(curve, run) - curve_watts(curve, idle)) < 0.25)
        return "did not rise when the CPU got busy, so it does not cover the whole processor";
    return NULL;
}

const char *plausibility_shortfall(const struct recording *recording, const struct channel *channel,
                                   const struct curve *curve) {
    if (channel->may_rest || curve->knots.count < 2 || !(curve_mean_watts(curve) > 0))
        return NULL;
    if (channel->component == COMPONENT_CPU && string_starts(channel->rail, "amdgpu"))
        return apu_shortfall(recording, curve);

    // The most frugal of these idle at several times as much.
    bool is_package = string_starts(channel->rail, "package-") && channel->kind == CHANNEL_COUNTER;
    bool is_large = is_package || channel_is_of_card(channel) ||
                    string_among(channel->rail, (const char *const[]){"psys", "battery", NULL});
    return is_large && curve_mean_watts(curve) < 0.1 ? "is too little for a running device" : NULL;
}
