// One temperature, one clock and one fan for a soak's tables, out of all that the machine has.
#include <string.h>

#include "analysis/requests/steps.h"

// Well above what a desktop asks of its GPU.
static const double WORKING_PCT = 30;

struct gauge_range gauge_range(const struct series *series, struct window window) {
    struct gauge_range range = {NAN, NAN, NAN};
    size_t row = series_seek(series, window.from_ns), count = 0;
    if (row > 0 && (row == series->count || series->t_ns[row] > window.to_ns) &&
        window.from_ns - series->t_ns[row - 1] <= max_ns(series->period_ns, SECOND))
        row--;

    double sum = 0;
    for (; row < series->count && series->t_ns[row] <= window.to_ns; row++) {
        if (isnan(series_at(series, row)))
            continue;
        range.min = fmin(range.min, series_at(series, row));
        range.max = fmax(range.max, series_at(series, row));
        sum += series_at(series, row);
        range.mean = sum / (double)++count;
    }
    return range;
}

double gauges_clock_mhz(const struct soak_gauges *gauges, struct window window) {
    double mhz = NAN;
    for (size_t i = 0; i < gauges->clocks.count; i++)
        mhz = fmax(mhz, gauge_range(&gauges->clocks.items[i], window).mean);
    return mhz;
}

static enum component find_busy_device(const struct recording *recording, struct window work) {
    enum component device = COMPONENT_CPU;
    double highest_pct = WORKING_PCT;

    struct series load;
    for (size_t i = 0; recording_series_at(recording, i, &load); i++) {
        enum component component = load.channel->component;
        if ((component != COMPONENT_GPU && component != COMPONENT_NPU) ||
            !string_ends(load.channel->name, "load_pct"))
            continue;
        double pct = gauge_range(&load, work).mean;
        if (pct >= highest_pct) {
            device = component;
            highest_pct = pct;
        }
    }
    return device;
}

// The device's own sensors come first, then any processor's, then the rest.
static int rank_thermometer(const struct channel *channel, enum component device) {
    if (!string_equal(channel_unit(channel), "C"))
        return 0;
    return 1 + (channel->component != COMPONENT_NONE) + (channel->component == device);
}

static int rank_fan(const struct channel *channel, enum component device) {
    bool is_state = string_ends(channel->name, ".cooling_state") && strstr(channel->name, "fan");
    bool is_speed =
        string_equal(channel_unit(channel), "rpm") || string_ends(channel->name, ".fan_pct");
    if (!is_speed)
        return is_state;
    if (channel->component == device)
        return 3;
    return channel->component == COMPONENT_NONE ? 2 : 0;
}

// Of the best rank, the one with the highest reading.
static struct series choose(const struct recording *recording, struct window work,
                            enum component device,
                            int (*rank_of)(const struct channel *, enum component)) {
    struct series best = {0}, series;
    int best_rank = 1;
    double best_peak = -INFINITY;
    for (size_t i = 0; recording_series_at(recording, i, &series); i++) {
        int rank = rank_of(series.channel, device);
        double peak = rank >= best_rank ? gauge_range(&series, work).max : NAN;
        if (peak > best_peak || (rank > best_rank && !isnan(peak))) {
            best = series;
            best_rank = rank;
            best_peak = peak;
        }
    }
    return best;
}

static void add_clocks(const struct recording *recording, const char *quantity,
                       struct soak_gauges *gauges) {
    struct series series;
    for (size_t i = 0; recording_series_at(recording, i, &series); i++)
        if (series.channel->component == gauges->component &&
            string_ends(series.channel->name, quantity) && series_has_reading(&series))
            ARRAY_PUSH(&gauges->clocks, series);
}

// Small cores keep their clock while the big ones that do the work are throttled below it.
static void drop_slower_cores(struct window opening, struct soak_gauges *gauges) {
    const struct window always = {0, LONGEST_NS};
    double opening_mhz = gauges_clock_mhz(gauges, opening), top_mhz = NAN;
    for (size_t i = 0; i < gauges->clocks.count; i++)
        if (gauge_range(&gauges->clocks.items[i], opening).mean == opening_mhz)
            top_mhz = gauge_range(&gauges->clocks.items[i], always).max;

    size_t kept = 0;
    for (size_t i = 0; i < gauges->clocks.count; i++)
        if (!(gauge_range(&gauges->clocks.items[i], always).max < 0.9 * top_mhz))
            gauges->clocks.items[kept++] = gauges->clocks.items[i];
    gauges->clocks.count = kept;
}

void gauges_choose(const struct recording *recording, struct window work,
                   struct soak_gauges *gauges) {
    if (work.to_ns <= work.from_ns)
        work = (struct window){0, LONGEST_NS};

    gauges->component = find_busy_device(recording, work);
    gauges->temperature = choose(recording, work, gauges->component, rank_thermometer);
    gauges->fan = choose(recording, work, gauges->component, rank_fan);
    add_clocks(recording, ".clock_mhz", gauges);
    if (gauges->clocks.count == 0) {
        add_clocks(recording, ".requested_clock_mhz", gauges);
        gauges->clock_is_requested = gauges->clocks.count > 0;
    }

    int64_t first_ns = recording->requests.count ? recording->requests.items[0].sent_ns : 0;
    int64_t opening_ns = min_ns((work.to_ns - first_ns) / 10, 10 * SECOND);
    drop_slower_cores((struct window){first_ns, first_ns + opening_ns}, gauges);
}
