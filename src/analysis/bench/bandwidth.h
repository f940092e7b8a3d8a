// Where decode ran, and how much of that device's memory bandwidth it used.
#pragma once

#include "analysis/summary.h"

// Numbers are NaN where unknown.
struct placement {
    enum decode_device device;
    const struct rail *card; // a graphics card that did the work, or NULL
    size_t cards;
    const struct rail *idle_card; // one that the server could have used and did not, or NULL

    double gpu_share;          // of the model, as the engine tells it
    double gpu_layers, layers; // the same
    double gpu_bytes;          // that the server held there
    bool lacks_weights;        // those are fewer than the model has
};

// A number that the bench recorded after its tests, or NaN.
double survey_number(const struct summary *summary, const char *key);
// What follows `words` in the last line of the server's output that has them, or "".
const char *survey_logged(const struct summary *summary, const char *words);
// The CPUs that the server could use.
double survey_allowed_cpus(const struct summary *summary);
// How many CPUs it kept busy in the decode test, or over the whole bench if that has no result.
double decode_cpus(const struct summary *summary);

struct placement placement_find(const struct summary *summary);
struct bandwidth bandwidth_measure(const struct summary *summary,
                                   const struct placement *placement);
