// What a pause of the command, as by Ctrl-Z or a sleeping machine, does to a phase's figures.
#include <math.h>

#include "analysis/figures.h"
#include "analysis/readings.h"

// A pause of up to this share of a phase changes its rates too little to matter.
static const double HARMLESS_SHARE = 0.01;

static double cpus_in(const struct summary *summary, struct window window) {
    const struct windows windows = {&window, 1};
    return readings_gain(summary, CHANNEL_PROCESS_CPU, &windows) / windows_length_s(&windows);
}

// When only the recorder was held up, the command went on working.
static bool has_worked_through(const struct summary *summary, struct window pause) {
    return cpus_in(summary, pause) >= fmax(0.1, 0.9 * cpus_in(summary, summary->window));
}

// A span that only the engine timed could have been anywhere in the run.
static int64_t time_within_ns(const struct summary *summary, const struct phase *phase,
                              struct window pause) {
    if (phase->windows.count < phase->spans.count)
        return window_overlap_ns(summary->window, pause);

    int64_t sum_ns = 0;
    for (size_t i = 0; i < phase->windows.count; i++)
        sum_ns += window_overlap_ns(phase->windows.items[i], pause);
    return sum_ns;
}

void figures_withhold_paused(struct summary *summary, struct phase *phase) {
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
         "The command seems to have been paused for %s during this phase, as by Ctrl-Z or a "
         "sleeping machine. Its speed and joules per token are left out. Run it again undisturbed.",
         show_seconds(seconds_of(stopped_ns)).text);
}
