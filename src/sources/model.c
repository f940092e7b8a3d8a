// How much of each model file is in the page cache.
#include <stdlib.h>

#include "base/units.h"
#include "os/file.h"
#include "os/page_cache.h"
#include "sources/source.h"

struct watched_file {
    int fd;
    uint64_t size_bytes;
};

struct watched_files {
    ARRAY_OF(struct watched_file);
    bool is_whole; // no file is hidden, so the sum means something
};

static bool read_residency(void *state, double *values) {
    const struct watched_files *files = state;
    double sum_bytes = 0;
    for (size_t i = 0; i < files->count; i++)
        sum_bytes += values[i] =
            os_cache_resident_bytes(files->items[i].fd, files->items[i].size_bytes);
    if (files->is_whole)
        values[files->count] = sum_bytes;
    return true;
}

static void close_files(void *state) {
    struct watched_files *files = state;
    for (size_t i = 0; i < files->count; i++)
        os_close(files->items[i].fd);
    free(files->items);
    free(files);
}

static void watch(struct discovery *discovery, struct probe *probe, const char *path) {
    struct os_file_info info;
    int fd = os_open_read(path), status = fd < 0 ? fd : os_file_info(path, &info);
    const char *fix = "make the file readable";
    const char *reason = status < 0 ? os_error_text(status) : os_cache_why_hidden(fd, path, &fix);
    if (status < 0 || reason) {
        discovery_add_absence(discovery, COMPONENT_NONE, path, reason, fix);
        os_close(fd);
        return;
    }
    struct watched_files *files = probe->state;
    ARRAY_PUSH(files, (struct watched_file){fd, info.size_bytes});
    char *device = string_format("file-%s", path_basename(path));
    discovery_add_channel(discovery, probe, device, "resident_bytes", "the page cache");
    free(device);
}

static void discover(struct discovery *discovery) {
    const struct strings *paths = discovery->options.models;
    if (!paths || paths->count == 0)
        return;
    struct watched_files *files = alloc_zeroed(1, sizeof *files);
    struct probe *probe = discovery_add_probe(discovery, "model");
    probe->shortest_period_ns = 100 * MS;
    probe->reads_at_edges = true;
    probe->rest_factor = 100; // a count takes longer the larger the model
    probe->state = files;
    probe->read = read_residency;
    probe->close = close_files;
    for (size_t i = 0; i < paths->count; i++)
        watch(discovery, probe, paths->items[i]);
    files->is_whole = files->count == paths->count;
    if (files->is_whole)
        discovery_add_channel(discovery, probe, "model", "resident_bytes", "the page cache");
}

const struct source source_model = {"model", SOURCE_COMMAND, discover};
