// Why a bench was as fast as it was. Unknown numbers are NaN.
#pragma once

#include "analysis/figure_table.h"

struct summary;

// The memory traffic of decode for one user, against what the device's memory can deliver.
struct bandwidth {
    double bytes_per_token; // the weights that are read for each token
    double used_bytes_per_s, possible_bytes_per_s;
    double used_pct; // NaN too where the two do not compare, as for a model that fits the cache

    // A CPU's figure is measured, and a GPU's is the peak that its driver gives.
    enum decode_device { DECODE_UNKNOWN, DECODE_ON_CPU, DECODE_ON_GPU, DECODE_SPLIT } device;
    const char *reason; // a constant sentence on why a figure is NaN, or NULL if none is
};

struct finding {
    const char *code;    // for scripts, such as "too_many_threads"
    const char *verdict; // a few words, such as "Too many threads"
    char *evidence;      // one or two sentences
    char *advice;        // the next thing to try, or NULL
    bool is_fault;       // otherwise it describes a healthy run
};

struct diagnosis {
    struct bandwidth bandwidth;
    // The first is the verdict. There is always one, if only "No cause found".
    struct {
        ARRAY_OF(struct finding);
    } findings;
};

// The figures of a struct bandwidth.
extern const struct figure BANDWIDTH_FIGURES[];

// Sets summary->bench->diagnosis. Needs the bench's other results.
void diagnosis_make(struct summary *summary);
void diagnosis_free(struct diagnosis *diagnosis);
