// Turns the folders of a plan into arms of runs.
#include <stdlib.h>
#include <string.h>

#include "base/privacy/harmless.h"
#include "compare/comparison.h"
#include "compare/ledger.h"
#include "os/file.h"
#include "os/system.h"
#include "recording/format.h"

struct gatherer {
    struct comparison *comparison;
    const char *label;              // the plan's
    struct redaction *redaction;    // or NULL
    struct string_index real_paths; // of the runs so far
    struct string_index labels;     // the arms' values under --by
    size_t sweep_count;
    bool is_alone; // one folder holds all the arms
    struct error *error;
};

static bool is_recording(const char *folder) {
    char *path = string_format("%s/" FILE_RUN, folder);
    bool exists = os_exists(path);
    free(path);
    return exists;
}

static size_t find_arm_by_label(struct gatherer *gatherer, struct compared_run *run) {
    const char *value = json_text_at(run->labels, gatherer->label);
    if (!value && !run->left_out)
        run->left_out = string_format("it has no label '%s'", gatherer->label);
    run->round = 0;

    size_t index = string_index_number(&gatherer->labels, value ? value : NO_LABEL);
    if (index == gatherer->comparison->arms.count) {
        json_t *values = json_object();
        json_put_text(values, gatherer->label, value ? value : NO_LABEL);
        ARRAY_PUSH(&gatherer->comparison->arms,
                   (struct arm){.name = arm_name_of(values), .values = values});
    }
    return index;
}

// Takes over the run. Under --by, `arm` is ignored.
static bool add_run(struct gatherer *gatherer, size_t arm, struct compared_run run) {
    char *real_path = run.left_out ? NULL : os_real_path(run.folder);
    bool is_new = !real_path || string_index_add(&gatherer->real_paths, real_path);
    free(real_path);

    run_read(&run, &gatherer->comparison->plan->changes, gatherer->redaction);
    if (gatherer->label)
        arm = find_arm_by_label(gatherer, &run);
    arm_add_run(&gatherer->comparison->arms.items[arm], run);
    return is_new ||
           FAIL(gatherer->error, "%s is given twice, but a run can count only once", run.folder);
}

static bool add_attempt(struct gatherer *gatherer, const char *folder, size_t first_arm,
                        const struct attempt *attempt) {
    struct compared_run run = {string_format("%s/%s", folder, attempt->folder), attempt->round};
    run.has_failed = attempt->state == ATTEMPT_FAILED || attempt->state == ATTEMPT_REFUSED;
    run.was_interrupted = !attempt_has_ended(attempt);

    if (attempt->reason)
        run.left_out =
            string_format("it did not start: %s", gatherer->redaction ? HIDDEN : attempt->reason);
    else if (run.has_failed)
        run.left_out = string_format("it failed with exit code %.0f", attempt->exit_code);
    else if (attempt->state == ATTEMPT_RUNNING)
        run.left_out = string_copy("it is still running, or its sweep was killed");
    else if (attempt->state == ATTEMPT_INTERRUPTED)
        run.left_out = string_copy("it was interrupted");
    return add_run(gatherer, first_arm + attempt->arm, run);
}

static void add_sweep_arms(struct gatherer *gatherer, const char *folder, const char *name,
                           const struct ledger *ledger) {
    gatherer->sweep_count++;

    size_t index;
    json_t *values;
    json_array_foreach (ledger->arms, index, values) {
        struct arm arm = {.folder = string_copy(folder),
                          .values = json_incref(values),
                          .sweep = gatherer->sweep_count,
                          .rounds = json_number_at(ledger->plan, "rounds"),
                          .seed = json_number_at(ledger->plan, "seed")};
        json_strings_at(ledger->plan, "command", &arm.command);

        char *own = arm_name_of(values);
        if (!*own)
            arm.name = string_copy(name);
        else
            arm.name = gatherer->is_alone ? string_copy(own) : string_format("%s %s", name, own);
        free(own);
        ARRAY_PUSH(&gatherer->comparison->arms, arm);
    }
}

static bool add_sweep(struct gatherer *gatherer, const char *folder, const char *name) {
    struct ledger ledger;
    size_t first_arm = gatherer->comparison->arms.count;
    bool ok = ledger_read(folder, &ledger, gatherer->error);
    if (ok && !gatherer->label)
        add_sweep_arms(gatherer, folder, name, &ledger);
    for (size_t i = 0; ok && i < ledger.attempts.count; i++)
        ok = add_attempt(gatherer, folder, first_arm, &ledger.attempts.items[i]);

    if (ok && ledger_ended(&ledger) < ledger_planned(&ledger))
        warn(&gatherer->comparison->warnings, WARNING_UNFINISHED, folder,
             "A sweep has made only %zu of its %zu runs. To make the rest, repeat its command "
             "with --resume.",
             ledger_ended(&ledger), ledger_planned(&ledger));
    ledger_free(&ledger);
    return ok;
}

// Adds the paths of the folder's entries that `is_wanted` accepts.
static void list_entries(const char *folder, bool (*is_wanted)(const char *path),
                         struct strings *paths) {
    struct strings names = {0};
    os_list_folder(folder, &names);

    for (size_t i = 0; i < names.count; i++) {
        char *path = string_format("%s/%s", folder, names.items[i]);
        if (is_wanted(path))
            strings_add(paths, path);
        free(path);
    }
    strings_free(&names);
}

static bool holds_runs(const char *folder) {
    struct strings recordings = {0};
    list_entries(folder, is_recording, &recordings);
    bool holds = recordings.count || is_recording(folder) || ledger_exists(folder);
    strings_free(&recordings);
    return holds;
}

static bool refuse_folder(const char *folder, struct error *error) {
    if (!os_exists(folder))
        return FAIL(error, "there is nothing at %s", folder);
    return FAIL(error,
                "%s is not a recording, and holds none. Give a folder that `infermeter run`, "
                "`soak` or `sweep` has made",
                folder);
}

static bool add_recordings(struct gatherer *gatherer, const char *folder, const char *name) {
    struct comparison *comparison = gatherer->comparison;
    struct strings recordings = {0};
    if (is_recording(folder))
        strings_add(&recordings, folder);
    else
        list_entries(folder, is_recording, &recordings);

    size_t arm = comparison->arms.count;
    if (!gatherer->label)
        ARRAY_PUSH(&comparison->arms,
                   (struct arm){.name = string_copy(name), .folder = string_copy(folder)});

    bool ok = recordings.count || refuse_folder(folder, gatherer->error);
    for (size_t i = 0; ok && i < recordings.count; i++)
        ok = add_run(gatherer, arm, (struct compared_run){string_copy(recordings.items[i])});
    strings_free(&recordings);
    return ok;
}

// The length of the leading folders that all paths share, which the arms' names leave out.
static size_t shared_length(const struct strings *paths) {
    const char *first = paths->items[0];
    size_t length = (size_t)(path_basename(first) - first);
    for (size_t i = 1; i < paths->count; i++)
        while (length && (!strchr(OS_SEPARATORS, first[length - 1]) ||
                          strncmp(first, paths->items[i], length) != 0))
            length--;
    return length;
}

// A folder of recordings that is given alone stands for its entries.
static void list_folders(const struct strings *given, struct strings *folders) {
    for (size_t i = 0; i < given->count; i++) {
        char *folder = string_copy(given->items[i]);
        while (strlen(folder) > 1 && strchr(OS_SEPARATORS, folder[strlen(folder) - 1]))
            folder[strlen(folder) - 1] = '\0';

        if (given->count == 1 && !is_recording(folder) && !ledger_exists(folder))
            list_entries(folder, holds_runs, folders);
        else
            strings_add(folders, folder);
        free(folder);
    }
}

static bool check_arms(const struct gatherer *gatherer) {
    const struct arm *arms = gatherer->comparison->arms.items;
    const char *label = gatherer->label;
    if (gatherer->comparison->arms.count == 0)
        return FAIL(gatherer->error, "there are no runs to compare yet");

    bool has_one_arm = label && gatherer->comparison->arms.count == 1;
    if (has_one_arm && !arms->runs.count &&
        string_equal(json_text_at(arms->values, label), NO_LABEL))
        return FAIL(gatherer->error,
                    "no run gave a figure, because none has the label '%s'. A run gets it from "
                    "--label %s=VALUE, or from a sweep's -L",
                    label, label);
    return true;
}

bool gather_arms(struct comparison *comparison, struct redaction *redaction, struct error *error) {
    struct strings folders = {0};
    list_folders(&comparison->plan->folders, &folders);
    if (folders.count == 0)
        return refuse_folder(comparison->plan->folders.items[0], error);

    struct gatherer gatherer = {comparison, comparison->plan->label, redaction,
                                .is_alone = folders.count == 1, error};
    size_t shared = shared_length(&folders);
    bool ok = true;
    for (size_t i = 0; ok && i < folders.count; i++) {
        const char *folder = folders.items[i];
        ok = ledger_exists(folder) ? add_sweep(&gatherer, folder, folder + shared)
                                   : add_recordings(&gatherer, folder, folder + shared);
    }

    for (size_t i = 0; i < comparison->arms.count; i++) {
        struct arm *arm = &comparison->arms.items[i];
        if (!arm->sweep && arm->runs.count)
            strings_add_all(&arm->command, &arm->runs.items[0].command);
    }

    string_index_free(&gatherer.real_paths);
    string_index_free(&gatherer.labels);
    strings_free(&folders);
    return ok && check_arms(&gatherer);
}
