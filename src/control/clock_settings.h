// The values that a clock lock changes, and the only way to the files that hold them.
#pragma once

#include <stdint.h>

#include "base/json.h"

// In the order in which they are restored: boost moves the limits' range, a change of governor
// resets its tunables, and the performance governor refuses any energy preference.
enum clock_role {
    CLOCK_BOOST,
    CLOCK_GOVERNOR,
    CLOCK_MAX, // always followed by its device's CLOCK_MIN
    CLOCK_MIN,
    CLOCK_TUNABLE,
    CLOCK_PREFERENCE,
    CLOCK_GPU, // an NVIDIA lock, which cannot be read
    CLOCK_ROLES,
};

struct clock_setting {
    enum clock_role role;
    char *device; // as its channels are named
    char *path;   // below /sys, or a GPU's UUID
    char *original;
    char *wanted;   // NULL when it is only saved
    char *put_back; // the original, unless that was a limit that heat had lowered
    char *top;      // for a maximum found below it, until it is known who had lowered it
    char *applied, *final, *restored; // as read back after locking, before restoring, and after
    char *failure;                    // of restoring, with the command that fixes it
    double wanted_hz;                 // of a limit as the user gave it; INFINITY is the top
    double locked_mhz;
    bool was_cooling; // the kernel was capping the device for heat when it was saved
    bool is_touched;
};

struct clock_settings {
    ARRAY_OF(struct clock_setting);
    const char *sysroot, *nvml_path;
    struct strings notes; // for the user
};

// The first line of a file below /sys, or NULL. The caller frees it.
char *clock_read(const struct clock_settings *settings, const char *path);
// NaN when it cannot be read.
double clock_read_number(const struct clock_settings *settings, const char *path);
// Refuses all but the known clock files. With NULL for `value`, only checks the right to write.
int clock_write(const struct clock_settings *settings, const char *path, const char *value);
bool clock_path_is_known(const char *path);
// The file `name` in the same folder. The caller frees it.
char *clock_sibling(const char *path, const char *name);
// For the name of an offline CPU or its policy, says so and how to fix it; else NULL. The caller
// frees it.
char *clock_explain_offline(const struct clock_settings *settings, const char *name);

json_t *clock_settings_to_json(const struct clock_settings *settings);
// False for anything that a lock cannot have written.
bool clock_settings_from_json(const json_t *json, struct clock_settings *settings);
// Leaves it empty and usable.
void clock_settings_clear(struct clock_settings *settings);
