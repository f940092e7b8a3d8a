// A tuning from start to end: it takes the folder, sizes the test, searches, and gives the answer.
#include <math.h>
#include <stdlib.h>

#include "base/privacy/secrets.h"
#include "bench/survey.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/supervisor.h"
#include "os/terminal.h"
#include "os/user.h"
#include "recording/writer.h"
#include "session/child_run.h"
#include "session/output.h"
#include "tune/tuning.h"

const char *const TUNE_GOALS[] = {"decode", "prefill", "energy", NULL};

// llama-server would otherwise take the model's whole context, or cut that differently for each
// setting to make it fit.
#define USUAL_CONTEXT "4096"

// A trial's test lasts for this share of the duration, within limits. Sensors need longer.
static const double TEST_SHARE = 1.0 / 200, SHORTEST_TEST_S = 0.1, LONGEST_TEST_S = 3;
static const double ENERGY_TEST_FACTOR = 2, SHORTEST_ENERGY_TEST_S = 0.5;
// One prompt may take up to this share, since batch sizes and attention show only in long ones.
static const double PROMPT_SHARE = 1.0 / 25;

static bool open_folder(struct tuning *tuning, struct error *error) {
    if (!writer_check_folder(tuning->folder, error))
        return false;

    char *log = string_format("%s/running.tmp", tuning->folder);
    int status = os_make_private_folder(tuning->folder);
    if (status >= 0)
        status = tuning->log_fd = os_claim_file(log, false);
    if (status >= 0)
        os_remove_file(log);
    free(log);
    return status >= 0 ||
           FAIL(error, "cannot use the folder %s: %s", tuning->folder, os_error_text(status));
}

// The variables that the user gave belong to what was measured, but a key stays where it was.
static void add_variables(const struct tuning *tuning, struct strings *command) {
    const struct strings *unset = &tuning->plan->session.unset_variables,
                         *set = &tuning->workload.set_variables;
    strings_add(command, "env");
    for (size_t i = 0; i < unset->count; i++) {
        strings_add(command, "-u");
        strings_add(command, unset->items[i]);
    }

    for (size_t i = 0; i < set->count; i++) {
        char *masked = secrets_mask_pair(set->items[i], NULL);
        if (string_equal(masked, set->items[i]))
            strings_add(command, masked);
        free(masked);
    }
    if (command->count == 1)
        strings_free(command);
}

// Notes it in the record, and returns it for a shell. The caller frees it.
static char *set_command(struct tuning *tuning, struct setting setting) {
    const struct bench_model *model = tuning->plan->model;
    char *flags = knobs_spell(&tuning->knobs, setting);
    struct strings command = {0}, masked = {0};
    add_variables(tuning, &command);
    strings_add(&command, tuning->plan->program);
    strings_add(&command, model->kind == MODEL_FILE ? "-m" : "-hf");
    strings_add(&command, model->kind == MODEL_FILE ? model->files.items[0] : model->name);
    strings_add_all(&command, &tuning->flags);
    strings_add_split(&command, flags, " ");

    secrets_mask_command(&command, NULL, &masked);
    json_put(tuning->record, "command", json_of_strings(&masked));
    char *line = shell_words(&command);
    strings_free(&masked);
    strings_free(&command);
    free(flags);
    return line;
}

static void begin_record(struct tuning *tuning) {
    const struct tune_plan *plan = tuning->plan;
    json_t *record = tuning->record;
    json_put_text(record, "model", plan->model->typed);
    json_put_text(record, "goal", TUNE_GOALS[plan->goal]);
    json_put_text(record, "verdict", VERDICT_NAMES[VERDICT_UNCONFIRMED]);
    json_put(record, "stopped", json_true());
    free(set_command(tuning, DEFAULT_SETTING));

    json_put_number(record, "duration_s", seconds_of(plan->duration_ns));
    json_put_number(record, "least_agreement_pct", plan->least_agreement_pct);
    json_put_number(record, "most_kl_divergence", plan->most_kl_divergence);
    json_put(record, "trials", json_array());
}

static bool prepare(struct tuning *tuning, struct error *error) {
    const struct tune_plan *plan = tuning->plan;
    if (!child_prepare(error) || !environment_make(&plan->session, &tuning->workload, error) ||
        !open_folder(tuning, error))
        return false;

    tuning->facts = (struct knob_facts){plan->goal, .flags = plan->flags,
                                        .environment = &tuning->workload.environment,
                                        .cpus = survey_own_cpus(plan->session.sensors.sysroot)};

    if (!user_has_set(&tuning->facts, "-c --ctx-size", "LLAMA_ARG_CTX_SIZE"))
        strings_add_split(&tuning->flags, "-c " USUAL_CONTEXT, " ");
    strings_add_all(&tuning->flags, plan->flags);

    double test_s =
        fmin(LONGEST_TEST_S, fmax(SHORTEST_TEST_S, TEST_SHARE * seconds_of(plan->duration_ns)));
    if (plan->goal == GOAL_ENERGY)
        test_s = fmax(SHORTEST_ENERGY_TEST_S, ENERGY_TEST_FACTOR * test_s);
    tuning->test_ns = ns_of(test_s);
    tuning->model = string_copy(plan->model->typed);
    begin_record(tuning);
    return true;
}

// All trials run the same test: the longest that the default's speed allows.
static void choose_test(struct tuning *tuning, double tokens_per_s) {
    const bool is_prefill = tuning->plan->goal == GOAL_PREFILL;
    const double fitting = tokens_per_s * seconds_of(tuning->test_ns),
                 bearable = tokens_per_s * PROMPT_SHARE * seconds_of(tuning->plan->duration_ns);

    double tokens = is_prefill ? 2048 : 128;
    while (tokens > (is_prefill ? 512 : 16) && tokens > fitting)
        tokens /= 2;
    while (is_prefill && tokens > 64 && tokens > bearable)
        tokens /= 2;

    tuning->facts.prompt_tokens = is_prefill ? tokens : 0;
    tuning->test = string_format(is_prefill ? "pp%.0f" : "tg%.0f", tokens);
}

static void choose_knobs(struct tuning *tuning) {
    char *help = trials_ask(tuning, "--help");
    char *devices =
        help_offers(help, "--list-devices") ? trials_ask(tuning, "--list-devices") : NULL;
    tuning->facts.help = help;
    tuning->facts.devices = devices;
    tuning->knobs = knobs_choose(&tuning->facts);
    tuning->facts.help = tuning->facts.devices = NULL;
    free(devices);
    free(help);
}

static json_t *knobs_to_json(const struct knobs *knobs) {
    json_t *list = json_array();
    for (size_t i = 0; i < MOST_KNOBS; i++) {
        const struct knob *knob = &knobs->items[i];
        json_t *values = json_of_strings(&knob->values);
        json_array_remove(values, 0);
        json_array_append_new(list, json_pack("{s:s,s:o,s:s?}", "name", knob->name, "values",
                                              values, "why_not_searched", knob->why_not));
    }
    return list;
}

static void note_result(struct tuning *tuning, const struct search_result *result) {
    json_t *record = tuning->record, *gain = json_object();
    char *candidate = knobs_spell(&tuning->knobs, result->candidate);
    json_put_text(record, "verdict", VERDICT_NAMES[result->verdict]);
    json_put_text(record, "candidate", *candidate ? candidate : NULL);
    json_put_number(record, "untried_values", (double)(result->values - result->tried_values));
    free(candidate);

    json_put_number(gain, "ratio", result->gain.ratio);
    json_put_number(gain, "low", result->gain.low);
    json_put_number(gain, "high", result->gain.high);
    json_put_number(gain, "pairs", (double)result->gain.pairs);
    json_put(record, "gain", gain);
}

// Returns the setting to use.
static struct setting search(struct tuning *tuning) {
    struct search_plan plan = {.knob_count = MOST_KNOBS,
                               trials_measure,
                               trials_check,
                               tuning->reference_s,
                               trials_left_s,
                               tuning};
    size_t values = 0;
    for (size_t i = 0; i < MOST_KNOBS; i++) {
        const struct knob *knob = &tuning->knobs.items[i];
        plan.knobs[i] = (struct knob_shape){knob->values.count, knob->is_ordered, knob->is_lossy};
        values += knob->values.count - 1;
    }

    json_put(tuning->record, "knobs", knobs_to_json(&tuning->knobs));
    if (values == 0) {
        error_set(&tuning->error, "there is nothing to tune: llama-server's --help offers none of "
                                  "the settings that matter here, or you have set them all");
        return DEFAULT_SETTING;
    }

    struct search_result result = search_run(&plan);
    note_result(tuning, &result);
    if (tuning->trial_s == 0 && trials_left_s(tuning) > 0)
        error_set(&tuning->error, "the default settings give no figure in the test %s",
                  tuning->test);
    return result.verdict == VERDICT_GAIN ? result.candidate : DEFAULT_SETTING;
}

// A download takes none of the time, so the clock then starts after the first trial.
static struct setting find_setting(struct tuning *tuning) {
    const struct tune_plan *plan = tuning->plan;
    const bool may_download = plan->model->kind == MODEL_HUGGING_FACE;
    tuning->end_ns = tuning->began_ns + (may_download ? LONGEST_NS : plan->duration_ns);
    if (!plan->session.is_quiet)
        complain(0, "tuning for %s, for up to %s%s. Ctrl-C keeps what is known by then.",
                 TUNE_GOALS[plan->goal], show_seconds(seconds_of(plan->duration_ns)).text,
                 may_download ? " once the model has been downloaded" : "");

    double tokens_per_s = trials_begin(tuning);
    if (isnan(tokens_per_s))
        return DEFAULT_SETTING;
    if (may_download)
        tuning->end_ns = os_now_ns() + plan->duration_ns;

    choose_test(tuning, tokens_per_s);
    choose_knobs(tuning);
    return trials_left_s(tuning) > 0 ? search(tuning) : DEFAULT_SETTING;
}

static void print_summary(const struct tuning *tuning) {
    struct style style = style_of(OS_STDERR);
    struct text out = {0};
    text_add(&out, "\n");
    tune_write(tuning->record, style, &out);
    style_paragraph(&out, style, BOLD, "Saved", 9, tuning->folder);
    text_add(&out, "\n");
    os_write_all(OS_STDERR, out.data, out.length);
    free(out.data);
}

// Without a first trial it is not even known that the default runs.
static bool check_has_answer(const struct tuning *tuning, struct error *error) {
    if (*tuning->error.message)
        return FAIL(error, "%s", tuning->error.message);
    if (!tuning->reference && child_was_interrupted())
        return FAIL(error, "the tuning was stopped before its first trial had ended");
    return tuning->reference ||
           FAIL(error, "the first trial took all of the time; give a longer --duration");
}

// A quiet run must still say that the default was not shown to be as good.
static void print_result(const struct tuning *tuning) {
    const char *verdict = json_text_at(tuning->record, "verdict");
    if (!tuning->plan->session.is_quiet)
        print_summary(tuning);
    else if (string_equal(verdict, VERDICT_NAMES[VERDICT_UNCONFIRMED]))
        complain(0,
                 "the tuning ended before it could tell, so the command has the default settings");
}

static int conclude(struct tuning *tuning, struct setting setting) {
    struct error error;
    bool has_answer = check_has_answer(tuning, &error);
    char *command = set_command(tuning, setting);
    json_put(tuning->record, "stopped", json_boolean(!has_answer || child_was_interrupted()));
    if (json_array_size(json_object_get(tuning->record, "trials")))
        trials_save(tuning);

    int exit_code = EXIT_FAILED;
    if (has_answer) {
        struct text line = {0};
        text_addf(&line, "%s\n", command);
        print_result(tuning);
        exit_code = deliver(&line, NULL);
    }
    free(command);

    if (!has_answer || !check_has_answer(tuning, &error)) // the last write may have failed
        return complain(EXIT_FAILED, "%s", error.message);
    return child_was_interrupted() ? EXIT_FAILED : exit_code;
}

static void tuning_free(struct tuning *tuning) {
    os_close(tuning->log_fd);
    json_decref(tuning->record);
    workload_free(&tuning->workload);
    strings_free(&tuning->flags);
    knobs_free(&tuning->knobs);
    free(tuning->folder);
    free(tuning->model);
    free(tuning->test);
    free(tuning->reference);
}

int tune_run(const struct tune_plan *plan) {
    struct error error;
    if (!supervisor_open(true, &error)) // under sudo, the runs start as root to open their sensors
        return complain(EXIT_FAILED, "%s", error.message);

    char *folder = plan->session.folder ? string_copy(plan->session.folder) : dated_folder();
    struct tuning tuning = {plan, folder, -1, os_now_ns(), .record = json_object()};
    bool is_borrowed = os_user_borrow(&error), makes_folder = !os_exists(folder);
    int exit_code = is_borrowed && prepare(&tuning, &error)
                        ? conclude(&tuning, find_setting(&tuning))
                        : complain(EXIT_FAILED, "%s", error.message);

    if (makes_folder) // it goes only if it is empty
        os_remove_folder(folder);
    os_user_return();
    tuning_free(&tuning);
    return supervisor_close(exit_code);
}
