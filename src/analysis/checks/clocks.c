// Whether the clocks stayed as they were set.
#include <math.h>
#include <stdlib.h>

#include "analysis/checks/checks.h"
#include "base/units.h"

static const char *profile_of(const json_t *status) {
    const char *id = json_text_at(json_object_get(status, "active_job"), "profile_id");
    return id ? id : "none";
}

// A point's frequency drifts with temperature, so only its offset tells a change.
static void compare_curves(struct summary *summary, const json_t *before, const json_t *after) {
    size_t index, changed = 0;
    double largest_khz = 0;
    json_t *point;
    json_array_foreach (json_object_get(before, "points"), index, point) {
        const json_t *later = json_array_get(json_object_get(after, "points"), index);
        double change_khz = json_number_at(later, "current_offset_khz") -
                            json_number_at(point, "current_offset_khz");
        changed += fabs(change_khz) > 0;
        if (fabs(change_khz) > fabs(largest_khz))
            largest_khz = change_khz;
    }

    if (changed)
        warn(&summary->warnings, WARNING_CLOCKS_CHANGED, "raw/curve-after.json",
             "The offsets of %zu points of the V/F curve changed during the run, by up to %+.0f "
             "MHz. Something retuned the GPU; run it again with the curve left alone.",
             changed, largest_khz / 1e3);
}

struct departure {
    size_t readings;
    int64_t first_ns;
    double worst_mhz;
};

// An idle core's or GPU's measured clock may rest below a lock, so only the busy ones count.
static double clock_at(const struct series *series, size_t row, double locked_mhz) {
    const struct table *table = series->table;
    double mhz = series_at(series, row);
    for (size_t i = 0; i < table->channels.count; i++) {
        const char *name = table->channels.items[i].name;
        if (string_ends(name, ".load_pct") && samples_at(&table->columns[i], row) < 50 &&
            !(mhz > locked_mhz))
            return NAN;
        bool is_peer =
            string_starts(series->channel->name, "cpu") && string_ends(name, ".clock_mhz");
        if (is_peer && samples_at(&table->columns[i], row) <= 1.05 * locked_mhz)
            mhz = fmax(mhz, samples_at(&table->columns[i], row));
    }
    return mhz;
}

static struct departure find_departure(const struct summary *summary, const struct series *series,
                                       double locked_mhz, bool may_boost) {
    bool is_measured = string_ends(series->channel->name, ".clock_mhz");
    bool is_limit = !is_measured && !string_ends(series->channel->name, ".requested_clock_mhz");
    struct departure departure = {.worst_mhz = locked_mhz};
    for (size_t row = series_seek(series, summary->window.from_ns);
         row < series->count && series->t_ns[row] <= summary->window.to_ns; row++) {
        double mhz = is_measured ? clock_at(series, row, locked_mhz) : series_at(series, row);
        // Boost may run a CPU above its lock; that shows in the clock's own figures.
        double off = is_limit || !may_boost ? fabs(mhz / locked_mhz - 1) : 1 - mhz / locked_mhz;
        if (!(off > (is_measured ? 0.03 : 0.005)))
            continue;

        if (departure.readings++ == 0)
            departure.first_ns = series->t_ns[row];
        if (fabs(mhz - locked_mhz) > fabs(departure.worst_mhz - locked_mhz))
            departure.worst_mhz = mhz;
    }

    if (is_measured && departure.readings < 2)
        departure.readings = 0;
    return departure;
}

static void check_channel(struct summary *summary, const char *device, const char *channel,
                          double locked_mhz, bool is_nvidia) {
    struct series series = recording_series(summary->recording, channel);
    if (series.count == 0)
        return;

    struct departure departure = find_departure(summary, &series, locked_mhz, !is_nvidia);
    if (departure.readings == 0)
        return;

    warn(&summary->warnings, WARNING_CLOCKS_CHANGED, device,
         "It was locked at %.0f MHz, but %s went to %.0f MHz (%+.0f%%), first at %s into "
         "the run and for about %s. %s",
         locked_mhz, channel, departure.worst_mhz, 100 * (departure.worst_mhz / locked_mhz - 1),
         show_seconds(seconds_of(departure.first_ns - summary->window.from_ns)).text,
         show_seconds((double)departure.readings * seconds_of(series.period_ns)).text,
         departure.worst_mhz > locked_mhz
             ? "Another program or a driver reload lifted the lock: stop any tuning daemon."
             : "Heat, a power limit or a power daemon overrode the lock: lock it lower, or "
               "stop the daemon.");
}

static void check_held(struct summary *summary, const char *device, double locked_mhz,
                       bool is_nvidia) {
    static const char *const quantities[] = {"max_clock_mhz", "min_clock_mhz",
                                             "requested_clock_mhz", "clock_mhz"};
    for (size_t i = 0; i < COUNT_OF(quantities); i++) {
        char *channel = string_format("%s.%s", device, quantities[i]);
        check_channel(summary, device, channel, locked_mhz, is_nvidia);
        free(channel);
    }

    // A Raspberry Pi's firmware lowers the clock without telling the kernel.
    if (string_equal(device, "cpu0"))
        check_channel(summary, device, "arm.clock_mhz", locked_mhz, is_nvidia);
}

static void check_lock(struct summary *summary) {
    const json_t *settings =
        json_object_get(json_object_get(summary->recording->run, "clocks"), "settings");
    size_t index;
    json_t *setting;

    json_array_foreach (settings, index, setting)
        if (json_text_at(setting, "device") && json_number_at(setting, "locked_mhz") > 0)
            check_held(summary, json_text_at(setting, "device"),
                       json_number_at(setting, "locked_mhz"),
                       string_equal(json_text_at(setting, "role"), "gpu"));

    json_array_foreach (settings, index, setting) {
        const char *device = json_text_at(setting, "device"), *path = json_text_at(setting, "path");
        const char *applied = json_text_at(setting, "applied"),
                   *final = json_text_at(setting, "final");
        if (device && path && applied && final && !string_equal(applied, final))
            warn(&summary->warnings, WARNING_CLOCKS_CHANGED, device,
                 "Its %s was set to %s, but was %s at the end of the run. Heat or a power daemon "
                 "(TLP, tuned, power-profiles-daemon) changed it.",
                 path_basename(path), applied, final);

        if (path && json_text_at(setting, "failure"))
            warn(&summary->warnings, WARNING_NOT_RESTORED, path, "%s",
                 json_text_at(setting, "failure"));
    }
}

void check_clocks(struct summary *summary) {
    check_lock(summary);
    const json_t *snapshots = summary->recording->snapshots;
    const json_t *before = json_object_get(snapshots, "status-before"),
                 *after = json_object_get(snapshots, "status-after");
    if (before && after && !string_equal(profile_of(before), profile_of(after)))
        warn(&summary->warnings, WARNING_CLOCKS_CHANGED, "raw/status-after.json",
             "PenguinBurner's profile changed during the run, from %s to %s. Run it again with one "
             "profile.",
             profile_of(before), profile_of(after));

    compare_curves(summary, json_object_get(snapshots, "curve-before"),
                   json_object_get(snapshots, "curve-after"));
}
