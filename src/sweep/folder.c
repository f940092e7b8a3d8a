// Takes a sweep's folder, new or to resume, and leaves it again.
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "os/file.h"
#include "session/output.h"
#include "sweep/sweep.h"

#define FILE_LOCK "running.log"
#define FILE_SCRATCH "running.tmp"
#define SET_ASIDE "interrupted"

// A sweep none of whose runs could start has nothing to lose, and must not block the next try.
static bool has_no_runs(const char *path) {
    struct ledger ledger;
    bool has_none = ledger_read(path, &ledger, &(struct error){""});
    for (size_t i = 0; has_none && i < ledger.attempts.count; i++) {
        char *run = string_format("%s/%s", path, ledger.attempts.items[i].folder);
        enum attempt_state state = ledger.attempts.items[i].state;
        has_none = (state == ATTEMPT_REFUSED || state == ATTEMPT_INTERRUPTED) && !os_exists(run);
        free(run);
    }

    ledger_free(&ledger);
    return has_none;
}

static bool check_free(const char *path, bool resumes, struct error *error) {
    if (ledger_exists(path))
        return resumes || has_no_runs(path) ||
               FAIL(error,
                    "%s already holds a sweep; add --resume to finish it, or name another folder",
                    path);

    struct strings names = {0};
    int status = os_list_folder(path, &names);
    bool is_empty = names.count == 0;
    strings_free(&names);

    if (status < 0 && status != UV_ENOENT)
        return FAIL(error, "cannot use the folder %s: %s", path, os_error_text(status));
    return is_empty || FAIL(error, "%s is not empty%s; name a new or empty folder with -o", path,
                            resumes ? ", and holds no sweep to resume" : "");
}

// Its holder removes the file at the end, so after a wait the name is claimed anew.
static int claim_lock(const char *folder) {
    char *path = string_format("%s/" FILE_LOCK, folder);
    int fd;
    while ((fd = os_claim_file(path, false)) == UV_EAGAIN) {
        complain(0, "waiting for the sweep or run that is still using %s", folder);
        os_close(os_claim_file(path, true));
    }

    free(path);
    return fd;
}

static int open_nameless_file(const char *folder) {
    char *path = string_format("%s/" FILE_SCRATCH, folder);
    int fd = os_claim_file(path, false);
    if (fd >= 0)
        os_remove_file(path);
    free(path);
    return fd;
}

static bool claim(struct sweep *sweep, struct error *error) {
    const char *folder = sweep->plan->folder;
    int status = os_make_private_folder(folder);
    if (status >= 0)
        status = sweep->lock_fd = claim_lock(folder);
    if (status >= 0)
        status = sweep->log_fd = open_nameless_file(folder);
    return status >= 0 ||
           FAIL(error, "cannot use the folder %s: %s", folder, os_error_text(status));
}

static struct ledger new_ledger(const struct sweep_plan *plan) {
    struct ledger ledger = {json_object(), json_incref(plan->arms), os_real_path(".")};
    json_put(ledger.plan, "lists", json_incref(plan->shown_lists));
    json_put_number(ledger.plan, "rounds", plan->rounds);
    json_put_number(ledger.plan, "seed", plan->seed);
    json_put(ledger.plan, "command", json_of_strings(&plan->shown_command));
    return ledger;
}

// The parts are compared as text, because the order of the lists numbers the arms.
static bool check_same_plan(const struct ledger *saved, const struct ledger *wanted,
                            struct error *error) {
    const char *key;
    json_t *part;
    json_object_foreach (wanted->plan, key, part) {
        char *before = json_dumps(json_object_get(saved->plan, key), JSON_ENCODE_ANY);
        char *now = json_dumps(part, JSON_ENCODE_ANY);

        bool is_same = string_equal(before, now);
        if (!is_same)
            error_set(error, "it was started with the %s %.800s, not %.800s", key,
                      before ? before : "missing", now);

        free(before);
        free(now);
        if (!is_same)
            return false;
    }

    if (!json_equal(saved->arms, wanted->arms))
        return FAIL(error, "the setups in its " FILE_SWEEP " do not match its lists");
    // Relative paths would name other files. A folder that is gone has most likely been renamed.
    if (saved->directory && os_exists(saved->directory) &&
        !string_equal(saved->directory, wanted->directory))
        return FAIL(error, "it was started from the folder %s", saved->directory);
    return true;
}

// A run that was refused is tried again, since the cause may have been mended.
static void prepare_to_resume(struct ledger *ledger) {
    size_t kept = 0;
    for (size_t i = 0; i < ledger->attempts.count; i++) {
        struct attempt attempt = ledger->attempts.items[i];
        if (attempt.state == ATTEMPT_RUNNING)
            attempt.state = ATTEMPT_INTERRUPTED;

        if (attempt.state == ATTEMPT_REFUSED)
            attempt_free(&attempt);
        else
            ledger->attempts.items[kept++] = attempt;
    }
    ledger->attempts.count = kept;
}

static bool resume(struct sweep *sweep, struct error *error) {
    const char *folder = sweep->plan->folder;
    struct ledger wanted = sweep->ledger;
    bool ok = ledger_read(folder, &sweep->ledger, error);
    if (ok && !check_same_plan(&sweep->ledger, &wanted, error))
        ok = FAIL(error, "cannot resume %s, because %s. Repeat that, or sweep into another folder",
                  folder, error->message);

    prepare_to_resume(&sweep->ledger);
    ledger_free(&wanted);
    return ok;
}

bool folder_open(struct sweep *sweep, struct error *error) {
    const struct sweep_plan *plan = sweep->plan;
    sweep->ledger = new_ledger(plan);
    if (!check_free(plan->folder, plan->resumes, error) || !claim(sweep, error))
        return false;

    // Another sweep may have filled the folder while we waited for it.
    if (ledger_exists(plan->folder) &&
        !(plan->resumes ? resume(sweep, error) : check_free(plan->folder, false, error)))
        return false;
    return ledger_write_whole(plan->folder, &sweep->ledger, error);
}

// The name is within the sweep's folder. The caller frees it.
static char *find_spare_name(const char *folder, const char *run_folder) {
    int arm_length = (int)strcspn(run_folder, "/");
    for (int number = 1;; number++) {
        char *name = string_format(SET_ASIDE "/%.*s-%s-try-%d", arm_length, run_folder,
                                   path_basename(run_folder), number);
        char *path = string_format("%s/%s", folder, name);
        bool is_taken = os_exists(path);
        free(path);
        if (!is_taken)
            return name;
        free(name);
    }
}

static bool set_aside(struct sweep *sweep, const char *from, const char *run_folder,
                      struct error *error) {
    const char *folder = sweep->plan->folder;
    char *name = find_spare_name(folder, run_folder);
    char *parent = string_format("%s/" SET_ASIDE, folder),
         *to = string_format("%s/%s", folder, name);
    int status = os_make_folders(parent);
    if (status >= 0)
        status = os_rename(from, to);
    if (status < 0)
        error_set(error, "cannot move %s to %s: %s", from, to, os_error_text(status));

    for (size_t i = 0; status == 0 && i < sweep->ledger.attempts.count; i++) {
        struct attempt *attempt = &sweep->ledger.attempts.items[i];
        if (string_equal(attempt->folder, run_folder)) {
            free(attempt->folder);
            attempt->folder = string_copy(name);
        }
    }

    free(to);
    free(parent);
    free(name);
    return status == 0 && ledger_write_whole(folder, &sweep->ledger, error);
}

bool folder_make_room(struct sweep *sweep, const char *run_folder, struct error *error) {
    char *path = string_format("%s/%s", sweep->plan->folder, run_folder);
    bool ok = !os_exists(path) || set_aside(sweep, path, run_folder, error);
    free(path);
    return ok;
}

void folder_close(struct sweep *sweep) {
    char *path = string_format("%s/" FILE_LOCK, sweep->plan->folder);
    if (sweep->lock_fd >= 0)
        os_remove_file(path);
    free(path);

    os_close(sweep->lock_fd);
    os_close(sweep->log_fd);
    ledger_free(&sweep->ledger);
}
