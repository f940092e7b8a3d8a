// Shows which run a sweep is at, and how long the rest will take.
#include <stdio.h>
#include <stdlib.h>

#include "base/unicode.h"
#include "draw/style.h"
#include "os/terminal.h"
#include "sweep/sweep.h"

struct pace {
    double done, done_s;
};

// In a bench of several models, a first run is longer than the others.
struct arm_pace {
    struct pace first, later;
    double ended;
};

static double each_s(struct pace own, struct pace all, double planned_s) {
    struct pace pace = own.done > 0 ? own : all;
    return pace.done > 0 ? pace.done_s / pace.done : planned_s;
}

static void count_run(struct arm_pace *pace, bool is_first, double wall_s) {
    struct pace *kind = is_first ? &pace->first : &pace->later;
    kind->done++;
    kind->done_s += wall_s;
}

// Only a bench of several models knows it beforehand.
static double planned_run_s(const struct sweep_plan *plan) {
    if (!plan->models)
        return NAN;
    const struct bench_plan *bench = plan->models->bench;
    return seconds_of(bench_duration_ns(bench)) / plan->rounds + seconds_of(bench->session.idle_ns);
}

// Each arm goes at its own pace, or at the others' until it has one. NaN before any run is done.
static double time_left_s(const struct sweep *sweep, double elapsed_s) {
    const struct ledger *ledger = &sweep->ledger;
    const struct sweep_plan *plan = sweep->plan;
    struct arm_pace *paces = alloc_zeroed(plan->arm_count, sizeof *paces), all = {0};
    for (size_t i = 0; i < ledger->attempts.count; i++) {
        const struct attempt *attempt = &ledger->attempts.items[i];
        paces[attempt->arm].ended += attempt_has_ended(attempt);
        if (attempt->state == ATTEMPT_DONE) {
            bool is_first = models_is_first_run(sweep, attempt);
            count_run(&paces[attempt->arm], is_first, attempt->wall_s);
            count_run(&all, is_first, attempt->wall_s);
        }
    }

    double left_s = 0;
    for (size_t arm = 0; arm < plan->arm_count; arm++) {
        const struct arm_pace *pace = &paces[arm];
        bool is_running = arm == ARRAY_LAST(&ledger->attempts)->arm;
        if (pace->ended >= plan->rounds || (!is_running && models_has_given_up(sweep, arm)))
            continue;

        double later_s = each_s(pace->later, all.later, planned_run_s(plan)), next_s = later_s;
        if (plan->models && pace->first.done == 0)
            next_s = each_s(pace->first, all.first, NAN);
        left_s += next_s + (plan->rounds - pace->ended - 1) * later_s;
        if (is_running)
            left_s -= fmin(elapsed_s, next_s);
    }
    free(paces);
    return left_s;
}

static void add_duration(struct text *line, double seconds) {
    double minutes = round(seconds / 60);
    if (seconds < 100)
        text_addf(line, "%.0f s", ceil(seconds));
    else if (minutes < 100)
        text_addf(line, "%.0f min", minutes);
    else
        text_addf(line, "%.0f h %.0f min", floor(minutes / 60), fmod(minutes, 60));
}

void progress_show(const struct sweep *sweep, double elapsed_s) {
    const struct ledger *ledger = &sweep->ledger;
    bool is_terminal = os_is_terminal(OS_STDERR);
    if (is_terminal ? !os_terminal_in_foreground(OS_STDERR) : elapsed_s > 0)
        return;

    struct text line = {0};
    text_addf(&line, "Run %zu of %zu", ledger_ended(ledger) + 1, ledger_planned(ledger));
    if (elapsed_s >= 1) {
        text_add(&line, " for ");
        add_duration(&line, floor(elapsed_s));
    }

    double left_s = time_left_s(sweep, elapsed_s);
    if (left_s > 0) {
        text_add(&line, ", about ");
        add_duration(&line, left_s);
        text_add(&line, " left");
    }

    const struct attempt *attempt = ARRAY_LAST(&ledger->attempts);
    char *whole_name = arm_name_of(json_array_get(ledger->arms, attempt->arm));
    char *name = abridge(whole_name);
    text_addf(&line, ": round %zu%s%s", attempt->round, *name ? ", " : "", name);

    char *printable = unicode_printable(line.data);
    if (is_terminal)
        fprintf(stderr, "\r%.*s\033[K",
                (int)os_text_fit(printable, style_of(OS_STDERR).columns - 1), printable);
    else
        fprintf(stderr, "%s\n", printable);

    free(printable);
    free(name);
    free(whole_name);
    free(line.data);
}

void progress_clear(void) {
    if (os_is_terminal(OS_STDERR) && os_terminal_in_foreground(OS_STDERR))
        fputs("\r\033[K", stderr);
}
