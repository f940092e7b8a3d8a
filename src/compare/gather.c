#include "compare/gather.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compare/ledger.h"
#include "os/file.h"
#include "os/system.h"
#include "recording/format.h"
#include "report/setup.h"

#define NO_LABEL "?"

struct gatherer {
    const struct gathering *gathering;
    struct comparison *comparison;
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

// A recording that cannot be read is a run that is left out, like any other that went wrong.
static void read_run(const struct gathering *gathering, struct compared_run *run) {
    struct recording recording;
    struct summary summary = {0};
    struct error error;
    bool ok = recording_load(run->folder, &recording, &error);
    if (ok) {
        compared_run_identify(&recording, run);
        settings_override(&recording.settings, gathering->changes);
        ok = gathering->redaction
                 ? summary_make_redacted(gathering->redaction, &recording, &summary, &error)
                 : summary_make(&recording, &summary, &error);
    }
    if (ok) {
        compared_run_digest(&summary, run);
        run->repeat_command = setup_repeat_command(&summary);
    } else {
        run->left_out = string_format("it cannot be analysed: %s", error.message);
    }
    summary_free(&summary);
    recording_free(&recording);
}

// A run that does not count can still say why.
static void read_left_out(struct compared_run *run) {
    struct recording recording;
    struct error error;
    recording_load(run->folder, &recording, &error);
    compared_run_explain(&recording, run);
    recording_free(&recording);
}

// Takes over the name.
static size_t add_arm(struct comparison *comparison, char *name, const char *folder) {
    ARRAY_PUSH(&comparison->arms, (struct arm){.name = name, .folder = string_copy(folder)});
    return comparison->arms.count - 1;
}

static struct arm *arm_by_label(struct gatherer *gatherer, struct compared_run *run) {
    struct comparison *comparison = gatherer->comparison;
    const char *label = gatherer->gathering->label, *value = json_text_at(run->labels, label);
    if (!value && !run->left_out)
        run->left_out = string_format("it has no label '%s'", label);
    run->round = 0;

    size_t index = string_index_number(&gatherer->labels, value ? value : NO_LABEL);
    if (index == comparison->arms.count) {
        json_t *values = json_object();
        json_put_text(values, label, value ? value : NO_LABEL);
        ARRAY_PUSH(&comparison->arms, (struct arm){.name = arm_name_of(values), .values = values});
    }
    return &comparison->arms.items[index];
}

// Takes over the run. Under --by, `arm` is ignored.
static bool add_run(struct gatherer *gatherer, size_t arm, struct compared_run run) {
    const char *label = gatherer->gathering->label;
    char *real_path = run.left_out ? NULL : os_real_path(run.folder);
    bool ok = !real_path || string_index_add(&gatherer->real_paths, real_path) ||
              FAIL(gatherer->error, "%s is given twice, and a run counts once", run.folder);
    free(real_path);
    if (!run.left_out)
        read_run(gatherer->gathering, &run);
    else
        read_left_out(&run);
    struct arm *owner =
        label ? arm_by_label(gatherer, &run) : &gatherer->comparison->arms.items[arm];
    arm_add_run(owner, run);
    return ok;
}

static struct compared_run run_of_attempt(const char *folder, const struct attempt *attempt) {
    struct compared_run run = {string_format("%s/%s", folder, attempt->folder), attempt->round};
    run.has_failed = attempt->state == ATTEMPT_FAILED || attempt->state == ATTEMPT_REFUSED;
    run.was_interrupted =
        attempt->state == ATTEMPT_RUNNING || attempt->state == ATTEMPT_INTERRUPTED;
    if (attempt->reason)
        run.left_out = string_format("it did not start: %s", attempt->reason);
    else if (run.has_failed)
        run.left_out = string_format("it failed with exit code %.0f", attempt->exit_code);
    else if (attempt->state == ATTEMPT_RUNNING)
        run.left_out = string_copy("it is still running, or its sweep was killed");
    else if (attempt->state == ATTEMPT_INTERRUPTED)
        run.left_out = string_copy("it was interrupted");
    return run;
}

static void add_sweep_arms(struct gatherer *gatherer, const char *folder, const char *name,
                           const struct ledger *ledger) {
    struct comparison *comparison = gatherer->comparison;
    size_t index;
    json_t *values;
    gatherer->sweep_count++;
    json_array_foreach (ledger->arms, index, values) {
        char *own = arm_name_of(values);
        bool has_prefix = !gatherer->is_alone || !*own;
        add_arm(comparison,
                string_format("%s%s%s", has_prefix ? name : "", has_prefix && *own ? " " : "", own),
                folder);
        struct arm *arm = ARRAY_LAST(&comparison->arms);
        arm->values = json_incref(values);
        arm->sweep = gatherer->sweep_count;
        arm->rounds = json_number_at(ledger->plan, "rounds");
        arm->seed = json_number_at(ledger->plan, "seed");
        json_strings_at(ledger->plan, "command", &arm->command);
        free(own);
    }
}

static bool add_sweep(struct gatherer *gatherer, const char *folder, const char *name) {
    struct ledger ledger;
    size_t first_arm = gatherer->comparison->arms.count;
    bool ok = ledger_read(folder, &ledger, gatherer->error);
    if (ok && !gatherer->gathering->label)
        add_sweep_arms(gatherer, folder, name, &ledger);
    for (size_t i = 0; ok && i < ledger.attempts.count; i++)
        ok = add_run(gatherer, first_arm + ledger.attempts.items[i].arm,
                     run_of_attempt(folder, &ledger.attempts.items[i]));
    size_t ended = ledger.attempts.count - ledger_count(&ledger, ATTEMPT_RUNNING) -
                   ledger_count(&ledger, ATTEMPT_INTERRUPTED);
    if (ok && ended < ledger_planned(&ledger))
        warn(&gatherer->comparison->warnings, WARNING_UNFINISHED, folder,
             "A sweep has made %zu of its %zu runs. To make the rest, repeat its command "
             "with --resume after `sweep`.",
             ended, ledger_planned(&ledger));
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
    return os_exists(folder) ? FAIL(error,
                                    "%s is no recording, and holds none. Give a folder that "
                                    "`infermeter run`, `soak` or `sweep` has made",
                                    folder)
                             : FAIL(error, "there is nothing at %s", folder);
}

static bool add_folder(struct gatherer *gatherer, const char *folder, const char *name) {
    if (ledger_exists(folder))
        return add_sweep(gatherer, folder, name);
    struct strings recordings = {0};
    if (is_recording(folder))
        strings_add(&recordings, folder);
    else
        list_entries(folder, is_recording, &recordings);
    bool ok = recordings.count || refuse_folder(folder, gatherer->error);
    size_t arm =
        gatherer->gathering->label ? 0 : add_arm(gatherer->comparison, string_copy(name), folder);
    for (size_t i = 0; ok && i < recordings.count; i++)
        ok = add_run(gatherer, arm, (struct compared_run){string_copy(recordings.items[i])});
    strings_free(&recordings);
    return ok;
}

// The length of the leading folders that all paths share, and that their names can do without.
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
static bool list_folders(const struct strings *given, struct strings *folders,
                         struct error *error) {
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
    return folders->count || refuse_folder(given->items[0], error);
}

static bool check_label_is_used(const struct gatherer *gatherer) {
    const char *label = gatherer->gathering->label;
    const struct comparison *comparison = gatherer->comparison;
    for (size_t i = 0; label && i < comparison->arms.count; i++) {
        const struct arm *arm = &comparison->arms.items[i];
        if (arm->runs.count || !string_equal(json_text_at(arm->values, label), NO_LABEL))
            return true;
    }
    return !label || FAIL(gatherer->error,
                          "no run gave a figure, because none has the label '%s'. A run gets it "
                          "from --label %s=VALUE, or from a sweep's -L",
                          label, label);
}

bool gather_arms(const struct gathering *gathering, struct comparison *comparison,
                 struct error *error) {
    struct strings folders = {0};
    bool ok = list_folders(gathering->folders, &folders, error);
    struct gatherer gatherer = {gathering, comparison, .is_alone = folders.count == 1, error};
    size_t shared = ok ? shared_length(&folders) : 0;
    for (size_t i = 0; ok && i < folders.count; i++)
        ok = add_folder(&gatherer, folders.items[i], folders.items[i] + shared);
    for (size_t i = 0; i < comparison->arms.count; i++) {
        struct arm *arm = &comparison->arms.items[i];
        if (!arm->sweep && arm->runs.count)
            strings_add_all(&arm->command, &arm->runs.items[0].command);
    }
    ok = ok && (comparison->arms.count == 0 || check_label_is_used(&gatherer));
    string_index_free(&gatherer.real_paths);
    string_index_free(&gatherer.labels);
    strings_free(&folders);
    return ok && (comparison->arms.count || FAIL(error, "there are no runs yet"));
}
