#include "analysis/throttling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/readings.h"
#include "base/units.h"

#define COOL_IT "Cool it better, or let it rest before the run."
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
};
static const struct reason CLOCK_CAP = {
    .words = "thermal clock cap", .cause = CAUSE_HEAT, .advice = COOL_IT};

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
        size_t row = series_seek(series, window.from_ns);
        for (row -= row > 0;
             row < series->count && (row == 0 || series->t_ns[row - 1] < window.to_ns); row++) {
            struct window own = time_of(series, row);
            if (is_active(reason, series_at(series, row)))
                sum_ns += max_ns(0, min_ns(own.to_ns, window.to_ns) -
                                        max_ns(own.from_ns, window.from_ns));
        }
    }
    return seconds_of(sum_ns);
}

static void add(struct figures *figures, const struct series *series, const struct reason *reason,
                enum throttle_time when, double seconds) {
    const char *channel = series->channel->name;
    for (size_t i = 0; i < figures->throttles.count;
         i++) { // a mask and a counter tell the same time
        struct throttle *known = &figures->throttles.items[i];
        if (known->reason == reason->words && known->when == when &&
            strncmp(known->channel, channel, strcspn(channel, ".") + 1) == 0) {
            known->seconds = fmax(known->seconds, seconds);
            return;
        }
    }
    ARRAY_PUSH(&figures->throttles,
               (struct throttle){channel, reason->words,
                                 when == THROTTLED_BEFORE ? NULL : reason->advice, when, seconds,
                                 reason->cause});
}

// A history bit that was set at the start says nothing about this run.
static void read_history(const struct summary *summary, struct figures *figures,
                         const struct series *series, const struct reason *reason, bool was_seen) {
    unsigned bit = reason->mask << PI_HISTORY_SHIFT;
    size_t start = series_seek(series, summary->window.from_ns + 1);
    bool was_set = series->count && bits_of(series_at(series, start ? start - 1 : 0)) & bit,
         is_set = false;
    for (size_t row = start;
         row < series->count && series->t_ns[row] <= summary->window.to_ns + 2 * series->period_ns;
         row++)
        is_set |= (bits_of(series_at(series, row)) & bit) != 0;
    if (was_set)
        add(figures, series, reason, THROTTLED_BEFORE, NAN);
    else if (is_set && !was_seen)
        add(figures, series, reason, THROTTLED_BRIEFLY, NAN);
}

static void read_channel(const struct summary *summary, struct phase *phase,
                         const struct series *series, const struct windows *windows) {
    const struct channel *channel = series->channel;
    const char *quantity = strchr(channel->name, '.');
    for (size_t i = 0; i < COUNT_OF(REASONS); i++) {
        const struct reason *reason = &REASONS[i];
        bool is_mask = string_equal(channel->bits, reason->bits);
        double seconds = is_mask ? active_s(series, reason, windows)
                         : quantity && string_equal(quantity + 1, reason->counter)
                             ? readings_rise(series, windows)
                             : 0;
        if (seconds > 0)
            add(&phase->figures, series, reason, THROTTLED_NOW, seconds);
        if (is_mask && phase == &summary->total && string_equal(reason->bits, "raspberrypi"))
            read_history(summary, &phase->figures, series, reason, seconds > 0);
    }
    // A fan is a cooling device too, but belongs to no processor.
    bool caps_clock =
        string_equal(quantity, ".cooling_state") && channel->component != COMPONENT_NONE;
    double capped_s = caps_clock ? active_s(series, &CLOCK_CAP, windows) : 0;
    if (capped_s > 0)
        add(&phase->figures, series, &CLOCK_CAP, THROTTLED_NOW, capped_s);
}

static void warn_of_faults(struct summary *summary) {
    const struct figures *total = &summary->total.figures;
    struct text reasons = {0};
    const struct throttle *first = NULL;
    for (size_t i = 0; i < total->throttles.count; i++) {
        const struct throttle *throttle = &total->throttles.items[i];
        if (!throttle->advice)
            continue;
        first = first ? first : throttle;
        text_addf(&reasons, "%s%.*s: %s %s%s", reasons.length ? "; " : "",
                  (int)strcspn(throttle->channel, "."), throttle->channel, throttle->reason,
                  throttle->when == THROTTLED_NOW ? "for " : "between two readings",
                  show_seconds(throttle->seconds).text);
    }
    if (first)
        warn(&summary->warnings, WARNING_THROTTLED, first->channel,
             "It was slowed down during this run (%s). %s", reasons.data, first->advice);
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
    const char *quantity = strchr(series->channel->name, '.');
    bool is_counter = quantity && string_equal(quantity + 1, reason->counter);
    bool is_state = reason == &CLOCK_CAP ? string_equal(quantity, ".cooling_state")
                                         : string_equal(series->channel->bits, reason->bits);
    size_t first = windows->count;
    for (size_t row = is_counter; (is_counter || is_state) && row < series->count; row++) {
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
    const struct reason *reason = &CLOCK_CAP;
    for (size_t i = 0; i < COUNT_OF(REASONS); i++)
        reason = REASONS[i].words == throttle->reason ? &REASONS[i] : reason;
    struct series series;
    for (size_t i = 0; recording_series_at(summary->recording, i, &series); i++)
        if (strncmp(series.channel->name, throttle->channel, strcspn(throttle->channel, ".") + 1) ==
            0)
            locate(&series, reason, join_ns, windows);
}
