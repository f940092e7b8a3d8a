#include <math.h>
#include <stdlib.h>

#include "analysis/checks/checks.h"
#include "recording/recording.h"

enum { MOST_NAMES = 5 };

static void add_name(struct strings *names, const json_t *leftover) {
    const char *name = json_text_at(leftover, "name");
    if (!name || !*name)
        name = "a process";
    if (!strings_contain(names, name) && names->count < MOST_NAMES)
        strings_add(names, name);
}

// Takes over `names`.
static void warn_of(struct summary *summary, enum warning_kind kind, struct strings *names,
                    const char *consequence) {
    char *list = strings_join(names, ", ");
    if (names->count)
        warn(&summary->warnings, kind, "total", "The command exited and left %s running. %s",
             recording_quote(summary->recording, list), consequence);
    free(list);
    strings_free(names);
}

void check_background(struct summary *summary) {
    struct strings working = {0}, ended = {0}, surviving = {0};
    size_t index;
    const json_t *leftover;
    json_array_foreach (background_leftovers(summary->recording), index, leftover) {
        if (json_true_at(leftover, "survived"))
            add_name(&surviving, leftover);
        if (background_is_work(summary->recording, leftover))
            add_name(&working, leftover);
        else if (json_true_at(leftover, "stayed") && !json_true_at(leftover, "survived"))
            add_name(&ended, leftover);
    }

    warn_of(summary, WARNING_WORK_LEFT_RUNNING, &working,
            "The total's time is only the command's own. Its other figures, and those of an "
            "unfinished phase, would miss the rest of the work and are left out. What still runs a "
            "second later is ended. Start it in the foreground, or end the script with `wait`.");
    warn_of(summary, WARNING_LEFT_RUNNING, &ended,
            "It was idle, so the figures stand, and infermeter ended it. To keep a server, start "
            "it before infermeter.");
    warn_of(summary, WARNING_STILL_RUNNING, &surviving,
            "infermeter could not end it, because it belongs to another user or is stuck. End it "
            "yourself before the next run.");
}

static void withhold_unfinished(const struct summary *summary, struct phase *phase) {
    struct span *last = ARRAY_LAST(&phase->spans);
    if (!last->is_placed || last->window.to_ns < summary->window.to_ns || !isnan(last->tokens))
        return;

    if (phase->spans.count > 1) { // the finished ones stand
        phase->spans.count--;
    } else {
        last->is_placed = false;
        last->duration_s = NAN;
    }
}

void check_background_spans(struct summary *summary) {
    if (!background_has_work(summary->recording))
        return;
    for (size_t i = 0; i < summary->phases.count; i++)
        withhold_unfinished(summary, &summary->phases.items[i]);
    summary->total.spans.items[0].is_placed = false; // its time stays, as the command's own
}
