// A sheet that has a row for each of several devices, as one sheet for each. Read as one device,
// such rows would give their mean power instead of their sum.
#pragma once

#include "import/times.h"

struct device {
    struct sheet sheet; // its own rows, whose cells stay those of the whole sheet
    char *column;       // the name of the column that tells it from the others, or ""
    char *label;        // its cell there
    char *host;         // the machine that it is in, or ""
    long number;        // its index, or its place in the log if the indexes are not unique
};

struct devices {
    ARRAY_OF(struct device);
    bool are_gpus; // the caller may know; else the log may say
};

// Also reads the times. `identity` is a column that is known to name the device, or NO_COLUMN. A
// log of one device gives one. Free the devices whatever this returns.
bool devices_read(struct sheet *sheet, struct time_format format, size_t identity,
                  struct devices *devices, struct error *error);
void devices_free(struct devices *devices);
