// What the channels other than energy say about some windows. NaN when they say nothing.
#pragma once

#include "analysis/summary.h"
#include "base/stats.h"

struct channel_range {
    struct series series;
    struct range range;
};

struct channel_ranges {
    ARRAY_OF(struct channel_range);
};

double windows_length_s(const struct windows *windows);

// Of a process counter, which is 0 at the command's start and final at its exit.
double readings_gain(const struct summary *summary, const char *channel,
                     const struct windows *windows);
// Of any other counter. Falls, as at a reset, are left out.
double readings_rise(const struct series *series, const struct windows *windows);
double readings_peak(const struct summary *summary, const char *channel,
                     const struct windows *windows);
// The true mean of a gauge that `decays`. NaN for windows too short to take its filter out.
double readings_unfiltered_mean(const struct summary *summary, const char *channel,
                                const struct windows *windows);
// Just before the command started.
double readings_at_start(const struct summary *summary, const char *channel);
double readings_at_end(const struct summary *summary, const char *channel,
                       const struct windows *windows);
// Of the processors if their sensors are known, else of any sensor.
double readings_peak_temperature_c(const struct summary *summary, const struct windows *windows);
struct range readings_range(const struct series *series, const struct windows *windows);
// Those of every channel but the counters. The caller frees the items.
struct channel_ranges readings_ranges(const struct summary *summary, const struct windows *windows);
// The first channel of a source whose name has this ending. It has no readings if there is none.
struct series readings_of_source(const struct summary *summary, const char *source,
                                 const char *ending);

// Sets how the model got into memory, from the disk reads and what the page cache did meanwhile.
// It needs the total's figures.
void model_reading_judge(struct summary *summary);
// The sum over the model's files; NaN when none was watched.
double model_size_bytes(const struct recording *recording);
