// Finds what held a clock down, and for how long.
#include "analysis/throttling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/readings.h"
#include "base/units.h"

#define COOL_IT "Improve its cooling, or let it cool down before the run with --cooldown."
#define POWER_IT "Check its power supply and cables."

struct reason {
    const char *bits;
    unsigned mask;
    const char *words;
    enum slowdown_cause cause;
    const char *advice;  // NULL for a normal condition, which is shown but not warned of
    const char *counter; // the quantity that counts its seconds, catching what falls between polls
};

// The causes come before the effects, since the first one seen gives the advice.
static const struct reason REASONS[] = {
    {"nvidia", 0x80, "power brake", CAUSE_POWER_CAP, POWER_IT, "power_brake_s"},
    {"nvidia", 0x40, "hardware thermal slowdown", CAUSE_HEAT, COOL_IT,
     "hardware_thermal_slowdown_s"},
    {"nvidia", 0x20, "thermal slowdown", CAUSE_HEAT, COOL_IT, "thermal_slowdown_s"},
    {"nvidia", 0x8, "hardware slowdown", CAUSE_NONE, "Check its cooling and its power supply."},
    {"nvidia", 0x4, "power cap", CAUSE_POWER_CAP, NULL, "power_cap_s"},
    {"nvidia", 0x200, "board limit"},
    {"nvidia", 0x400, "reliability limit"},
    {"nvidia", 0x2, "clock setting"},
    {"nvidia", 0x10, "sync boost"},
    {"nvidia", 0x100, "display clock"},
    {"raspberrypi", 0x1, "under-voltage", CAUSE_UNDER_VOLTAGE, POWER_IT},
    {"raspberrypi", 0x8, "soft temperature limit", CAUSE_HEAT, COOL_IT},
    {"raspberrypi", 0x2, "ARM clock capped", CAUSE_HEAT, COOL_IT},
    {"raspberrypi", 0x4, "throttling", CAUSE_NONE, "Check its cooling and its power supply."},
    {"macos", 0xC, "critical thermal pressure", CAUSE_HEAT, COOL_IT},
    {"macos", 0x2, "heavy thermal pressure", CAUSE_HEAT, COOL_IT},
    {"macos", 0x1, "moderate thermal pressure", CAUSE_HEAT},
    {NULL, 0, "thermal clock cap", CAUSE_HEAT, COOL_IT}, // by a cooling device of Linux
};

enum { NVIDIA_IDLE = 0x1, PI_HISTORY_SHIFT = 16 };

static unsigned bits_of(double value) {
    return value >= 0 && value <= UINT32_MAX ? (unsigned)value : 0;
}

static bool is_active(const struct reason *reason, double value) {
    if (!reason->bits)
        return value > 0;
    bool is_idle = string_equal(reason->bits, "nvidia") && bits_of(value) & NVIDIA_IDLE;
    return !is_idle && bits_of(value) & reason->mask;
}

// Each reading stands for the time that is nearer to it than to any other.
static struct window time_of(const struct series *series, size_t row) {
    const int64_t *t_ns = &series->t_ns[row];
    return (struct window){row ? (t_ns[-1] + t_ns[0]) / 2 : t_ns[0],
                           row + 1 < series->count ? (t_ns[0] + t_ns[1]) / 2
                                                   : t_ns[0] + series->period_ns};
}

static double active_s(const struct series *series, const struct reason *reason,
                       const struct windows *windows) {
    int64_t sum_ns = 0;
    for (size_t i = 0; i < windows->count; i++) {
        struct window window = windows->items[i];
        size_t first = series_seek(series, window.from_ns),
               last = series_seek(series, window.to_ns);
        for (size_t row = first ? first - 1 : 0; row <= last && row < series->count; row++)
            if (is_active(reason, series_at(series, row)))
                sum_ns += window_overlap_ns(time_of(series, row), window);
    }
    return seconds_of(sum_ns);
}

static bool is_same_device(const char *channel, const char *other) {
    return strncmp(channel, other, strcspn(other, ".") + 1) == 0;
}

static bool is_counter_of(const struct channel *channel, const struct reason *reason) {
    const char *quantity = strchr(channel->name, '.');
    return quantity && string_equal(quantity + 1, reason->counter);
}

// A fan is a cooling device too, but belongs to no processor.
static bool is_state_of(const struct channel *channel, const struct reason *reason) {
    if (reason->bits)
        return string_equal(channel->bits, reason->bits);
    return string_equal(strchr(channel->name, '.'), ".cooling_state") &&
           channel->component != COMPONENT_NONE;
}

// A mask and a counter tell of the same time, so the longer one counts.
static void add(struct figures *figures, const struct series *series, const struct reason *reason,
                enum throttle_time when, double seconds) {
    const char *channel = series->channel->name;
    for (size_t i = 0; i < figures->throttles.count; i++) {
        struct throttle *known = &figures->throttles.items[i];
        if (known->reason == reason->words && known->when == when &&
            is_same_device(known->channel, channel)) {
            known->seconds = fmax(known->seconds, seconds);
            return;
        }
    }

    const char *advice = when == THROTTLED_BEFORE ? NULL : reason->advice;
    ARRAY_PUSH(&figures->throttles,
               (struct throttle){channel, reason->words, advice, when, seconds, reason->cause});
}

// A history bit that was set at the start says nothing about this run.
static void read_history(const struct summary *summary, struct figures *figures,
                         const struct series *series, const struct reason *reason, bool was_seen) {
    unsigned bit = reason->mask << PI_HISTORY_SHIFT;
    size_t start = series_seek(series, summary->window.from_ns + 1);
    size_t end = series_seek(series, summary->window.to_ns + 2 * series->period_ns + 1);
    bool was_set = series->count && bits_of(series_at(series, start ? start - 1 : 0)) & bit;
    bool is_set = false;
    for (size_t row = start; row < end; row++)
        is_set |= (bits_of(series_at(series, row)) & bit) != 0;

    if (was_set)
        add(figures, series, reason, THROTTLED_BEFORE, NAN);
    else if (is_set && !was_seen)
        add(figures, series, reason, THROTTLED_BRIEFLY, NAN);
}

static void read_channel(const struct summary *summary, struct phase *phase,
                         const struct series *series, const struct windows *windows) {
    for (const struct reason *reason = REASONS; reason < REASONS + COUNT_OF(REASONS); reason++) {
        bool is_state = is_state_of(series->channel, reason);
        if (!is_state && !is_counter_of(series->channel, reason))
            continue;

        double seconds =
            is_state ? active_s(series, reason, windows) : readings_rise(series, windows);
        if (seconds > 0)
            add(&phase->figures, series, reason, THROTTLED_NOW, seconds);
        if (phase == &summary->total && string_equal(reason->bits, "raspberrypi"))
            read_history(summary, &phase->figures, series, reason, seconds > 0);
    }
}

void throttling_name_active(const struct channel *channel, double value, struct strings *names) {
    for (const struct reason *reason = REASONS; reason < REASONS + COUNT_OF(REASONS); reason++)
        if (is_state_of(channel, reason) && is_active(reason, value))
            strings_add_owned(names, string_format("%.*s: %s", (int)strcspn(channel->name, "."),
                                                   channel->name, reason->words));
}

void throttling_describe(const struct throttle *throttle, struct text *line) {
    static const char *const times[] = {"for ", "between two readings", "before this run"};
    text_add_itemf(line, "; ", "%.*s: %s %s%s", (int)strcspn(throttle->channel, "."),
                   throttle->channel, throttle->reason, times[throttle->when],
                   show_seconds(throttle->seconds).text);
}

static void warn_of_faults(struct summary *summary) {
    const struct figures *total = &summary->total.figures;
    struct text reasons = {0};
    const struct throttle *first = NULL;
    for (size_t i = 0; i < total->throttles.count; i++) {
        const struct throttle *throttle = &total->throttles.items[i];
        if (throttle->advice && !first)
            first = throttle;
        if (throttle->advice)
            throttling_describe(throttle, &reasons);
    }

    if (first)
        warn(&summary->warnings, WARNING_THROTTLED, first->channel,
             "The device was slowed down during this run (%s). %s", reasons.data, first->advice);
    free(reasons.data);
}

void throttling_measure(struct summary *summary, struct phase *phase,
                        const struct windows *windows) {
    struct series series;
    for (size_t i = 0; recording_series_at(summary->recording, i, &series); i++)
        read_channel(summary, phase, &series, windows);
    if (phase == &summary->total)
        warn_of_faults(summary);
}

static void locate(const struct series *series, const struct reason *reason, int64_t join_ns,
                   struct windows *windows) {
    bool is_counter = is_counter_of(series->channel, reason);
    if (!is_counter && !is_state_of(series->channel, reason))
        return;

    size_t first = windows->count;
    for (size_t row = is_counter; row < series->count; row++) {
        double value = series_at(series, row);
        if (is_counter ? !(value > series_at(series, row - 1)) : !is_active(reason, value))
            continue;
        struct window own = is_counter ? (struct window){series->t_ns[row - 1], series->t_ns[row]}
                                       : time_of(series, row);
        if (windows->count > first && own.from_ns - ARRAY_LAST(windows)->to_ns <= join_ns)
            ARRAY_LAST(windows)->to_ns = own.to_ns;
        else
            ARRAY_PUSH(windows, own);
    }
}

void throttling_locate(const struct summary *summary, const struct throttle *throttle,
                       int64_t join_ns, struct windows *windows) {
    const struct reason *reason = REASONS;
    while (reason->words != throttle->reason)
        reason++;

    struct series series;
    for (size_t i = 0; recording_series_at(summary->recording, i, &series); i++)
        if (is_same_device(series.channel->name, throttle->channel))
            locate(&series, reason, join_ns, windows);
}
