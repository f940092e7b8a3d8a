// What the sources that read sysfs share: finding files, and a probe that reads one number a file.
// Every string and list here is scratch memory, so a source frees none of them.
#pragma once

#include "sources/source.h"

// `path` starts with /sys, /dev or /run, and is moved under the sysroot.
const char *sysfs_root(const struct discovery *discovery, const char *path);
// Empty if `folder` is, so that a folder that was not found has no files.
PRINTF_LIKE(2, 3) const char *sysfs_path(const char *folder, const char *format, ...);
// The first line of a small file. Empty when it cannot be read.
PRINTF_LIKE(2, 3) const char *sysfs_read(const char *folder, const char *format, ...);
// NaN when it is not an integer.
double sysfs_parse(const char *text);
// The paths of the entries that start with `prefix`, in natural order, and then NULL.
char **sysfs_list(const char *folder, const char *prefix);
// The same for a folder such as /sys/class/thermal, which is moved under the sysroot.
char **sysfs_find(const struct discovery *discovery, const char *folder, const char *prefix);

struct probe *sysfs_add_probe(struct discovery *discovery, const char *name);
// For a probe of energy counters: it reads at the interval, and at phase edges.
struct probe *sysfs_add_energy_probe(struct discovery *discovery, const char *name);
// `scale` leads from the file's unit to the channel's. NULL when the file cannot be opened.
struct channel *sysfs_add(struct probe *probe, const char *path, const char *device,
                          const char *quantity, double scale, enum component component);

struct sysfs_file {
    int fd;
    double scale;
    double (*read)(int fd); // NaN for no reading
    int factor_fd;          // a file to multiply by, as current by voltage; or -1
};

// For changing how the file of the last sysfs_add is read.
struct sysfs_file *sysfs_last_file(struct probe *probe);
// The probe then reads nothing while the device sleeps, because a read would wake it, and tells
// which it was in DEVICE.awake. Call it after the last sysfs_add.
void sysfs_skip_while_asleep(struct probe *probe, const char *device, const char *device_folder);

// These two take an open file, or -1, and may be used in a probe's `read`.
double sysfs_read_number(int fd);
// Of a device's power/runtime_status.
bool sysfs_is_asleep(int fd);
