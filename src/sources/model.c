// How much of each model file is in the page cache.
#include "base/units.h"
#include "os/file.h"
#include "os/page_cache.h"
#include "sources/source.h"

struct model_file {
    int fd;
    uint64_t size_bytes;
};

// Each file has a channel. One more has their sum, unless some file cannot be watched.
struct model_files {
    size_t count;
    struct model_file items[];
};

static bool read_residency(struct probe *probe, double *values) {
    const struct model_files *files = probe->state;
    double sum_bytes = 0;
    for (size_t i = 0; i < files->count; i++) {
        values[i] = os_cache_resident_bytes(files->items[i].fd, files->items[i].size_bytes);
        sum_bytes += values[i];
    }

    if (probe->channels.count > files->count)
        values[files->count] = sum_bytes;
    return true;
}

static void watch(struct probe *probe, const char *path) {
    int fd = probe_open(probe, path);
    const char *fix = "make the file readable";
    const char *reason = fd < 0 ? os_error_text(fd) : os_cache_why_hidden(fd, path, &fix);
    if (reason) {
        discovery_add_absence(probe->discovery, COMPONENT_NONE, path, reason, fix);
        return;
    }

    struct model_files *files = probe->state;
    files->items[files->count++] = (struct model_file){fd, os_size_bytes(fd)};
    const char *device = scratch_format("file-%s", path_basename(path));
    probe_add_channel(probe, device, "resident_bytes", COMPONENT_NONE, "the page cache");
}

static void discover(struct discovery *discovery) {
    const struct strings *paths = discovery->options.models;
    if (!paths || paths->count == 0)
        return;

    // It rests because a count takes longer the larger the model is.
    struct model_files *files =
        alloc_zeroed(1, sizeof *files + paths->count * sizeof *files->items);
    struct probe *probe = discovery_add_probe(
        discovery, (struct probe){"model", .shortest_period_ns = 100 * MS, .reads_at_edges = true,
                                  .rest_factor = 100, .state = files, .read = read_residency});

    for (size_t i = 0; i < paths->count; i++)
        watch(probe, paths->items[i]);
    if (files->count == paths->count)
        probe_add_channel(probe, "model", "resident_bytes", COMPONENT_NONE, "the page cache");
}

const struct source source_model = {"model", SOURCE_COMMAND, discover};
