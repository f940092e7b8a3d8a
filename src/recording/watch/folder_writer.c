// Writes a watch's folder. Rows are only ever appended, and each holds all the totals, so whatever
// a kill or a full disk leaves is a whole recording up to its last whole line.
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "os/file.h"
#include "recording/format.h"
#include "recording/watch/folder.h"

#define FILE_LOCK "lock"

struct tier_file {
    char *path, *older_path;
    int fd;
    struct rows_end end;
    int64_t saved_number; // of its last row
    bool needs_sync;
};

struct watch_folder {
    char *path;
    int lock;
    bool was_made;  // by us
    bool is_unused; // so far, and it is ours
    struct tier_file files[TIER_COUNT];
    struct text lines;
};

static int finish(uv_fs_t *request, int status) {
    uv_fs_req_cleanup(request);
    return status;
}

static int cut_torn_line(const struct tier_file *file) {
    uv_fs_t request;
    return finish(&request, uv_fs_ftruncate(NULL, &request, file->fd, file->end.bytes, NULL));
}

static int open_file(struct tier_file *file) {
    uv_fs_t request;
    file->fd = finish(&request, uv_fs_open(NULL, &request, file->path,
                                           UV_FS_O_WRONLY | UV_FS_O_CREAT, 0666, NULL));
    return file->fd < 0 ? file->fd : cut_torn_line(file);
}

static int sync_file(struct tier_file *file) {
    uv_fs_t request;
    int status = 0;
    if (file->needs_sync)
        status = finish(&request, uv_fs_fdatasync(NULL, &request, file->fd, NULL));
    file->needs_sync = false;
    return status;
}

static int rotate(struct tier_file *file) {
    sync_file(file);
    int status = os_rename(file->path, file->older_path);
    if (status < 0)
        return status;

    os_close_and_clear(&file->fd);
    file->end = (struct rows_end){0};
    return 0;
}

static int append(struct tier_file *file, const struct text *lines) {
    int status = file->fd < 0 ? open_file(file) : 0;
    for (size_t done = 0; status >= 0 && done < lines->length; done += (size_t)status) {
        uv_fs_t request;
        uv_buf_t from = uv_buf_init(lines->data + done, (unsigned)(lines->length - done));
        status = finish(&request, uv_fs_write(NULL, &request, file->fd, &from, 1,
                                              file->end.bytes + (int64_t)done, NULL));
        if (status == 0)
            status = UV_EIO;
    }

    if (status < 0) {
        cut_torn_line(file);
        return status;
    }
    file->end = (struct rows_end){file->end.bytes + (int64_t)lines->length};
    file->needs_sync = true;
    return 0;
}

static int save_tier(struct watch_folder *folder, enum tier tier, const struct tallies *rows) {
    struct tier_file *file = &folder->files[tier];
    size_t first = rows->count;
    while (first > 0 && rows->items[first - 1].number > file->saved_number)
        first--;
    if (first == rows->count)
        return 0;

    int status = tier != TIER_DAYS && file->end.bytes >= WATCH_FILE_BYTES ? rotate(file) : 0;
    if (status < 0)
        return status;

    text_clear(&folder->lines);
    if (file->end.bytes == 0)
        tally_add_header(&folder->lines);
    if (file->end.lacks_line_end)
        text_add(&folder->lines, "\n");
    for (size_t i = first; i < rows->count; i++)
        tally_add_line(&rows->items[i], &folder->lines);

    status = append(file, &folder->lines);
    if (status == 0)
        file->saved_number = ARRAY_LAST(rows)->number;
    return status;
}

bool watch_folder_save(struct watch_folder *folder, const struct history *history, bool must_last,
                       struct error *error) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        int status = save_tier(folder, tier, &history->tiers[tier]);
        if (status == 0 && (tier == TIER_DAYS || (tier == TIER_SECONDS && must_last)))
            status = sync_file(&folder->files[tier]);
        if (status < 0)
            return FAIL(error, "cannot write %s: %s", folder->files[tier].path,
                        os_error_text(status));
    }
    return true;
}

bool watch_folder_describe(struct watch_folder *folder, const json_t *run, struct error *error) {
    char *path = string_format("%s/" FILE_RUN, folder->path), *text = json_document(run);
    // Only the second call makes it last, and it needs the file to be there.
    int status = os_exists(path) ? 0 : os_replace_file(path, text, strlen(text));
    if (status == 0)
        status = os_rewrite_file(path, text, strlen(text));

    folder->is_unused &= !os_exists(path);
    bool ok = status == 0 || FAIL(error, "cannot write %s: %s", path, os_error_text(status));
    free(text);
    free(path);
    return ok;
}

static bool is_draft(const char *name) {
    return string_starts_any(name, FILE_RUN " " FILE_SUMMARY " " FILE_PAGE) &&
           string_ends(name, ".tmp");
}

// A start that was killed early leaves empty files, and no run.json.
static bool holds_only_leftovers(const char *folder, const struct strings *names) {
    bool is_ours = true;
    for (size_t i = 0; i < names->count && is_ours; i++) {
        const char *name = names->items[i];
        char *path = string_format("%s/%s", folder, name);
        struct os_file_info info;
        is_ours = is_draft(name) ||
                  (string_is_listed(name, FILE_LOCK " days.csv minutes.csv seconds.csv") &&
                   os_file_info(path, &info) == 0 && info.size_bytes == 0);
        free(path);
    }
    return is_ours;
}

// Before anything is put into it.
static bool check_contents(const char *path, struct error *error) {
    struct strings names = {0};
    int status = os_list_folder(path, &names);
    bool ok = status >= 0 || status == UV_ENOENT ||
              FAIL(error, "cannot record into %s: %s", path, os_error_text(status));

    if (ok && !holds_only_leftovers(path, &names) && !watch_folder_is_one(path)) {
        struct history history = {0};
        if (!strings_contain(&names, FILE_RUN) || watch_folder_read(path, &history, error))
            error_set(error, "%s is not empty and holds no watch; name another folder with -o",
                      path);
        history_free(&history);
        ok = false;
    }
    strings_free(&names);
    return ok;
}

static bool lock(struct watch_folder *folder, struct error *error) {
    char *path = string_format("%s/" FILE_LOCK, folder->path);
    int status = os_make_private_folder(folder->path);
    folder->lock = status < 0 ? status : os_claim_file(path, false);
    free(path);

    if (folder->lock == UV_EAGAIN)
        return FAIL(error,
                    "another watch is recording into %s; `infermeter report` reads it meanwhile, "
                    "or name another folder with -o",
                    folder->path);
    return folder->lock >= 0 ||
           FAIL(error, "cannot record into %s: %s", folder->path, os_error_text(folder->lock));
}

// The report of an earlier start would be out of date from now on.
static void remove_leftovers(const char *folder) {
    struct strings names = {0};
    os_list_folder(folder, &names);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        char *path = string_format("%s/%s", folder, name);
        if (is_draft(name) || string_equal(name, FILE_SUMMARY) || string_equal(name, FILE_PAGE))
            os_remove_file(path);
        free(path);
    }
    strings_free(&names);
}

static bool open_tier(struct watch_folder *folder, enum tier tier, const struct history *history,
                      struct error *error) {
    struct tier_file *file = &folder->files[tier];
    struct history unused = {0};
    bool ok = !history->run || watch_folder_read_file(file->path, tier, &unused, &file->end, error);
    history_free(&unused);

    if (history->tiers[tier].count)
        file->saved_number = ARRAY_LAST(&history->tiers[tier])->number;
    int status = ok ? open_file(file) : 0;
    if (status < 0)
        return FAIL(error, "cannot write %s: %s", file->path, os_error_text(status));
    return ok;
}

struct watch_folder *watch_folder_open(const char *path, struct history *history,
                                       struct error *error) {
    struct watch_folder *folder = alloc_bytes(sizeof *folder);
    *folder = (struct watch_folder){string_copy(path), .lock = -1, .was_made = !os_exists(path)};
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        folder->files[tier] = (struct tier_file){watch_folder_path(path, tier, false),
                                                 watch_folder_path(path, tier, true), .fd = -1};

    bool ok = check_contents(path, error) && lock(folder, error) &&
              (!watch_folder_is_one(path) || watch_folder_read(path, history, error));
    folder->is_unused = ok && !history->run;
    for (enum tier tier = 0; ok && tier < TIER_COUNT; tier++)
        ok = open_tier(folder, tier, history, error);

    if (!ok) {
        watch_folder_close(folder);
        return NULL;
    }
    remove_leftovers(path);
    return folder;
}

// The lock goes last, and on Windows only once it is closed.
static void discard(struct watch_folder *folder) {
    char *lock_path = string_format("%s/" FILE_LOCK, folder->path);
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        os_remove_file(folder->files[tier].path);
    os_close_and_clear(&folder->lock);
    os_remove_file(lock_path);
    if (folder->was_made)
        os_remove_folder(folder->path);
    free(lock_path);
}

void watch_folder_close(struct watch_folder *folder) {
    if (!folder)
        return;

    if (folder->is_unused)
        discard(folder);
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        os_close(folder->files[tier].fd);
        free(folder->files[tier].path);
        free(folder->files[tier].older_path);
    }
    os_close(folder->lock);
    free(folder->lines.data);
    free(folder->path);
    free(folder);
}
