#include "sweep/folder.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/parse/parse.h"
#include "base/unicode.h"
#include "os/file.h"

#define FILE_LOG "running.log"
#define FILE_SCRATCH "running.tmp"
#define SET_ASIDE "interrupted"

// A sweep none of whose runs could start has nothing to lose, and must not block the next try.
static bool has_no_runs(const char *path) {
    struct ledger ledger = {0};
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
               FAIL(error, "%s holds a sweep; add --resume to finish it, or name another folder",
                    path);
    struct strings names = {0};
    int status = os_list_folder(path, &names);
    bool is_empty = names.count == 0;
    strings_free(&names);
    if (status < 0 && status != UV_ENOENT)
        return FAIL(error, "cannot sweep into %s: %s", path, os_error_text(status));
    return is_empty || FAIL(error, "%s is not empty%s; name a new or empty folder with -o", path,
                            resumes ? ", and holds no sweep to resume" : "");
}

static bool claim(struct sweep_folder *folder, void (*on_wait)(const char *path),
                  struct error *error) {
    char *path = string_format("%s/" FILE_LOG, folder->path);
    int status = os_make_private_folder(folder->path);
    status = status < 0 ? status : os_claim_file(path, false);
    // Its holder removes it at the end, so after a wait the name is claimed anew.
    while (status == UV_EAGAIN) {
        on_wait(folder->path);
        os_close(os_claim_file(path, true));
        status = os_claim_file(path, false);
    }
    folder->lock_fd = status;
    free(path);

    path = string_format("%s/" FILE_SCRATCH, folder->path);
    if (status >= 0 && (status = folder->log_fd = os_claim_file(path, false)) >= 0)
        os_remove_file(path);
    free(path);
    return status >= 0 ||
           FAIL(error, "cannot sweep into %s: %s", folder->path, os_error_text(status));
}

// A run that was refused is tried again, since the cause may have been mended.
static void prepare_to_resume(struct ledger *ledger) {
    size_t kept = 0;
    for (size_t i = 0; i < ledger->attempts.count; i++) {
        struct attempt attempt = ledger->attempts.items[i];
        attempt.state = attempt.state == ATTEMPT_RUNNING ? ATTEMPT_INTERRUPTED : attempt.state;
        if (attempt.state == ATTEMPT_REFUSED)
            attempt_free(&attempt);
        else
            ledger->attempts.items[kept++] = attempt;
    }
    ledger->attempts.count = kept;
}

static bool resume(struct sweep_folder *folder, struct error *error) {
    struct ledger wanted = folder->ledger;
    bool ok = ledger_read(folder->path, &folder->ledger, error) &&
              (ledger_check_plan(&folder->ledger, &wanted, error) ||
               FAIL(error, "cannot resume %s: %s. Repeat that, or sweep into another folder",
                    folder->path, error->message));
    prepare_to_resume(&folder->ledger);
    ledger_free(&wanted);
    return ok;
}

bool folder_open(struct sweep_folder *folder, const struct sweep_plan *plan, bool resumes,
                 void (*on_wait)(const char *path), struct error *error) {
    folder->lock_fd = folder->log_fd = -1;
    ledger_begin(plan, &folder->ledger);
    if (!check_free(folder->path, resumes, error) || !claim(folder, on_wait, error))
        return false;
    if (ledger_exists(folder->path) &&
        !(check_free(folder->path, resumes, error) && (!resumes || resume(folder, error))))
        return false;
    return ledger_write_whole(folder->path, &folder->ledger, error);
}

// Within the sweep's folder. The caller frees it.
static char *find_spare_name(const char *path, const char *run_folder) {
    char *slug = string_copy(run_folder), *name = NULL, *whole = NULL;
    slug[strcspn(slug, "/")] = '-';
    for (int number = 1; !whole || os_exists(whole); number++) {
        free(name);
        free(whole);
        name = string_format(SET_ASIDE "/%s-try-%d", slug, number);
        whole = string_format("%s/%s", path, name);
    }
    free(whole);
    free(slug);
    return name;
}

static bool set_aside(struct sweep_folder *folder, const char *from, const char *run_folder,
                      struct error *error) {
    char *name = find_spare_name(folder->path, run_folder);
    char *parent = string_format("%s/" SET_ASIDE, folder->path),
         *to = string_format("%s/%s", folder->path, name);
    int status = os_make_folders(parent);
    status = status < 0 ? status : os_rename(from, to);
    for (size_t i = 0; status == 0 && i < folder->ledger.attempts.count; i++) {
        struct attempt *attempt = &folder->ledger.attempts.items[i];
        if (string_equal(attempt->folder, run_folder)) {
            free(attempt->folder);
            attempt->folder = string_copy(name);
        }
    }
    if (status < 0)
        error_set(error, "cannot move %s to %s: %s", from, to, os_error_text(status));
    free(to);
    free(parent);
    free(name);
    return status == 0 && ledger_write_whole(folder->path, &folder->ledger, error);
}

bool folder_make_room(struct sweep_folder *folder, const char *run_folder, struct error *error) {
    char *path = string_format("%s/%s", folder->path, run_folder);
    bool ok = !os_exists(path) || set_aside(folder, path, run_folder, error);
    os_empty_file(folder->log_fd);
    free(path);
    return ok;
}

void folder_read_log(const struct sweep_folder *folder, struct strings *lines) {
    char tail[4096];
    uint64_t size_bytes = os_size_bytes(folder->log_fd);
    uint64_t from = size_bytes > sizeof tail ? size_bytes - sizeof tail : 0;
    int count = os_read_at(folder->log_fd, tail, sizeof tail, (int64_t)from);
    char *text = unicode_repair(tail, count > 0 ? (size_t)count : 0);
    ansi_strip(text);
    strings_add_split(lines, text, "\r\n");
    free(text);
}

void folder_settle(struct sweep_folder *folder) {
    if (folder->ledger.appended) // if this fails, the changes stay in their own file
        ledger_write_whole(folder->path, &folder->ledger, &(struct error){""});
}

void folder_close(struct sweep_folder *folder) {
    char *path = string_format("%s/" FILE_LOG, folder->path);
    if (folder->lock_fd >= 0)
        os_remove_file(path);
    os_close(folder->lock_fd);
    os_close(folder->log_fd);
    ledger_free(&folder->ledger);
    free(path);
}
