// When each row of a sheet was read.
#pragma once

#include "base/parse/stamp.h"
#include "import/sheet.h"

struct time_format {
    size_t column;         // NO_COLUMN when only --interval can tell
    enum date_order order; // that the tool writes, if it has one
    // What becomes of rows with the same time.
    enum { REPEATS_KEPT, REPEATS_SPREAD } repeats;
};

// The seconds in a unit of time, days among them, or NaN.
double times_parse_unit(const char *unit);

// Sets each row's t_ns, from 0 at the earliest, and dates the import if the times allow it.
bool times_parse(struct sheet *sheet, struct time_format format, struct error *error);
// Checks that one device's times go forward, and spreads them or takes them from --interval.
bool times_settle(struct sheet *sheet, struct time_format format, struct error *error);
// Both steps, for a log of one device.
bool times_read(struct sheet *sheet, struct time_format format, struct error *error);

// Turns the rows round if their times only fall, as in many exports.
void times_put_oldest_first(struct sheet *sheet);
// The median time from a row to a later one, where any passes; else NaN.
double times_usual_gap_ns(const struct sheet *sheet, size_t rows_apart);
