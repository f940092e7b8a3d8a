#include "sources/sysfs.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "os/file.h"

struct sensor_file {
    int fd, times_fd;
    double scale;
    double (*read)(int fd);
};

struct sensor_files {
    ARRAY_OF(struct sensor_file);
    int sleep_fd;
};

struct sysfs_text sysfs_root(const struct discovery *discovery, const char *path) {
    struct sysfs_text rooted;
    snprintf(rooted.text, sizeof rooted.text, "%s%s", discovery->options.sysroot, path);
    return rooted;
}

PRINTF_LIKE(2, 0)
static struct sysfs_text join(const char *folder, const char *format, va_list arguments) {
    struct sysfs_text path;
    size_t length = (size_t)snprintf(path.text, sizeof path.text, "%s/", folder);
    if (length < sizeof path.text)
        length +=
            (size_t)vsnprintf(path.text + length, sizeof path.text - length, format, arguments);
    if (length >= sizeof path.text || !*folder) // either could name another file
        path.text[0] = '\0';
    return path;
}

struct sysfs_text sysfs_path(const char *folder, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    struct sysfs_text path = join(folder, format, arguments);
    va_end(arguments);
    return path;
}

struct sysfs_text sysfs_read(const char *folder, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int fd = os_open_read(join(folder, format, arguments).text);
    va_end(arguments);
    struct sysfs_text content;
    os_read_text(fd, content.text, sizeof content.text);
    os_close(fd);
    content.text[strcspn(content.text, "\n")] = '\0';
    string_trim(content.text);
    return content;
}

bool sysfs_has(const char *folder, const char *name) {
    return os_exists(sysfs_path(folder, "%s", name).text);
}

double sysfs_parse(const char *text) {
    char *end;
    long long value = strtoll(text, &end, 10);
    return end > text && strchr(" \r\n", *end) ? (double)value : NAN;
}

void sysfs_list(const char *folder, const char *prefix, struct strings *paths) {
    struct strings names = {0};
    os_list_folder(folder, &names);
    for (size_t i = 0; i < names.count; i++)
        if (string_starts(names.items[i], prefix))
            strings_add(paths, sysfs_path(folder, "%s", names.items[i]).text);
    strings_free(&names);
}

bool sysfs_is_asleep(int fd) {
    char status[16];
    return os_read_text(fd, status, sizeof status) && string_starts(status, "suspend");
}

double sysfs_read_number(int fd) {
    char text[64];
    return os_read_text(fd, text, sizeof text) ? sysfs_parse(text) : NAN;
}

static double read_file(const struct sensor_file *file) {
    double value = file->read ? file->read(file->fd) : sysfs_read_number(file->fd);
    if (file->times_fd >= 0)
        value *= sysfs_read_number(file->times_fd);
    return value * file->scale;
}

static bool read_files(void *state, double *values) {
    const struct sensor_files *files = state;
    bool is_awake = !sysfs_is_asleep(files->sleep_fd);
    for (size_t i = 0; is_awake && i < files->count; i++)
        values[i] = read_file(&files->items[i]);
    if (files->sleep_fd >= 0)
        values[files->count] = is_awake;
    return true;
}

static void close_files(void *state) {
    struct sensor_files *files = state;
    for (size_t i = 0; i < files->count; i++) {
        os_close(files->items[i].fd);
        os_close(files->items[i].times_fd);
    }
    os_close(files->sleep_fd);
    free(files->items);
    free(files);
}

struct probe *sysfs_add_probe(struct discovery *discovery, const char *name) {
    struct sensor_files *files = alloc_zeroed(1, sizeof *files);
    files->sleep_fd = -1;
    struct probe *probe = discovery_add_probe(discovery, name);
    probe->shortest_period_ns = 100 * MS;
    probe->rest_factor = 100;
    probe->state = files;
    probe->read = read_files;
    probe->close = close_files;
    return probe;
}

struct channel *sysfs_add(struct discovery *discovery, struct probe *probe,
                          struct sysfs_channel file, int *status) {
    int fd = os_open_read(file.path);
    int times_fd = file.times_path ? os_open_read(file.times_path) : -1;
    int failure = fd < 0 ? fd : file.times_path && times_fd < 0 ? times_fd : 0;
    if (status)
        *status = failure;
    if (failure) {
        os_close(fd);
        os_close(times_fd);
        return NULL;
    }
    struct sensor_files *files = probe->state;
    ARRAY_PUSH(files,
               (struct sensor_file){fd, times_fd, file.scale != 0 ? file.scale : 1, file.read});
    struct channel *channel =
        discovery_add_channel(discovery, probe, file.device, file.quantity, file.path);
    channel->component = file.component;
    return channel;
}

void sysfs_spare_sleep(struct discovery *discovery, struct probe *probe, const char *device,
                       const char *device_folder) {
    struct sensor_files *files = probe->state;
    struct sysfs_text path = sysfs_path(device_folder, "power/runtime_status");
    if (files->count && (files->sleep_fd = os_open_read(path.text)) >= 0)
        discovery_add_channel(discovery, probe, device, QUANTITY_AWAKE, path.text);
}

void sysfs_read_eagerly(struct probe *probe) {
    probe->shortest_period_ns = probe->rest_factor = 0;
    probe->reads_at_edges = true;
}
