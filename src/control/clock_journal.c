// Keeps the clocks' original values on disk while they are locked.
#include "control/clock_journal.h"

#include <stdlib.h>
#include <uv.h>

#include "os/file.h"
#include "os/nofollow.h"
#include "os/system.h"

#define FOLDER "run/infermeter"
#define JOURNAL "clocks.json"
#define LOCK "clocks.lock"

enum { JOURNAL_FORMAT = 1, LOCK_TRIES = 150, LOCK_PAUSE_MS = 10 };

static int make_folder(const char *sysroot) {
    int root = os_open_folder_nofollow(sysroot, "");
    int status = os_make_folder_in(root, "run");
    int run = os_open_folder_nofollow(sysroot, "run");
    if (status >= 0 || run >= 0)
        status = os_make_folder_in(run, "infermeter");

    os_close(run);
    os_close(root);
    return status < 0 ? status : os_open_folder_nofollow(sysroot, FOLDER);
}

static char *holder_of(int folder_fd) {
    struct text note = {0};
    os_read_in(folder_fd, LOCK, &note);
    return note.data;
}

bool journal_open(const char *sysroot, const char *holder, struct journal *journal,
                  struct error *error) {
    *journal = (struct journal){make_folder(sysroot), UV_EBUSY};
    int folder = journal->folder_fd;
    if (folder >= 0 && !os_is_private_in(folder, "."))
        return FAIL(error,
                    "%s/" FOLDER " can be written by another user, so its journal cannot be "
                    "trusted; use sudo, or remove the folder",
                    sysroot);

    // The guardian of a run that has just died may still be restoring.
    for (int i = 0;
         i < LOCK_TRIES && (journal->lock_fd = os_lock_in(folder, LOCK, holder)) == UV_EBUSY; i++)
        uv_sleep(LOCK_PAUSE_MS);

    if (journal->lock_fd == UV_EBUSY) {
        char *other = holder_of(folder);
        error_set(error, "the clocks are locked by another run, %s; wait for it to end", other);
        free(other);
    } else if (journal->lock_fd < 0) {
        error_set(error, "cannot keep a journal in %s/" FOLDER ": %s%s", sysroot,
                  os_error_text(journal->lock_fd),
                  journal->lock_fd == UV_EACCES ? "; use sudo" : "");
    }
    return journal->lock_fd >= 0;
}

bool journal_write(const struct journal *journal, const struct clock_settings *settings,
                   struct error *error) {
    json_t *json = json_object();
    struct text document = {0};
    char *boot = os_boot_id();
    json_put_number(json, "format", JOURNAL_FORMAT);
    json_put_text(json, "boot_id", boot);
    json_put_number(json, "guardian_pid", uv_os_getpid());
    json_put(json, "settings", clock_settings_to_json(settings));
    json_add_document(&document, json);

    int status = os_replace_in(journal->folder_fd, JOURNAL, document.data);
    free(document.data);
    free(boot);
    return status == 0 || FAIL(error, "cannot write %s" JOURNAL_PATH ": %s", settings->sysroot,
                               os_error_text(status));
}

static json_t *load(int folder_fd, int *status) {
    struct text content = {0};
    *status = os_read_in(folder_fd, JOURNAL, &content);
    json_t *json = json_loads(content.data, 0, NULL);
    free(content.data);
    return json;
}

static bool is_from_earlier_boot(const json_t *json) {
    char *boot = os_boot_id();
    const char *written = json_text_at(json, "boot_id");
    bool is_earlier = written && !string_equal(written, boot);
    free(boot);
    return is_earlier;
}

bool journal_read(const struct journal *journal, struct clock_settings *settings,
                  struct error *error) {
    int status;
    json_t *json = load(journal->folder_fd, &status);
    const char *fault = NULL;
    if (status < 0)
        fault = os_error_text(status);
    else if (!os_is_private_in(journal->folder_fd, JOURNAL))
        fault = "another user can write it";

    if (!fault && is_from_earlier_boot(json)) {
        journal_remove(journal);
        strings_add(&settings->notes, "discarded the saved clocks from an earlier boot, because "
                                      "the reboot has already reset them");
    } else if (!fault && (json_number_at(json, "format") != JOURNAL_FORMAT ||
                          !clock_settings_from_json(json_object_get(json, "settings"), settings))) {
        fault = "it is damaged, from a newer version, or names a file that is no clock";
    }

    json_decref(json);
    return !fault || status == UV_ENOENT ||
           FAIL(error,
                "cannot use %s" JOURNAL_PATH ": %s. Nothing was changed; a reboot resets the "
                "clocks, or set them by hand and remove the file",
                settings->sysroot, fault);
}

void journal_remove(const struct journal *journal) {
    os_remove_in(journal->folder_fd, JOURNAL);
}

void journal_close(struct journal *journal) {
    os_close(journal->lock_fd);
    os_close(journal->folder_fd);
    *journal = (struct journal){-1, -1};
}

bool journal_exists(const char *sysroot) {
    char *path = string_format("%s" JOURNAL_PATH, sysroot);
    struct os_file_info info;
    int status = os_file_info(path, &info);
    free(path);
    return status != UV_ENOENT;
}

char *journal_describe(const char *sysroot) {
    int folder = os_open_folder_nofollow(sysroot, FOLDER), status;
    json_t *json = load(folder, &status);
    char *sentence = NULL;
    if (status == 0 && os_is_locked_in(folder, LOCK)) {
        char *holder = holder_of(folder);
        sentence = string_format("Another run, %s, has the clocks locked.", holder);
        free(holder);
    } else if (status == 0 && !is_from_earlier_boot(json)) {
        sentence = string_copy("A run was killed before it could restore the clocks, so they may "
                               "still be locked. Their original values are in " JOURNAL_PATH
                               ". Put them back with: sudo infermeter restore");
    }

    json_decref(json);
    os_close(folder);
    return sentence;
}
