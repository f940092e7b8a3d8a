// What the sources that read sysfs share: finding files, and a probe that reads one number a file.
#pragma once

#include "sources/source.h"

// A path or a small file's first line, by value. Empty when the file cannot be read.
struct sysfs_text {
    char text[1024];
};

// `path` starts with /sys, /dev or /run, and is moved under the sysroot.
struct sysfs_text sysfs_root(const struct discovery *discovery, const char *path);
PRINTF_LIKE(2, 3) struct sysfs_text sysfs_path(const char *folder, const char *format, ...);
PRINTF_LIKE(2, 3) struct sysfs_text sysfs_read(const char *folder, const char *format, ...);
bool sysfs_has(const char *folder, const char *name);
// NaN when it is not an integer.
double sysfs_parse(const char *text);
// The integer in an open file, or NaN.
double sysfs_read_number(int fd);
// Adds the paths of the entries that start with `prefix`, in natural order.
void sysfs_list(const char *folder, const char *prefix, struct strings *paths);

struct probe *sysfs_add_probe(struct discovery *discovery, const char *name);

struct sysfs_channel {
    const char *path, *device, *quantity;
    double scale; // from the file's unit to the channel's; 0 means 1
    enum component component;
    const char *times_path; // optional: multiply by this file, as current by voltage
    // Optional: reads the open file, where that is not one decimal number. NaN for no reading.
    double (*read)(int fd);
};

// NULL when the file cannot be opened, with the reason in `status` if that is given.
struct channel *sysfs_add(struct discovery *discovery, struct probe *probe,
                          struct sysfs_channel file, int *status);
// The probe then reads nothing while the device sleeps, because a read would wake it, and tells
// which it was in DEVICE.awake. Call it after the last sysfs_add.
void sysfs_spare_sleep(struct discovery *discovery, struct probe *probe, const char *device,
                       const char *device_folder);
// `fd` is a device's open power/runtime_status, or -1.
bool sysfs_is_asleep(int fd);
// For a probe of energy counters: at the interval, and at phase edges.
void sysfs_read_eagerly(struct probe *probe);
