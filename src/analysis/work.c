// Reads the signs of work from an accelerator's load and power.
#include "analysis/work.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/readings.h"
#include "base/stats.h"
#include "base/units.h"

// An Apple GPU that only draws the desktop stays below this.
static const double IDLE_GPU_W = 0.25;
// A driver's load covers up to the last second.
static const int64_t LOAD_LAG_NS = SECOND;

// The channel whose name has the rail's device between `before` and `after`.
static struct series series_of(const struct summary *summary, const char *before,
                               const struct rail *rail, const char *after) {
    char *name =
        string_format("%s%.*s%s", before, (int)strcspn(rail->name, "-"), rail->name, after);
    struct series series = recording_series(summary->recording, name);
    free(name);
    return series;
}

static struct series load_of(const struct summary *summary, const struct rail *rail) {
    return series_of(summary, "", rail, ".load_pct");
}

// The windows are in order, and may overlap. A long run is sampled, with an odd stride.
static double quantile_in(const struct series *series, const struct windows *windows,
                          double quantile) {
    enum { ENOUGH_READINGS = 20000 };
    double rows = windows_length_s(windows) / seconds_of(max_ns(series->period_ns, 10 * MS));
    size_t stride = ((size_t)rows / ENOUGH_READINGS) | 1;

    struct numbers readings = {0};
    for (size_t i = 0, row = 0; i < windows->count; i++) {
        size_t first = series_seek(series, windows->items[i].from_ns);
        size_t end = series_seek(series, windows->items[i].to_ns);
        if (row < first)
            row = first;
        for (; row < end; row += stride)
            if (!isnan(series_at(series, row)))
                ARRAY_PUSH(&readings, series_at(series, row));
    }

    double value = numbers_quantile(&readings, quantile);
    free(readings.items);
    return value;
}

// Both are NaN without a reading.
static struct extremes extremes_in(const struct series *series, struct window window) {
    struct extremes extremes = {INFINITY, -INFINITY};
    samples_widen(&series->samples, series_seek(series, window.from_ns),
                  series_seek(series, window.to_ns), &extremes);
    return extremes.low <= extremes.high ? extremes : (struct extremes){NAN, NAN};
}

// It starts at the first reading, because a curve starts earlier by holding that value.
static struct window baseline_of(const struct summary *summary, const struct series *series) {
    size_t first = 0;
    while (first < series->count && isnan(series_at(series, first)))
        first++;
    int64_t start_ns = summary->window.from_ns;

    // An imported log has no baseline: its rows before the start only wait for the other devices.
    const json_t *run = summary->recording->run;
    if (json_object_get(run, "imports") &&
        json_number_at(json_object_get(run, "settings"), "idle_s") == 0)
        return (struct window){start_ns, start_ns};
    return (struct window){first < series->count ? series->t_ns[first] : start_ns, start_ns};
}

// A short baseline may show only the load that is left from the run before.
static double background_pct(const struct summary *summary, const struct series *load) {
    struct window baseline = baseline_of(summary, load);
    return baseline.to_ns - baseline.from_ns > LOAD_LAG_NS * 3 / 2 ? extremes_in(load, baseline).low
                                                                   : NAN;
}

static double least_busy_pct(const struct summary *summary, const struct series *load) {
    return WORK_BUSY_PCT + fmin(WORK_MOST_BACKGROUND_PCT, fmax(0, background_pct(summary, load)));
}

static struct windows token_windows(const struct summary *summary, int64_t extra_ns) {
    struct windows windows = {0};
    for (size_t i = 0; i < summary->timeline.spans.count; i++) {
        const struct span *span = &summary->timeline.spans.items[i];
        if (span->is_placed && !isnan(span->tokens))
            ARRAY_PUSH(&windows,
                       (struct window){span->window.from_ns, span->window.to_ns + extra_ns});
    }
    return windows;
}

static struct window lagged_run(const struct summary *summary) {
    return (struct window){summary->window.from_ns, summary->window.to_ns + LOAD_LAG_NS};
}

// The upper quartile of the load while tokens were made.
static double working_load_pct(const struct summary *summary, const struct series *load) {
    struct windows windows = token_windows(summary, LOAD_LAG_NS);
    struct window whole = lagged_run(summary);
    double load_pct = quantile_in(load, &windows, 0.75);
    free(windows.items);
    // Without phases, most of the run may have gone into loading the model.
    return isnan(load_pct) ? quantile_in(load, &(struct windows){&whole, 1, 1}, 0.9) : load_pct;
}

static double working_watts(const struct summary *summary, const struct rail *rail) {
    struct windows windows = token_windows(summary, 0);
    double watts = rail_energy_j(rail, windows.items, windows.count) / windows_length_s(&windows);
    free(windows.items);
    return isnan(watts) ? curve_watts(&rail->curve, summary->window) : watts;
}

bool work_shows_in_load(const struct summary *summary, const struct series *load) {
    return working_load_pct(summary, load) >= least_busy_pct(summary, load);
}

static double idle_watts(const struct summary *summary, const struct rail *rail) {
    struct window idle = baseline_of(summary, &rail->series);
    return idle.to_ns - idle.from_ns > 200 * MS ? curve_watts(&rail->curve, idle) : NAN;
}

// The rise must be large both as a share of the idle power and in watts.
static bool has_risen(double watts, double idle_w) {
    return watts > 1.3 * idle_w + 2;
}

bool work_was_done_by(const struct summary *summary, const struct rail *accelerator) {
    if (accelerator->use != USE_ASSUMED)
        return accelerator->use == USE_WORKED;
    struct series load = load_of(summary, accelerator);
    if (!isnan(working_load_pct(summary, &load)))
        return work_shows_in_load(summary, &load);

    // Without a baseline, only a power of almost nothing shows that it was idle.
    double watts = working_watts(summary, accelerator), idle_w = idle_watts(summary, accelerator);
    return isnan(idle_w) ? !(watts < IDLE_GPU_W) : has_risen(watts, idle_w);
}

double work_cpus(const struct summary *summary) {
    struct windows windows = token_windows(summary, 0);
    if (windows.count == 0)
        ARRAY_PUSH(&windows, summary->window);
    double cpus =
        readings_gain(summary, CHANNEL_PROCESS_CPU, &windows) / windows_length_s(&windows);
    free(windows.items);
    return cpus;
}

static double peak_of(const struct summary *summary, const struct series *series) {
    return extremes_in(series, lagged_run(summary)).high;
}

// The lowest reading before the start, since the run before may still have been leaving.
static double lowest_before(const struct summary *summary, const struct series *series) {
    return extremes_in(series, (struct window){0, summary->window.from_ns + 1}).low;
}

static double growth_of(const struct summary *summary, const struct series *series) {
    return peak_of(summary, series) - lowest_before(summary, series);
}

// A card may work hard in only one phase of many.
static bool has_burst(const struct summary *summary, const struct series *load) {
    double least_pct = WORK_MOST_BACKGROUND_PCT + fmax(0, background_pct(summary, load));
    int64_t busy_ns = 0;
    for (size_t row = series_seek(load, summary->window.from_ns + LOAD_LAG_NS);
         row + 1 < load->count && load->t_ns[row] < summary->window.to_ns + LOAD_LAG_NS; row++)
        if (series_at(load, row) >= least_pct)
            busy_ns += load->t_ns[row + 1] - load->t_ns[row];
    return busy_ns >= SECOND;
}

struct gpu_signs work_signs_of(const struct summary *summary, const struct rail *card) {
    struct series load = load_of(summary, card);
    struct series memory = series_of(summary, "", card, ".memory_used_bytes");
    struct series processes = series_of(summary, "", card, ".processes");
    struct series ours = series_of(summary, "process.", card, "_processes");
    struct series our_load = series_of(summary, "process.", card, "_share_pct");
    double watts = working_watts(summary, card), idle_w = idle_watts(summary, card);
    bool is_near_limit = card->limit_w > 0 && watts > card->limit_w / 2;

    // At its lowest clock a card can seem busy with next to nothing.
    double others_pct = background_pct(summary, &load);
    if (others_pct >= WORK_BUSY_PCT && watts > 3 * idle_w && work_shows_in_load(summary, &load))
        others_pct = 0;

    return (struct gpu_signs){
        .background_pct = others_pct,
        .earlier_pct = isnan(others_pct) ? lowest_before(summary, &load) : others_pct,
        .load_pct = working_load_pct(summary, &load),
        .peak_load_pct = peak_of(summary, &load),
        .has_load_risen = work_shows_in_load(summary, &load) || has_burst(summary, &load),
        .is_brief = summary->window.to_ns - summary->window.from_ns < LOAD_LAG_NS,

        .has_power_risen = has_risen(watts, idle_w),
        .has_power_stayed = card->state == RAIL_SOUND && watts < 1.1 * idle_w + 1 && !is_near_limit,
        .new_bytes = growth_of(summary, &memory),
        // In a container, a driver may list no process at all.
        .new_processes = peak_of(summary, &processes) > 0 ? growth_of(summary, &processes) : NAN,
        .our_processes = peak_of(summary, &ours),
        .our_load_pct = peak_of(summary, &our_load)};
}

bool work_paused_in(const struct summary *summary, const struct rail *accelerator,
                    const struct windows *windows) {
    struct windows settled = {0};
    for (size_t i = 0; i < windows->count; i++) {
        struct window stretch = windows->items[i];
        while (i + 1 < windows->count && windows->items[i + 1].from_ns - stretch.to_ns < 100 * MS)
            stretch.to_ns = windows->items[++i].to_ns;
        if (stretch.to_ns - stretch.from_ns >= 2 * LOAD_LAG_NS)
            ARRAY_PUSH(&settled, (struct window){stretch.from_ns + LOAD_LAG_NS, stretch.to_ns});
    }

    struct series load = load_of(summary, accelerator);
    // One card of many may never be very busy.
    double least_pct = least_busy_pct(summary, &load);
    if (accelerator->use == USE_WORKED)
        least_pct =
            fmin(least_pct, fmax(0, background_pct(summary, &load)) + peak_of(summary, &load) / 4);

    bool has_paused = quantile_in(&load, &settled, 0.75) < least_pct;
    free(settled.items);
    return has_paused;
}

double work_of_others_pct(const struct summary *summary, const struct rail *accelerator) {
    struct series load = load_of(summary, accelerator);
    return background_pct(summary, &load);
}
