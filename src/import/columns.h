// A sheet's columns as the channels of a table.
#pragma once

#include "import/sheet.h"

struct column {
    size_t index;
    struct channel channel;
    double scale;     // from a cell without a unit to the channel's unit; NaN if unknown
    const char *unit; // the one that a cell may carry; a power cell may carry any unit of power
};

struct columns {
    ARRAY_OF(struct column);
};

// These skip NO_COLUMN, and a column without a reading in the sheet's rows. Of several for one
// channel, the first is kept. This one returns the channel, or NULL.
struct channel *columns_add(struct columns *columns, const struct sheet *sheet, size_t index,
                            const char *device, const char *quantity, enum component component);
// `quantity` is one that a live NVIDIA source has, such as "clock_mhz".
void columns_add_gpu(struct columns *columns, const struct sheet *sheet, size_t index,
                     const char *gpu, const char *quantity);

// Of a power column's readings, or NaN.
double columns_mean_w(const struct sheet *sheet, size_t index, double watts_per_unit);
// Adds a table of the sheet's rows to the import, and frees the columns.
bool columns_make_table(struct columns *columns, struct sheet *sheet, const char *name,
                        int64_t period_ns, struct error *error);
