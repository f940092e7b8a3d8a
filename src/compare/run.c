// Reads one recording for a comparison, or says why it cannot count.
#include "compare/run.h"

#include <stdlib.h>
#include <string.h>

#include "base/privacy/harmless.h"
#include "devices/load.h"
#include "devices/names.h"
#include "report/setup.h"

// What tells runs apart is taken before any of it is redacted.
static void identify(struct compared_run *run, const struct recording *recording) {
    run->start_utc = string_copy(json_text_at(recording->run, "start_utc"));
    strings_add_all(&run->command, &recording->command);
    run->labels = json_incref(json_object_get(recording->run, "labels"));
    run->environment = json_incref(json_object_get(recording->run, "environment"));
    run_hash_prompts(run, recording);
}

static void judge_ending(struct compared_run *run, const struct summary *summary) {
    const struct recording *recording = summary->recording;
    bool is_complete = recording_is_complete(recording);
    run->has_failed = is_complete && !recording_has_succeeded(recording);

    if (!is_complete)
        run->left_out = string_copy("its recording is incomplete");
    else if (warnings_have(&summary->warnings, WARNING_TIMED_OUT, "total"))
        run->left_out = string_copy("it timed out");
    else if (warnings_have(&summary->warnings, WARNING_WORK_LEFT_RUNNING, "total"))
        run->left_out = string_copy("its command exited while its work went on in the background");
    else if (run->has_failed && recording->exit_code > 0)
        run->left_out = string_format("it failed with exit code %.0f", recording->exit_code);
    else if (run->has_failed)
        run->left_out = string_copy("its command never started");
    else if (warnings_have(&summary->warnings, WARNING_GAP, "total"))
        run->left_out = string_copy("it was paused, or the machine slept");
}

static void name_scope(struct compared_run *run, const struct summary *summary) {
    struct strings measured = {0};
    for (size_t i = 0; i < summary->rails.count; i++) {
        const struct rail *rail = &summary->rails.items[i];
        if (rail->in_scope)
            strings_add(&run->rails, rail->name);
        if (rail->in_scope || (rail->was_wanted && rail_is_spare(rail)))
            strings_add(&measured, rail->name);
    }
    if (strings_contain(&run->rails, "gpu0") &&
        devices_have_gb10(json_object_get(summary->recording->run, "devices")))
        strings_add(&measured, "GB10"); // whose gpu0 covers far less than a card's
    strings_sort_natural(&run->rails);
    strings_sort_natural(&measured);

    if (run->rails.count) {
        run->scope = strings_join(&run->rails, " + ");
        run->measured = strings_join(&measured, " + ");
    }
    run->scope_label = string_copy(summary->scope_label);
    strings_free(&measured);
}

static void copy_grades(struct grades *to, const struct grades *from) {
    for (size_t i = 0; i < from->count; i++)
        ARRAY_PUSH(to, from->items[i]);
}

static void read_quality(struct compared_run *run, const struct quality *quality) {
    struct text gap = {0};
    copy_grades(&run->grades, &quality->tasks.grades);
    if (quality->tasks.reason)
        text_addf(&gap, "no accuracy, because %s", quality->tasks.reason);
    if (*quality->reference_id && quality->agreement.reason)
        text_add_itemf(&gap, ", and ", "no agreement, because %s", quality->agreement.reason);
    run->quality_gap = gap.data;

    if (!quality->agreement.reason) {
        run->agreement = quality->agreement;
        run->is_reference = quality->is_reference;
        memcpy(run->reference_id, quality->reference_id, sizeof run->reference_id);
    }
}

static void take_summary(struct compared_run *run, const struct summary *summary) {
    judge_ending(run, summary);
    if (run->left_out)
        return;

    run->repeat_command = setup_repeat_command(summary);
    name_scope(run, summary);
    run_read_conditions(run, summary);
    run_read_figures(run, summary);
    if (summary->quality)
        read_quality(run, summary->quality);
    if (summary->soak) {
        copy_grades(&run->grades, &summary->soak->grades);
        copy_grades(&run->action_grades, &summary->soak->action_grades);
    }

    for (size_t i = 0; i < summary->warnings.count; i++) {
        const struct warning *warning = &summary->warnings.items[i];
        warn(&run->warnings, warning->kind, warning->subject, "%s", warning->message);
    }
}

static bool analyse(struct compared_run *run, struct recording *recording,
                    struct redaction *redaction, struct error *error) {
    struct summary summary = {0};
    identify(run, recording);
    bool ok = redaction ? summary_make_redacted(redaction, recording, &summary, error)
                        : summary_make(recording, &summary, error);
    if (ok)
        take_summary(run, &summary);

    summary_free(&summary);
    return ok;
}

void run_read(struct compared_run *run, const struct settings *changes,
              struct redaction *redaction) {
    struct recording recording;
    struct error error;
    bool ok = recording_load(run->folder, &recording, &error);
    settings_override(&recording.settings, changes);

    // A run that its sweep has left out is read only for the reason below.
    if (run->left_out && redaction)
        redact_recording(redaction, &recording);
    else if (!run->left_out && !(ok && analyse(run, &recording, redaction, &error)))
        run->left_out =
            string_format("it cannot be analysed: %s", redaction ? HIDDEN : error.message);

    if (run->has_failed && recording.requests.stop_reason) {
        char *reason = string_format("%s: %s", run->left_out, recording.requests.stop_reason);
        free(run->left_out);
        run->left_out = reason;
    }
    recording_free(&recording);
}

void run_free(struct compared_run *run) {
    for (size_t i = 0; i < run->figures.count; i++)
        free((char *)run->figures.items[i].phase);
    for (enum facts facts = 0; facts < FACTS_COUNT; facts++)
        json_decref(run->facts[facts]);

    free(run->figures.items);
    free(run->prompts.items);
    free(run->grades.items);
    free(run->action_grades.items);
    free(run->quality_gap);
    free(run->folder);
    free(run->left_out);
    free(run->start_utc);
    free(run->repeat_command);

    free(run->scope);
    free(run->measured);
    free(run->scope_label);
    strings_free(&run->rails);

    strings_free(&run->command);
    json_decref(run->labels);
    json_decref(run->environment);
    warnings_free(&run->warnings);
}
