#include <math.h>

#include "analysis/checks/checks.h"
#include "base/units.h"
#include "recording/format.h"

static void check_whole(struct summary *summary) {
    const struct recording *recording = summary->recording;
    const char *write_error = json_text_at(recording->run, "write_error");
    if (write_error)
        warn(&summary->warnings, WARNING_INCOMPLETE, FILE_RUN,
             "A write failed (%s), so the recording stops early. Free some space, or record "
             "elsewhere with -o.",
             write_error);
    else if (!recording->was_finished && recording->cut_files.count == 0)
        warn(&summary->warnings, WARNING_INCOMPLETE, FILE_RUN,
             "The recording was never closed: the recorder was killed, ran out of disk, or is "
             "still running. The figures end at its last reading.");

    for (size_t i = 0; !write_error && i < recording->cut_files.count; i++)
        warn(&summary->warnings, WARNING_INCOMPLETE, recording->cut_files.items[i],
             "The file is shorter than when it was recorded, as after an interrupted copy. The "
             "figures cover what is left.");

    if (recording->over_limit_ns)
        warn(&summary->warnings, WARNING_OVER_LIMIT, FILE_EVENTS,
             "After %s, the command had printed more than %d marks and timing lines or %d MiB of "
             "them, or it printed far faster than the patterns could be matched. Later lines are "
             "only in the logs, and their time counts as `other`. Mark whole phases instead of "
             "single tokens, and put a plain word in each pattern.",
             show_seconds(seconds_of(recording->over_limit_ns - summary->window.from_ns)).text,
             MOST_MARKS, MOST_MARK_MIB);
}

static void check_pauses(struct summary *summary) {
    int64_t paused_ns = 0, first_ns = 0;
    for (size_t i = 0; i < summary->recording->pauses.count; i++) {
        struct pause pause = summary->recording->pauses.items[i];
        if (pause.to_ns <= summary->window.from_ns || pause.from_ns >= summary->window.to_ns)
            continue;
        if (paused_ns == 0)
            first_ns = max_ns(0, pause.from_ns - summary->window.from_ns);
        paused_ns += pause.to_ns - pause.from_ns;
    }

    if (paused_ns)
        warn(&summary->warnings, WARNING_GAP, "total",
             "Nothing was read for %s, from %s into the run: it was stopped (Ctrl-Z) or the "
             "machine slept. Durations include that time; run it again undisturbed.",
             show_seconds(seconds_of(paused_ns)).text, show_seconds(seconds_of(first_ns)).text);
}

// Since when a sensor has not answered, if that is far longer than it ever took. Else LONGEST_NS.
static int64_t silent_since_ns(const struct series *series, const struct samples *awake,
                               int64_t end_ns) {
    int64_t last_ns = 0, longest_ns = series->period_ns;
    for (size_t row = 0; row < series->count; row++) {
        if (isnan(series_at(series, row)) && !(awake && samples_at(awake, row) == 0))
            continue;
        if (last_ns)
            longest_ns = max_ns(longest_ns, series->t_ns[row] - last_ns);
        last_ns = series->t_ns[row];
    }

    bool is_unused = series->count && !last_ns; // chips list inputs that nothing is wired to
    return !is_unused && (end_ns - last_ns) / 4 > max_ns(500 * MS, longest_ns) ? last_ns
                                                                               : LONGEST_NS;
}

// Only of sensors that we polled: an imported log may cover a part of the run.
static void check_temperatures(struct summary *summary) {
    const struct recording *recording = summary->recording;
    for (size_t i = 0; recording_is_complete(recording) && i < recording->tables.count; i++) {
        const struct table *table = &recording->tables.items[i];
        const struct samples *awake = table_awake(table);
        for (size_t column = 0; table->period_ns && column < table->channels.count; column++) {
            struct series series = table_series(table, column);
            int64_t since_ns = string_equal(channel_unit(series.channel), "C")
                                   ? silent_since_ns(&series, awake, summary->window.to_ns)
                                   : LONGEST_NS;
            if (since_ns == LONGEST_NS)
                continue;

            warn(&summary->warnings, WARNING_GAP, series.channel->name,
                 "It gave no reading in the last %s, so the highest temperature may have been "
                 "missed. It hung or went away; see dmesg.",
                 show_seconds(seconds_of(summary->window.to_ns - since_ns)).text);
            break; // its device's other sensors went with it
        }
    }
}

static void check_tokens(struct summary *summary) {
    const struct recording *recording = summary->recording;
    if (recording->settings.tokens > 0 && recording->exit_code > 0 &&
        isnan(recording_given_tokens(recording)))
        warn(&summary->warnings, WARNING_COMMAND_FAILED, "total",
             "The command exited with %.0f, so it may not have made the tokens that --tokens "
             "names. If it did, give --tokens to `infermeter report`.",
             recording->exit_code);
}

static void check_models(struct summary *summary) {
    size_t index;
    json_t *model;
    json_array_foreach (json_object_get(summary->recording->run, "models"), index, model) {
        const char *path = json_text_at(model, "path"),
                   *shortfall = json_text_at(model, "shortfall");
        const char *reason = json_text_at(model, "reason"), *fix = json_text_at(model, "fix");
        bool was_evicted = string_equal(json_text_at(model, "action"), "evict");
        if (path && reason && fix)
            warn(&summary->warnings, WARNING_NO_RESIDENCY, path,
                 "How much of it is cached is unknown: %s. To see it, %s.", reason, fix);
        else if (path && shortfall)
            warn(&summary->warnings, was_evicted ? WARNING_NOT_EVICTED : WARNING_NOT_WARMED, path,
                 "%s", shortfall);
    }
}

void check_recording(struct summary *summary) {
    check_whole(summary);
    check_pauses(summary);
    check_background(summary);
    check_temperatures(summary);
    check_tokens(summary);
    check_models(summary);
}
