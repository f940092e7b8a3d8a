// Shows which run a sweep is at, and how long the rest will take.
#include <stdio.h>
#include <stdlib.h>

#include "base/unicode.h"
#include "draw/style.h"
#include "os/terminal.h"
#include "sweep/sweep.h"

struct pace {
    double ended, done, done_s;
};

// Each arm goes at its own pace, or at the others' until it has one. NaN before any run is done.
static double time_left_s(const struct ledger *ledger, double elapsed_s) {
    size_t arm_count = json_array_size(ledger->arms);
    struct pace *paces = alloc_zeroed(arm_count, sizeof *paces), all = {0};
    for (size_t i = 0; i < ledger->attempts.count; i++) {
        const struct attempt *attempt = &ledger->attempts.items[i];
        paces[attempt->arm].ended += attempt_has_ended(attempt);
        if (attempt->state == ATTEMPT_DONE) {
            paces[attempt->arm].done++;
            paces[attempt->arm].done_s += attempt->wall_s;
            all.done++;
            all.done_s += attempt->wall_s;
        }
    }

    double left_s = 0;
    for (size_t arm = 0; arm < arm_count; arm++) {
        const struct pace *pace = paces[arm].done > 0 ? &paces[arm] : &all;
        double each_s = pace->done > 0 ? pace->done_s / pace->done : NAN;
        left_s += (json_number_at(ledger->plan, "rounds") - paces[arm].ended) * each_s;
        if (arm == ARRAY_LAST(&ledger->attempts)->arm)
            left_s -= fmin(elapsed_s, each_s);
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

void progress_show(const struct ledger *ledger, double elapsed_s) {
    bool is_terminal = os_is_terminal(OS_STDERR);
    if (is_terminal ? !os_terminal_in_foreground(OS_STDERR) : elapsed_s > 0)
        return;

    struct text line = {0};
    text_addf(&line, "Run %zu of %zu", ledger_ended(ledger) + 1, ledger_planned(ledger));
    if (elapsed_s >= 1) {
        text_add(&line, " for ");
        add_duration(&line, floor(elapsed_s));
    }

    double left_s = time_left_s(ledger, elapsed_s);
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
