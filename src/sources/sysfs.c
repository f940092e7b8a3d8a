#include "sources/sysfs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "os/file.h"

const char *sysfs_root(const struct discovery *discovery, const char *path) {
    return scratch_format("%s%s", discovery->options.sysroot, path);
}

PRINTF_LIKE(2, 0)
static const char *join(const char *folder, const char *format, va_list arguments) {
    if (!*folder)
        return "";

    struct text path = {0};
    text_addf(&path, "%s/", folder);
    text_addv(&path, format, arguments);
    return scratch_keep(path.data);
}

const char *sysfs_path(const char *folder, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *path = join(folder, format, arguments);
    va_end(arguments);
    return path;
}

const char *sysfs_read(const char *folder, const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    os_read_small_file(join(folder, format, arguments), text, sizeof text);
    va_end(arguments);

    return string_trim(scratch_keep(string_slice(text, strcspn(text, "\n"))));
}

double sysfs_parse(const char *text) {
    char *end;
    long long value = strtoll(text, &end, 10);
    return end > text && strchr(" \r\n", *end) ? (double)value : NAN;
}

char **sysfs_list(const char *folder, const char *prefix) {
    struct strings names = {0};
    os_list_folder(folder, &names);

    char **paths = scratch_keep(alloc_zeroed(names.count + 1, sizeof *paths));
    for (size_t i = 0, count = 0; i < names.count; i++)
        if (string_starts(names.items[i], prefix))
            paths[count++] = scratch_format("%s/%s", folder, names.items[i]);
    strings_free(&names);
    return paths;
}

char **sysfs_find(const struct discovery *discovery, const char *folder, const char *prefix) {
    return sysfs_list(sysfs_root(discovery, folder), prefix);
}

bool sysfs_is_asleep(int fd) {
    char status[16];
    return os_read_text(fd, status, sizeof status) && string_starts(status, "suspend");
}

double sysfs_read_number(int fd) {
    char text[64];
    return os_read_text(fd, text, sizeof text) ? sysfs_parse(text) : NAN;
}

static double read_awake(int fd) {
    return !sysfs_is_asleep(fd);
}

// The state is an array with a file for each channel.
static bool read_files(struct probe *probe, double *values) {
    const struct sysfs_file *files = probe->state;
    size_t count = probe->channels.count;
    if (files[count - 1].read == read_awake) {
        count--;
        values[count] = read_awake(files[count].fd);
        if (values[count] == 0)
            return true;
    }

    for (size_t i = 0; i < count; i++) {
        values[i] = files[i].read(files[i].fd);
        if (files[i].factor_fd >= 0)
            values[i] *= sysfs_read_number(files[i].factor_fd);
        values[i] *= files[i].scale;
    }
    return true;
}

struct probe *sysfs_add_probe(struct discovery *discovery, const char *name) {
    return discovery_add_probe(discovery, (struct probe){name, .shortest_period_ns = 100 * MS,
                                                         .rest_factor = 100, .read = read_files});
}

struct probe *sysfs_add_energy_probe(struct discovery *discovery, const char *name) {
    return discovery_add_probe(discovery,
                               (struct probe){name, .reads_at_edges = true, .read = read_files});
}

struct sysfs_file *sysfs_last_file(struct probe *probe) {
    return (struct sysfs_file *)probe->state + probe->channels.count - 1;
}

struct channel *sysfs_add(struct probe *probe, const char *path, const char *device,
                          const char *quantity, double scale, enum component component) {
    int fd = probe_open(probe, path);
    if (fd < 0)
        return NULL;

    struct channel *channel = probe_add_channel(probe, device, quantity, component, path);
    probe->state = alloc_resize(probe->state, probe->channels.count, sizeof(struct sysfs_file));
    *sysfs_last_file(probe) = (struct sysfs_file){fd, scale, sysfs_read_number, -1};
    return channel;
}

void sysfs_skip_while_asleep(struct probe *probe, const char *device, const char *device_folder) {
    const char *path = sysfs_path(device_folder, "power/runtime_status");
    if (probe->channels.count && sysfs_add(probe, path, device, QUANTITY_AWAKE, 1, COMPONENT_NONE))
        sysfs_last_file(probe)->read = read_awake;
}
