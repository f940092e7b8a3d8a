#include "selftest/sys_copy.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/units.h"
#include "os/file.h"

enum { LARGEST_FILE_BYTES = 16384, SHORTEST_ID_DIGITS = 12 };
static const int64_t READ_TIMEOUT_NS = SECOND;

// As in a network or Bluetooth address, with or without its colons, or a 1-Wire chip's number.
static bool holds_an_id(const char *path) {
    static const char HEX[] = "0123456789abcdefABCDEF";
    size_t pairs = 0;
    for (const char *at = path; *at && pairs < 6;) {
        size_t digits = strspn(at, HEX);
        if (digits >= SHORTEST_ID_DIGITS)
            return true;
        at += digits;
        pairs = digits == 2 ? pairs + 1 : 0;
        if (pairs < 6 && *at && !strchr(":_-", *at))
            pairs = 0;
        at += *at != '\0';
    }
    return pairs == 6;
}

// The battery of a mouse or a headset is named after its serial number.
static bool is_private(const char *path) {
    return holds_an_id(path) || strstr(path, "/hid-") ||
           string_contains_any(path_basename(path), "serial uuid unique_id");
}

struct reading {
    uv_thread_t thread;
    uv_mutex_t lock;
    uv_cond_t done;
    int fd, length;
    bool is_done;
    char bytes[LARGEST_FILE_BYTES];
};

static void run_reading(void *argument) {
    struct reading *reading = argument;
    reading->length = os_read_at(reading->fd, reading->bytes, sizeof reading->bytes, 0);
    uv_mutex_lock(&reading->lock);
    reading->is_done = true;
    uv_cond_signal(&reading->done);
    uv_mutex_unlock(&reading->lock);
}

// Takes over `fd`. A read that fails leaves the content empty, and so does one that hangs, which
// keeps its thread and its memory.
static void read_in_time(int fd, struct text *content) {
    struct reading *reading = alloc_zeroed(1, sizeof *reading);
    reading->fd = fd;
    uv_mutex_init(&reading->lock);
    uv_cond_init(&reading->done);

    if (uv_thread_create(&reading->thread, run_reading, reading) == 0) {
        uv_mutex_lock(&reading->lock);
        while (!reading->is_done &&
               uv_cond_timedwait(&reading->done, &reading->lock, (uint64_t)READ_TIMEOUT_NS) == 0) {
        }
        bool is_done = reading->is_done;
        uv_mutex_unlock(&reading->lock);
        if (!is_done)
            return;
        uv_thread_join(&reading->thread);
    }

    text_add_bytes(content, reading->bytes, reading->length > 0 ? (size_t)reading->length : 0);
    uv_cond_destroy(&reading->done);
    uv_mutex_destroy(&reading->lock);
    os_close(fd);
    free(reading);
}

static struct sys_entry *add_entry(struct sys_copy *copy, const char *path) {
    json_t *index = json_object_get(copy->known, path);
    if (index)
        return &copy->entries.items[json_integer_value(index)];

    json_object_set_new_nocheck(copy->known, path, json_integer((json_int_t)copy->entries.count));
    ARRAY_PUSH(&copy->entries, (struct sys_entry){string_copy(path)});
    return ARRAY_LAST(&copy->entries);
}

// Adds the folders that lead to `path`.
static void add_parents(struct sys_copy *copy, const char *path) {
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        char *parent = string_slice(path, (size_t)(slash - path));
        add_entry(copy, parent)->is_folder = true;
        free(parent);
    }
}

// A file that is closed to us is left out, so that a replay does not find a sensor in it.
static void add_real(struct sys_copy *copy, const char *real, bool is_opened) {
    const char *path = real + strlen(copy->real_root);
    struct os_file_info info;
    os_file_info(real, &info);
    int fd = info.is_regular && is_opened ? os_open_read(real) : -1;
    if (!info.is_folder && (!info.is_regular || (is_opened && fd < 0)))
        return;

    add_parents(copy, path);
    struct sys_entry *entry = add_entry(copy, path);
    entry->is_folder = info.is_folder;
    if (fd >= 0 && !entry->content.data)
        read_in_time(fd, &entry->content);
    else
        os_close(fd);
}

// Takes one step from `*real`, a folder without links. False where the path ends or is left out.
static bool follow(struct sys_copy *copy, char **real, const char *name, const char *whole_path) {
    char *step = string_format("%s/%s", *real, name);
    string_replace(real, os_real_path(step));
    const char *link = step + strlen(copy->real_root);
    const char *target = *real ? string_after(*real, copy->real_root) : NULL;

    bool goes_on = target && *target == '/';
    if (goes_on && (is_private(link) || is_private(target))) {
        strings_add_once(&copy->left_out, whole_path);
        goes_on = false;
    }
    if (goes_on && !string_equal(link, target) && *name != '.') {
        add_parents(copy, link);
        string_replace(&add_entry(copy, link)->target, string_copy(target));
    }
    free(step);
    return goes_on;
}

static void observe(void *context, const char *path, bool is_opened) {
    struct sys_copy *copy = context;
    const char *below = string_after(path, copy->root);
    if (!below || *below != '/')
        return;
    sys_copy_stop(); // or we would watch ourselves

    struct strings names = {0};
    strings_add_split(&names, below, "/");
    char *real = string_copy(copy->real_root);
    for (size_t i = 0;
         i < names.count && follow(copy, &real, names.items[i], below - strlen("/sys")); i++)
        add_real(copy, real, is_opened);

    free(real);
    strings_free(&names);
    os_observe_files(observe, copy);
}

void sys_copy_start(struct sys_copy *copy, const char *sysroot) {
    *copy = (struct sys_copy){string_format("%s/sys", sysroot), .known = json_object()};
    copy->real_root = os_real_path(copy->root);
    add_entry(copy, "")->is_folder = true;
    if (copy->real_root)
        os_observe_files(observe, copy);
}

void sys_copy_stop(void) {
    os_observe_files(NULL, NULL);
}

// Relative, so that it leads to the copy wherever that is unpacked.
static int write_link(const struct sys_entry *entry, const char *path) {
    struct text target = {0};
    for (const char *slash = entry->path; (slash = strchr(slash + 1, '/'));)
        text_add(&target, "../");
    text_add(&target, entry->target + 1);
    int status = os_make_link(path, target.data);
    free(target.data);
    return status;
}

int sys_copy_write(const struct sys_copy *copy, const char *folder) {
    int status = 0;
    for (size_t i = 0; i < copy->entries.count && status == 0; i++) {
        const struct sys_entry *entry = &copy->entries.items[i];
        char *path = string_format("%s/sys%s", folder, entry->path);
        if (entry->target)
            status = write_link(entry, path);
        else if (entry->is_folder)
            status = os_make_folder(path);
        else
            status = os_overwrite_file(path, entry->content.data, entry->content.length);
        free(path);
    }
    return status;
}

void sys_copy_remove(const struct sys_copy *copy, const char *folder) {
    for (size_t i = copy->entries.count; i-- > 0;) {
        char *path = string_format("%s/sys%s", folder, copy->entries.items[i].path);
        (copy->entries.items[i].is_folder ? os_remove_folder : os_remove_file)(path);
        free(path);
    }
}

void sys_copy_free(struct sys_copy *copy) {
    for (size_t i = 0; i < copy->entries.count; i++) {
        free(copy->entries.items[i].path);
        free(copy->entries.items[i].target);
        free(copy->entries.items[i].content.data);
    }
    free(copy->entries.items);
    json_decref(copy->known);
    strings_free(&copy->left_out);
    free(copy->root);
    free(copy->real_root);
}
