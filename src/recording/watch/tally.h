// A row of a watch's recording. It holds running totals since the folder's first start, so old
// data is thinned by dropping rows, and no total changes by that.
#pragma once

#include <stdint.h>

#include "base/text.h"

// All are whole numbers, so sums and differences are exact.
enum tally_total {
    TALLY_WATCHED_MS,
    TALLY_BUSY_MS,     // the server worked
    TALLY_IDLE_MS,     // it waited, and was not known to have unloaded its model
    TALLY_UNLOADED_MS, // it slept, held no model or was not running
    TALLY_METERED_MS,  // every rail in scope answered
    TALLY_ENERGY_MJ,
    TALLY_BUSY_MJ,
    TALLY_IDLE_MJ,
    TALLY_UNLOADED_MJ,
    TALLY_COUNTED_MS, // there was a way to count tokens
    TALLY_INEXACT_MS, // and that may have missed some
    TALLY_OUTPUT_TOKENS,
    TALLY_PROMPT_COUNTED_MS,
    TALLY_PROMPT_TOKENS,
    // Of the time that was both metered and counted, which alone can give joules per token.
    TALLY_PAIRED_MJ,
    TALLY_PAIRED_BUSY_MJ,
    TALLY_PAIRED_TOKENS,
    TALLY_TOTALS,
};

// The latest readings. NaN where there is none.
enum tally_gauge {
    TALLY_TEMPERATURE_C, // of the hottest processor
    TALLY_CPU_MHZ,       // of the fastest core
    TALLY_GPU_MHZ,
    TALLY_MEMORY_BYTES, // the server's
    TALLY_GPU_MEMORY_BYTES,
    TALLY_GAUGES,
};

struct tally {
    int64_t number;  // rises by one with each reading
    int64_t unix_ms; // by the wall clock, which may jump
    int64_t day;     // the local date that the time since the row before belongs to, as YYYYMMDD
    double totals[TALLY_TOTALS];
    double gauges[TALLY_GAUGES];
};

// Both end with a newline.
void tally_add_header(struct text *out);
void tally_add_line(const struct tally *tally, struct text *out);
// The line is without its newline.
bool tally_parse(const char *line, struct tally *tally);
// Whether it has a higher number, and no lower total.
bool tally_follows(const struct tally *tally, const struct tally *earlier);
