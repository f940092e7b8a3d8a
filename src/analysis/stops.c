#include "analysis/stops.h"

#include <math.h>

#include "analysis/readings.h"
#include "base/units.h"
#include "recording/format.h"

static const double HARMLESS_SHARE = 0.01;

static double cpus_in(const struct summary *summary, struct window window) {
    const struct windows windows = {&window, 1};
    return readings_gain(summary, CHANNEL_PROCESS_CPU, &windows) / windows_length_s(&windows);
}

// When only the recorder was held up, the command kept its pace.
static bool has_worked_through(const struct summary *summary, struct window pause) {
    return cpus_in(summary, pause) >= fmax(0.1, 0.9 * cpus_in(summary, summary->window));
}

static int64_t overlap_ns(struct window a, struct window b) {
    return max_ns(0, min_ns(a.to_ns, b.to_ns) - max_ns(a.from_ns, b.from_ns));
}

// A span that only the engine timed could have been anywhere in the run.
static int64_t time_within_ns(const struct summary *summary, const struct phase *phase,
                              struct window pause) {
    if (phase->windows.count < phase->spans.count)
        return overlap_ns(summary->window, pause);

    int64_t sum_ns = 0;
    for (size_t i = 0; i < phase->windows.count; i++)
        sum_ns += overlap_ns(phase->windows.items[i], pause);
    return sum_ns;
}

void stops_withhold_rates(struct summary *summary, struct phase *phase) {
    struct figures *figures = &phase->figures;
    if (isnan(figures->tokens_per_s) && isnan(figures->j_per_token))
        return;

    int64_t stopped_ns = 0;
    for (size_t i = 0; i < summary->recording->pauses.count; i++) {
        const struct pause *pause = &summary->recording->pauses.items[i];
        const struct window window = {pause->from_ns, pause->to_ns};
        int64_t within_ns = time_within_ns(summary, phase, window);
        if (within_ns && !has_worked_through(summary, window))
            stopped_ns += within_ns;
    }
    if (seconds_of(stopped_ns) <= HARMLESS_SHARE * figures->duration_s || !stopped_ns)
        return;

    figures->tokens_per_s = figures->tokens_per_s_stddev = NAN;
    figures->j_per_token = figures->net_j_per_token = NAN;
    warn(&summary->warnings, WARNING_PAUSED, phase->name,
         "The command may have been stopped for %s of it, so its speed and joules per token are "
         "left out. Run it again undisturbed.",
         show_seconds(seconds_of(stopped_ns)).text);
}
