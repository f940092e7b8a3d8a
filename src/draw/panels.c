// Chooses the readings that are drawn over time, and sorts them into charts.
#include "draw/panels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/stats.h"
#include "draw/plot.h"

enum { MOST_PANELS_A_QUANTITY = 2, MOST_SIBLINGS = 4 };

static const struct panel KINDS[QUANTITY_COUNT] = {
    {"Speed", "tokens/s", 1, QUANTITY_SPEED, true},
    {"Power", "W", 1, QUANTITY_POWER, true},
    {"Clock", "MHz", 1, QUANTITY_CLOCK, true},
    {"Voltage", "mV", 1, QUANTITY_VOLTAGE},
    {"Temperature", "°C", 1, QUANTITY_TEMPERATURE},
    {"Fan", "rpm", 1, QUANTITY_FAN, true},
    {"Utilisation", "%", 1, QUANTITY_LOAD, true},
    {"Memory", "MiB", MIB, QUANTITY_MEMORY, true},
    {"Memory traffic", "GB/s", 1e9, QUANTITY_TRAFFIC, true},
    {"Disk reads", "MiB/s", MIB, QUANTITY_READS, true},
};

// In the order of drawing. The first rule whose ending fits decides. Without a name, the channel's
// own is shortened.
static const struct rule {
    const char *ending;
    enum quantity quantity;
    bool may_be_zero; // otherwise a line that never leaves zero is not drawn
    const char *name;
} RULES[] = {
    {".memory_clock_mhz", QUANTITY_COUNT}, // it would flatten the others
    {".max_clock_mhz", QUANTITY_COUNT},
    {".min_clock_mhz", QUANTITY_COUNT},
    {"_mhz", QUANTITY_CLOCK},
    {"_mv", QUANTITY_VOLTAGE},
    {"_c", QUANTITY_TEMPERATURE},
    {"_rpm", QUANTITY_FAN},
    {"system.load_pct", QUANTITY_LOAD, true, "all CPUs"},
    {".load_pct", QUANTITY_LOAD, true},
    {CHANNEL_PROCESS_RSS, QUANTITY_MEMORY, false, "command"},
    {CHANNEL_PROCESS_ANON, QUANTITY_MEMORY, false, "of it anonymous"},
    {CHANNEL_MODEL_RESIDENT, QUANTITY_MEMORY, true, "model in page cache"},
    {CHANNEL_PROCESS_GPU_MEMORY, QUANTITY_MEMORY, false, "command on GPU"},
    {CHANNEL_PROCESS_DRM_MEMORY, QUANTITY_MEMORY, false, "command on GPU"},
    {".memory_used_bytes", QUANTITY_MEMORY},
    {".gtt_used_bytes", QUANTITY_MEMORY},
    {"system.swap_used_bytes", QUANTITY_MEMORY, false, "swap"},
    {CHANNEL_DRAM_READS, QUANTITY_TRAFFIC, false, "reads"},
    {CHANNEL_DRAM_WRITES, QUANTITY_TRAFFIC, false, "writes"},
};

static const struct rule *rule_for(const struct channel *channel) {
    for (size_t i = 0; channel->kind != CHANNEL_COUNTER && i < COUNT_OF(RULES); i++)
        if (string_ends(channel->name, RULES[i].ending))
            return &RULES[i];
    return NULL;
}

// "gpu0.clock_mhz" is "gpu0", and "k10temp.tctl_c" is "k10temp tctl".
static char *short_name(const char *channel) {
    static const char *const implied[] = {"clock",  "voltage", "temperature", "load",
                                          "memory", "used",    NULL};
    size_t device_length = strcspn(channel, ".");
    struct strings words = {0};
    struct text name = {0};

    strings_add_split(&words, channel + device_length, "._");
    text_add_bytes(&name, channel, device_length);
    for (size_t i = 0; i + 1 < words.count; i++)
        if (!string_among(words.items[i], implied))
            text_add_item(&name, " ", words.items[i]);

    strings_free(&words);
    return name.data;
}

// A log that does not say how often it was read is judged by its first rows.
static int64_t gap_of(const struct series *series) {
    struct numbers steps_ns = {0};
    for (size_t row = 1; row < series->count && row < 1000; row++)
        ARRAY_PUSH(&steps_ns, (double)(series->t_ns[row] - series->t_ns[row - 1]));
    double usual_ns = fmax((double)series->period_ns, numbers_quantile(&steps_ns, 0.75));
    free(steps_ns.items);
    return (int64_t)fmin(3.5 * usual_ns + 50 * MS, (double)LONGEST_NS);
}

static struct trace trace_of(char *name, const struct series *series) {
    return (struct trace){name, *series, gap_of(series)};
}

static double *own_values(struct trace *trace) {
    if (!trace->own_values)
        trace->own_values = series_detach(&trace->series);
    return trace->own_values;
}

static void free_trace(struct trace *trace) {
    free(trace->name);
    free(trace->own_t_ns);
    free(trace->own_values);
}

// Takes over the trace.
static void add_trace(struct panels *panels, enum quantity quantity, struct trace trace,
                      bool may_be_zero) {
    const struct series *series = &trace.series;
    size_t end = series_seek(series, panels->view.to_ns + 1), same = 0;
    struct extremes extremes = {INFINITY, -INFINITY};
    samples_widen(&series->samples, series_seek(series, panels->view.from_ns), end, &extremes);
    trace.low = extremes.low;
    trace.high = extremes.high;

    for (size_t i = 0; i < panels->count; i++)
        same += panels->items[i].quantity == quantity;
    bool is_blank = !isfinite(trace.high - trace.low) || (!may_be_zero && trace.high <= 0);
    bool has_room = same && ARRAY_LAST(panels)->traces.count < COLOUR_COUNT;
    if (is_blank || (!has_room && same == MOST_PANELS_A_QUANTITY)) {
        panels->left_out += !is_blank;
        free_trace(&trace);
        return;
    }

    if (!has_room)
        ARRAY_PUSH(panels, KINDS[quantity]);
    struct panel *panel = ARRAY_LAST(panels);
    ARRAY_PUSH(&panel->traces, trace);
    if (panel->scale == MIB && trace.high > 2 * GIB) {
        panel->scale = GIB;
        panel->unit = quantity == QUANTITY_READS ? "GiB/s" : "GiB";
    }
}

// Readings that the analysis left out, and gaps that it bridged, are not drawn.
static void blank_holes(const struct curve *curve, struct trace *trace) {
    int64_t lag_ns = trace->is_mean ? 0 : curve->lag_ns;
    for (size_t i = 0; i < curve->holes.count; i++) {
        struct window hole = curve->holes.items[i].window;
        size_t end = series_seek(&trace->series, hole.to_ns + lag_ns + 1);
        for (size_t row = series_seek(&trace->series, hole.from_ns + lag_ns + 1); row < end; row++)
            own_values(trace)[row] = NAN;
    }
}

static void add_rail(const struct summary *summary, const struct rail *rail,
                     struct panels *panels) {
    bool is_counter = rail->series.channel->kind == CHANNEL_COUNTER;
    char *derived = string_format("%s.mean_power_w", rail->name);
    struct series watts = is_counter ? recording_series(&summary->derived, derived) : rail->series;
    free(derived);
    if (rail->state != RAIL_SOUND || watts.count == 0)
        return;

    struct trace trace =
        trace_of(string_format("%s%s", rail->name, rail->in_scope ? "" : " (not summed)"), &watts);
    trace.rail = rail;
    trace.is_mean = is_counter;
    if (is_counter)
        trace.gap_ns = LONGEST_NS;

    trace.first_from_ns = curve_extent(&rail->curve).from_ns;
    blank_holes(&rail->curve, &trace);
    add_trace(panels, QUANTITY_POWER, trace, true);
}

static bool differ_only_in_digits(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, "0123456789");
        b += strspn(b, "0123456789");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

// Many cores' clocks or temperatures become one line, their highest. False for all but the first.
static bool fold_siblings(struct trace *trace) {
    const struct table *table = trace->series.table;
    const struct channel *own = trace->series.channel, *last = own;
    size_t count = 0, earlier = 0;
    for (size_t i = 0; i < table->channels.count; i++) {
        const struct channel *other = &table->channels.items[i];
        if (!differ_only_in_digits(other->name, own->name))
            continue;
        count++;
        earlier += other < own;
        last = other;
        if (count > MOST_SIBLINGS && earlier)
            return false;
    }

    if (count <= MOST_SIBLINGS)
        return true;

    double *values = own_values(trace);
    for (size_t i = 0; i < table->channels.count; i++)
        if (differ_only_in_digits(table->channels.items[i].name, own->name))
            for (size_t row = 0; row < table->rows; row++)
                values[row] = fmax(values[row], samples_at(&table->columns[i], row));

    char *first_name = trace->name, *last_name = short_name(last->name);
    trace->name = string_format("highest of %s to %s", first_name, last_name);
    free(first_name);
    free(last_name);
    return true;
}

// The processors' channels are added first, so that they always find room.
static void add_gauges(const struct summary *summary, const struct rule *rule, bool of_processors,
                       struct panels *panels) {
    struct series series;
    for (size_t i = 0; recording_series_at(summary->recording, i, &series); i++) {
        if (rule_for(series.channel) != rule ||
            of_processors != (series.channel->component != COMPONENT_NONE))
            continue;

        struct trace trace = trace_of(
            rule->name ? string_copy(rule->name) : short_name(series.channel->name), &series);

        // A mapped model is most of the command's memory, so a thin line would be hidden.
        trace.is_guide = string_equal(rule->ending, CHANNEL_MODEL_RESIDENT);
        if (fold_siblings(&trace))
            add_trace(panels, rule->quantity, trace, rule->may_be_zero);
        else
            free_trace(&trace);
    }
}

// The readings at phase edges are too close together for a rate, so some are passed over.
static void add_reads(const struct summary *summary, struct panels *panels) {
    struct series bytes = recording_series(summary->recording, CHANNEL_PROCESS_READ);
    struct trace trace = {string_copy("command"),
                          bytes,
                          LONGEST_NS,
                          true,
                          summary->window.from_ns,
                          .own_t_ns = alloc_zeroed(bytes.count, sizeof(int64_t)),
                          .own_values = alloc_zeroed(bytes.count, sizeof(double))};
    int64_t from_ns = trace.first_from_ns, gap_ns = gap_of(&bytes);
    double from_bytes = 0;
    size_t count = 0;

    for (size_t row = 0; row < bytes.count; row++) {
        int64_t length_ns = bytes.t_ns[row] - from_ns;
        if (isnan(series_at(&bytes, row)) || length_ns <= bytes.period_ns / 2)
            continue;
        double rate = fmax(0, series_at(&bytes, row) - from_bytes) / seconds_of(length_ns);
        trace.own_t_ns[count] = from_ns + length_ns / 2;
        trace.own_values[count++] = length_ns > gap_ns ? NAN : rate;
        from_ns = bytes.t_ns[row];
        from_bytes = series_at(&bytes, row);
    }

    trace.series =
        (struct series){bytes.channel, trace.own_t_ns, {.rest = trace.own_values}, count};
    add_trace(panels, QUANTITY_READS, trace, false);
}

static struct window view_of(const struct summary *summary) {
    struct window command = summary->window, view = command;
    int64_t margin_ns = (command.to_ns - command.from_ns) / 12;
    for (size_t i = 0; i < summary->rails.count; i++) {
        const struct series *series = &summary->rails.items[i].series;
        if (series->count == 0)
            continue;
        view.from_ns = min_ns(view.from_ns, max_ns(series->t_ns[0], command.from_ns - margin_ns));
        view.to_ns =
            max_ns(view.to_ns, min_ns(series->t_ns[series->count - 1], command.to_ns + margin_ns));
    }

    view.to_ns = max_ns(view.to_ns, view.from_ns + US);
    return view;
}

static void add_speed(const struct summary *summary, struct panels *panels) {
    add_trace(panels, QUANTITY_SPEED, speed_of_answers(summary), true);
    add_trace(panels, QUANTITY_SPEED, speed_levels(&summary->soak->sustained), true);
    if (panels->count)
        ARRAY_LAST(panels)->unit = summary->soak->sustained.unit;
}

void panels_make(const struct summary *summary, struct panels *panels) {
    *panels = (struct panels){.view = view_of(summary)};
    if (summary->soak)
        add_speed(summary, panels);

    for (int in_scope = 1; in_scope >= 0; in_scope--)
        for (size_t i = 0; i < summary->rails.count; i++)
            if (summary->rails.items[i].in_scope == in_scope)
                add_rail(summary, &summary->rails.items[i], panels);

    for (const struct rule *rule = RULES; rule < RULES + COUNT_OF(RULES); rule++) {
        if (rule->quantity == QUANTITY_COUNT)
            continue;
        add_gauges(summary, rule, true, panels);
        add_gauges(summary, rule, false, panels);
    }
    add_reads(summary, panels);
}

void panels_free(struct panels *panels) {
    for (size_t i = 0; i < panels->count; i++) {
        for (size_t j = 0; j < panels->items[i].traces.count; j++)
            free_trace(&panels->items[i].traces.items[j]);
        free(panels->items[i].traces.items);
    }
    free(panels->items);
}
