// Whether the machine was in the state that the user takes it to have been in.
#include <math.h>

#include "analysis/checks/checks.h"
#include "analysis/readings.h"
#include "analysis/work.h"
#include "base/units.h"

double conditions_other_cpus(const struct summary *summary, const struct windows *windows) {
    const json_t *run = summary->recording->run;
    struct series system = recording_series(summary->recording, CHANNEL_SYSTEM_CPU);
    double length_s = windows_length_s(windows),
           own_s = readings_gain(summary, CHANNEL_PROCESS_CPU, windows);
    if (windows->count && windows->items[0].to_ns <= summary->window.from_ns) // the baseline
        own_s = summary->recording->subject.idle_cpus * length_s;

    double recorder_cpus = fmax(0, json_number_at(json_object_get(run, "recorder"), "cpu_s")) /
                           fmax(1, seconds_of(summary->window.to_ns));
    double others = (readings_rise(&system, windows) - own_s) / length_s - recorder_cpus;

    // The system's time is counted in ticks, and includes kernel work done for the command.
    double usual = fmax(0.4, 0.02 * json_number_at(json_object_get(run, "machine"), "cpu_count")) +
                   0.1 * own_s / length_s;
    return length_s >= 0.4 && others > usual ? others : NAN;
}

static void warn_if_busy(struct summary *summary, const char *subject, const char *when,
                         const struct windows *windows) {
    double cpus = conditions_other_cpus(summary, windows);
    if (!isnan(cpus))
        warn(&summary->warnings, WARNING_BUSY_MACHINE, subject,
             "Other programs kept %.1f CPUs busy %s. They take time from the command and their "
             "energy counts as its own; close them and run it again.",
             cpus, when);
}

static void check_load(struct summary *summary) {
    struct window baseline = {0, summary->window.from_ns};
    warn_if_busy(summary, "idle", "before the command started", &(struct windows){&baseline, 1});
    warn_if_busy(summary, "total", "during the run", &(struct windows){&summary->window, 1});
    for (size_t i = 0; i < summary->phases.count &&
                       !warnings_have(&summary->warnings, WARNING_BUSY_MACHINE, "total");
         i++) {
        const struct phase *phase = &summary->phases.items[i];
        if (phase->figures.tokens > 0 && phase->figures.duration_s >= 1)
            warn_if_busy(summary, phase->name, "during it", &phase->windows);
    }
}

static void check_gpu_load(struct summary *summary) {
    for (size_t i = 0; i < summary->rails.count; i++) {
        const struct rail *rail = &summary->rails.items[i];
        double load_pct = rail->in_scope ? work_of_others_pct(summary, rail) : NAN;
        if (load_pct > 50)
            warn(&summary->warnings, WARNING_BUSY_MACHINE, rail->name,
                 "Other programs kept it at least %.0f%% busy before the command started. Their "
                 "energy counts as the command's; close them and run it again.",
                 load_pct);
    }
}

static void check_subject(struct summary *summary) {
    const struct recorded_subject *subject = &summary->recording->subject;
    if (subject->reason && subject->fix)
        warn(&summary->warnings, WARNING_NO_PROCESS, "total", "%s, so %s left out. Fix: %s.",
             subject->reason,
             subject->is_unknown ? "memory, CPU time and reads are" : "some figures are",
             subject->fix);
}

void check_conditions(struct summary *summary) {
    const json_t *run = summary->recording->run, *cooldown = json_object_get(run, "cooldown");
    if (json_text_at(run, "inherited_lock"))
        warn(&summary->warnings, WARNING_CLOCKS_LOCKED, "total", "%s",
             json_text_at(run, "inherited_lock"));

    if (json_text_at(cooldown, "until") && !json_true_at(cooldown, "reached"))
        warn(&summary->warnings, WARNING_NOT_COOLED, "total",
             "After %s the machine was at %.1f °C, not yet %s, and the run started anyway. Allow "
             "longer with --cooldown-limit, or ask for less.",
             show_seconds(json_number_at(cooldown, "waited_s")).text,
             json_number_at(cooldown, "to_c"), json_text_at(cooldown, "until"));

    if (json_true_at(json_object_get(run, "exit"), "timed_out"))
        warn(&summary->warnings, WARNING_TIMED_OUT, "total",
             "The command was ended by --timeout, so its last phase is cut short.");
    check_subject(summary);
    check_load(summary);
    check_gpu_load(summary);
}
