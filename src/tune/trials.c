// Runs a tuning's trials, each as a new infermeter process, and keeps the record of them.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"
#include "bench/survey.h"
#include "control/model_files.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/user.h"
#include "recording/keys.h"
#include "session/analyse.h"
#include "session/child_run.h"
#include "session/output.h"
#include "tune/tuning.h"

// A setting that takes this much longer than the default hangs, or is too slow to matter.
static const double HANG_FACTOR = 3, HANG_MARGIN_S = 2;
// A GPU build sets up its devices before it prints anything.
static const double QUESTION_S = 60;
enum { LONGEST_HELP_BYTES = 1 << 20 };

// One run, and its entry in the record.
struct attempt {
    struct tune_run run;
    const char *stage;
    double limit_s; // besides the end of the tuning

    char *folder;
    json_t *entry;
    struct strings last_lines; // of its stderr
    struct analysis analysis;  // if it has succeeded
    bool has_succeeded;
};

double trials_left_s(void *context) {
    const struct tuning *tuning = context;
    if (*tuning->error.message || child_was_interrupted())
        return 0;
    return seconds_of(max_ns(0, tuning->end_ns - os_now_ns()));
}

void trials_save(struct tuning *tuning) {
    json_put_number(tuning->record, "elapsed_s", seconds_of(os_now_ns() - tuning->began_ns));
    struct text content = {0};
    json_add_document(&content, keys_mask_json(tuning->record));
    save_file(tuning->folder, FILE_TUNE, &content, &tuning->error);
    free(content.data);
}

// The files are the user's, but under sudo the run must start as root to open its sensors.
static bool run_child(struct tuning *tuning, const struct tune_run *run, double limit_s,
                      struct child_run *child) {
    struct strings words = {0};
    tuning->plan->spell_run(tuning->plan->context, run, &words);
    *child = (struct child_run){&words, tuning->log_fd, -1,
                                max_ns(1, ns_of(fmin(limit_s, trials_left_s(tuning))))};

    os_user_return();
    bool ok = child_run(child, &tuning->error);
    ok = os_user_borrow(&tuning->error) && ok;
    child->words = NULL;
    strings_free(&words);
    return ok;
}

// A run under the user's own name and environment, which this process may not have.
char *trials_ask(struct tuning *tuning, const char *flag) {
    struct strings flags = {0};
    strings_add(&flags, flag);
    char *folder = string_format("%s/%s", tuning->folder, flag + strspn(flag, "-"));
    struct child_run child;
    if (trials_left_s(tuning) > 0)
        run_child(tuning, &(struct tune_run){RUN_QUESTION, folder, .flags = &flags}, QUESTION_S,
                  &child);

    struct text answer = {0};
    static const char *const LOGS[] = {"stdout.log", "stderr.log"};
    for (size_t i = 0; i < COUNT_OF(LOGS); i++) {
        char *path = string_format("%s/%s", folder, LOGS[i]);
        os_read_file(path, LONGEST_HELP_BYTES, &answer);
        free(path);
    }

    free(folder);
    strings_free(&flags);
    return text_take(&answer);
}

// The server's first complaint is the cause, and the later ones are its echoes.
static void note_failure(const struct attempt *attempt) {
    const char *reason = child_find_message(&attempt->last_lines, "the bench ended early: ");
    for (size_t i = attempt->last_lines.count; i-- > 0;) {
        const char *line = attempt->last_lines.items[i];
        if (!string_starts(line, MESSAGE_PREFIX) &&
            (string_contains_any(line, "error failed requires ASSERT") ||
             strstr(line, "of memory")))
            reason = string_skip_blanks(line);
    }

    json_put_text(attempt->entry, "outcome", "failed");
    json_put_text(attempt->entry, "reason",
                  reason ? reason : child_find_message(&attempt->last_lines, ""));
}

// A full disk says nothing about the setting, and would spoil the later trials too.
static void judge(struct tuning *tuning, struct attempt *attempt, const struct child_run *child) {
    child_read_last_lines(tuning->log_fd, &attempt->last_lines);
    const char *write_error = child_find_message(&attempt->last_lines, "cannot write ");
    if (write_error)
        error_set(&tuning->error, "%s", write_error);

    json_put_number(attempt->entry, "wall_s", child->wall_s);
    if (child->exit_code == 0 && !child->has_timed_out)
        attempt->has_succeeded = analysis_open(attempt->folder, &attempt->analysis, &tuning->error);

    if (attempt->has_succeeded)
        json_put_text(attempt->entry, "outcome", "ok");
    else if (trials_left_s(tuning) == 0)
        json_put_text(attempt->entry, "outcome", "stopped");
    else if (child->has_timed_out)
        json_put_text(attempt->entry, "outcome", "timed_out");
    else
        note_failure(attempt);
}

static void attempt_run(struct tuning *tuning, struct attempt *attempt, struct setting setting) {
    json_t *trials = json_object_get(tuning->record, "trials");
    char *own_flags = knobs_spell(&tuning->knobs, setting);
    attempt->folder = string_format("%s/%03zu", tuning->folder, json_array_size(trials) + 1);
    attempt->entry = json_pack("{s:s,s:s,s:s}", "stage", attempt->stage, "flags", own_flags,
                               "outcome", "stopped");

    struct strings flags = {0};
    strings_add_all(&flags, &tuning->flags);
    strings_add_split(&flags, own_flags, " ");
    struct tune_run run = attempt->run;
    run.folder = attempt->folder;
    run.model = tuning->model;
    run.duration_ns = tuning->test_ns;
    run.flags = &flags;

    struct child_run child;
    if (run_child(tuning, &run, attempt->limit_s, &child))
        judge(tuning, attempt, &child);
    json_put_text(attempt->entry, "folder",
                  os_exists(attempt->folder) ? path_basename(attempt->folder) : NULL);

    strings_free(&flags);
    free(own_flags);
}

static void show_trial(const struct tuning *tuning, const json_t *entry) {
    const char *flags = json_text_at(entry, "flags");
    int elapsed_s = (int)seconds_of(os_now_ns() - tuning->began_ns);
    struct text line = {0};
    text_addf(&line, "%2d:%02d  %-12s  %-30s  ", elapsed_s / 60, elapsed_s % 60,
              json_text_at(entry, "stage"), *flags ? flags : "default");
    tune_describe_trial(tuning->record, entry, &line);

    char *masked = keys_mask(line.data), *printable = unicode_printable(masked);
    fprintf(stderr, "%.200s\n", printable);
    free(printable);
    free(masked);
    free(line.data);
}

static void attempt_free(struct attempt *attempt) {
    analysis_free(&attempt->analysis);
    strings_free(&attempt->last_lines);
    json_decref(attempt->entry);
    free(attempt->folder);
}

// The record is saved after each trial, so that not even a kill loses one.
static void attempt_keep(struct tuning *tuning, struct attempt *attempt) {
    json_array_append(json_object_get(tuning->record, "trials"), attempt->entry);
    trials_save(tuning);
    if (!tuning->plan->session.is_quiet)
        show_trial(tuning, attempt->entry);
    attempt_free(attempt);
}

static double hang_limit_s(const struct tuning *tuning, double default_s) {
    const struct session_plan *session = &tuning->plan->session;
    double cooling_s = session->cooldown ? seconds_of(session->cooldown_limit_ns) : 0;
    return default_s > 0 ? HANG_FACTOR * default_s + HANG_MARGIN_S + cooling_s : INFINITY;
}

static const struct bench_point *point_of(const struct tuning *tuning,
                                          const struct summary *summary) {
    return tuning->plan->goal == GOAL_PREFILL ? &summary->bench->prefill : &summary->bench->decode;
}

// Notes the figures, and returns the one of which more is better.
static double take_figure(struct tuning *tuning, const struct attempt *attempt) {
    const struct bench_point *point = point_of(tuning, &attempt->analysis.summary);
    json_put_number(attempt->entry, "tokens_per_s", point->tokens_per_s);
    json_put_number(attempt->entry, "j_per_token", point->j_per_token);

    double figure =
        tuning->plan->goal == GOAL_ENERGY ? 1 / point->j_per_token : point->tokens_per_s;
    if (figure > 0 && isfinite(figure)) {
        json_put_text(tuning->record, "test", point->phase->name);
        return figure;
    }

    json_put_text(attempt->entry, "outcome", "failed");
    json_put_text(attempt->entry, "reason",
                  "its recording gives no figure, and its report says why");
    return NAN;
}

double trials_measure(void *context, struct setting setting, enum stage stage) {
    struct tuning *tuning = context;
    struct attempt attempt = {{RUN_TEST, .test = tuning->test},
                              stage == STAGE_SEARCH ? "search" : "confirmation",
                              hang_limit_s(tuning, tuning->trial_s)};
    attempt_run(tuning, &attempt, setting);

    double figure = attempt.has_succeeded ? take_figure(tuning, &attempt) : NAN;
    if (!isnan(figure) && setting_equal(setting, DEFAULT_SETTING))
        tuning->trial_s = fmax(tuning->trial_s, json_number_at(attempt.entry, "wall_s"));
    attempt_keep(tuning, &attempt);
    return figure;
}

static enum answers take_agreement(const struct tune_plan *plan, const struct attempt *attempt) {
    const struct quality *quality = attempt->analysis.summary.quality;
    if (!quality || quality->agreement.reason) {
        json_put_text(attempt->entry, "outcome", "failed");
        json_put_text(attempt->entry, "reason", quality ? quality->agreement.reason : NULL);
        return ANSWERS_MISSING;
    }

    const struct agreement *agreement = &quality->agreement;
    json_put_number(attempt->entry, "prefixes", agreement->prefixes);
    json_put_number(attempt->entry, "top_token_agreement_pct", agreement->top_token_pct);
    json_put_number(attempt->entry, "kl_divergence", agreement->kl_divergence);
    if (agreement->top_token_pct >= plan->least_agreement_pct &&
        !(agreement->kl_divergence > plan->most_kl_divergence))
        return ANSWERS_AGREE;

    json_put_text(attempt->entry, "outcome", "changed_answers");
    return ANSWERS_DIFFER;
}

enum answers trials_check(void *context, struct setting setting) {
    struct tuning *tuning = context;
    if (!tuning->facts.compares_answers)
        return ANSWERS_AGREE;

    struct attempt attempt = {{RUN_ANSWERS, .reference = tuning->reference},
                              "answers",
                              hang_limit_s(tuning, tuning->reference_s)};
    attempt_run(tuning, &attempt, setting);
    enum answers answers =
        attempt.has_succeeded ? take_agreement(tuning->plan, &attempt) : ANSWERS_MISSING;
    attempt_keep(tuning, &attempt);
    return answers;
}

// A model that was downloaded is a file from now on, so that no trial asks the hub again.
static void learn_model(struct tuning *tuning, const struct recording *recording) {
    const json_t *first = json_array_get(json_object_get(recording->run, "models"), 0);
    if (tuning->plan->model->kind == MODEL_HUGGING_FACE && json_text_at(first, "path"))
        string_replace(&tuning->model, string_copy(json_text_at(first, "path")));

    struct strings paths = {0};
    model_files_add(&paths, tuning->model, &(struct error){""});
    struct gguf_weights weights = survey_weights(&paths);
    strings_free(&paths);

    tuning->facts.layers = (double)weights.blocks;
    tuning->facts.has_experts = weights.experts_bytes > 0;
}

static void learn_scope(struct tuning *tuning, const struct summary *summary) {
    tuning->facts.lacks_some_energy = summary->scope_label;
    json_put_text(tuning->record, "energy_scope", summary->scope_label);
    if (tuning->plan->goal == GOAL_ENERGY && !summary->scope_did_work)
        error_set(&tuning->error,
                  "the energy cannot be tuned, because no sensor measures the part of the machine "
                  "that does the work. Run `infermeter sensors` to see why.");
}

// What the run itself said is the best account, and may end with the server's own words.
static void explain_first_failure(struct tuning *tuning, const struct attempt *attempt) {
    const char *no_sensor = child_find_message(&attempt->last_lines, "--require energy: ");
    if (no_sensor) {
        error_set(&tuning->error, "the energy cannot be measured here%s", strchr(no_sensor, ':'));
        return;
    }

    struct text said = {0};
    for (size_t i = 0; i < attempt->last_lines.count; i++) {
        const char *line = attempt->last_lines.items[i];
        const char *message = string_after(line, MESSAGE_PREFIX);
        if (message || said.length)
            text_add_item(&said, "\n", message ? message : string_skip_blanks(line));
    }
    error_set(&tuning->error,
              "the default settings do not run, so there is nothing to improve on. "
              "If some flags make them run, give those after --.\n%s",
              said.length ? said.data : "");
    free(said.data);
}

double trials_begin(struct tuning *tuning) {
    const char *test = tuning->plan->goal == GOAL_PREFILL ? "pp64" : "tg16";
    struct attempt attempt = {{RUN_REFERENCE, .test = test}, "reference", INFINITY};
    attempt_run(tuning, &attempt, DEFAULT_SETTING);

    if (!attempt.has_succeeded) {
        if (trials_left_s(tuning) > 0)
            explain_first_failure(tuning, &attempt);
        if (os_exists(attempt.folder))
            attempt_keep(tuning, &attempt);
        else
            attempt_free(&attempt);
        return NAN;
    }

    const struct summary *summary = &attempt.analysis.summary;
    const double tokens_per_s = point_of(tuning, summary)->tokens_per_s;
    learn_model(tuning, summary->recording);
    learn_scope(tuning, summary);
    tuning->reference = string_copy(attempt.folder);
    tuning->reference_s = json_number_at(attempt.entry, "wall_s");

    const char *why_not = summary->quality ? summary->quality->agreement.reason : "none were given";
    tuning->facts.compares_answers = !why_not;
    json_put_text(tuning->record, "why_answers_are_not_compared", why_not);
    attempt_keep(tuning, &attempt);
    return tokens_per_s;
}
