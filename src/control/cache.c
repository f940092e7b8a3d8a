// Puts model files into the page cache or takes them out, and measures whether that worked.
#include "control/cache.h"

#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "devices/gguf.h"
#include "os/file.h"
#include "os/page_cache.h"

static int read_whole_file(int fd) {
    enum { CHUNK_BYTES = 1 << 17 };
    char *buffer = alloc_zeroed(CHUNK_BYTES, 1);
    int count;
    while ((count = os_read_at(fd, buffer, CHUNK_BYTES, -1)) > 0) {
    }
    free(buffer);
    return count;
}

static double measure(int fd, struct cached_file *file) {
    file->why_hidden = os_cache_why_hidden(fd, file->path, &file->fix);
    double bytes = file->why_hidden ? NAN : os_cache_resident_bytes(fd, (uint64_t)file->size_bytes);
    if (isnan(bytes) && !file->why_hidden) {
        file->why_hidden = "its file system does not tell what is cached";
        file->fix = "put the file on a local disk";
    }
    return bytes;
}

static int read_header_bytes(void *fd, char *buffer, size_t size, int64_t offset) {
    return os_read_at(*(int *)fd, buffer, size, offset);
}

// A model that was found cold is left so: the command is to read all of it from the disk.
static void read_header(struct cached_file *file) {
    int fd = os_open_read(file->path);
    if (fd < 0)
        return;
    os_cache_stop_readahead(fd);
    gguf_describe(read_header_bytes, &fd, file->header);
    if (file->before_bytes == 0)
        os_cache_evict(fd);
    os_close(fd);
}

static bool apply_action(struct cached_file *file, enum cache_action action, struct error *error) {
    struct os_file_info info;
    int status = os_file_info(file->path, &info);
    int fd = status < 0 ? status : os_open_read(file->path);
    if (fd < 0)
        return FAIL(error, "cannot open %s: %s", file->path, os_error_text(fd));

    file->size_bytes = (double)info.size_bytes;
    file->resident_bytes = file->before_bytes = measure(fd, file);
    if (file->header) // before an eviction, which then takes these pages too
        read_header(file);
    if (action != CACHE_LOOK)
        status = action == CACHE_EVICT ? os_cache_evict(fd) : read_whole_file(fd);

    os_close(fd);
    return status == 0 || FAIL(error, "cannot %s %s: %s", action == CACHE_EVICT ? "evict" : "read",
                               file->path, os_error_text(status));
}

static void verify(struct cached_file *file, enum cache_action action) {
    int fd = os_open_read(file->path);
    file->resident_bytes = fd < 0 ? NAN : measure(fd, file);
    os_close(fd);
    // A few MiB can outlast an eviction, or be reclaimed at once after a read.
    double tolerance_bytes = fmin(file->size_bytes / 10, fmax(8 * MIB, file->size_bytes / 1000));
    double wanted_bytes = action == CACHE_EVICT ? 0 : file->size_bytes;
    file->fell_short = fabs(file->resident_bytes - wanted_bytes) > tolerance_bytes;
}

bool cache_apply(const struct strings *paths, enum cache_action action, struct cached_files *files,
                 struct error *error) {
    files->action = action;
    for (size_t i = 0; i < paths->count; i++) {
        ARRAY_PUSH(files,
                   (struct cached_file){.path = paths->items[i],
                                        .header = files->reads_headers ? json_object() : NULL});
        if (!apply_action(ARRAY_LAST(files), action, error))
            return false;
    }

    for (size_t i = 0; action != CACHE_LOOK && i < files->count; i++)
        verify(&files->items[i], action);
    return true;
}

char *cache_shortfall(const struct cached_file *file, enum cache_action action) {
    if (action != CACHE_LOOK && file->why_hidden)
        return string_format("%s was %s, but that cannot be verified: %s. To see it, %s.",
                             file->path, action == CACHE_EVICT ? "evicted" : "read",
                             file->why_hidden, file->fix);

    if (!file->fell_short)
        return NULL;

    struct shown resident = show_bytes(file->resident_bytes), size = show_bytes(file->size_bytes);
    if (action == CACHE_EVICT)
        return string_format(
            "%s of %s (%s) stayed cached. Pages stay while a process has them mapped, and always "
            "on tmpfs. Stop that process, or move the file to a disk.",
            resident.text, file->path, size.text);

    return string_format("Only %s of %s (%s) is cached after reading it. It may not fit in memory; "
                         "close other programs.",
                         resident.text, file->path, size.text);
}

json_t *cache_to_json(const struct cached_files *files) {
    static const char *const actions[] = {NULL, "evict", "warm"};
    json_t *array = json_array();
    for (size_t i = 0; i < files->count; i++) {
        const struct cached_file *file = &files->items[i];
        char *shortfall = cache_shortfall(file, files->action);
        json_t *json = json_object();
        json_put_text(json, "path", file->path);
        json_put_number(json, "size_bytes", file->size_bytes);
        json_object_update(json, file->header);

        json_put_text(json, "action", actions[files->action]);
        json_put_number(json, "resident_before_bytes", file->before_bytes);
        json_put_number(json, "resident_bytes", file->resident_bytes);
        json_put_text(json, "reason", file->why_hidden);
        json_put_text(json, "fix", file->why_hidden ? file->fix : NULL);
        json_put_text(json, "shortfall", shortfall);

        json_array_append_new(array, json);
        free(shortfall);
    }
    return array;
}

void cached_files_free(struct cached_files *files) {
    for (size_t i = 0; i < files->count; i++)
        json_decref(files->items[i].header);
    free(files->items);
}
