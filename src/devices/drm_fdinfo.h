// What /proc/PID/fdinfo/FD says of a program's use of an AMD or Intel GPU.
#pragma once

#include <stdbool.h>

// One opening of a GPU. Several descriptors, of several processes, can lead to it.
struct drm_client {
    char bus[16];
    double id;
    double resident_bytes; // NaN where the kernel is too old to say

    // Of the engines that compute, since it was opened. The driver xe counts ticks of a clock whose
    // reading is `clock_ticks`. The others count nanoseconds, and that is NaN.
    double busy_ticks, clock_ticks;
};

// False for any other kind of file.
bool drm_fdinfo_parse(const char *text, struct drm_client *client);
