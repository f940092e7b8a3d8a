// Finds the best setting of some knobs from noisy trials, and confirms it against the default. It
// does no I/O and knows no engine: whatever measures is passed in.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/stats.h"

enum { MOST_KNOBS = 6, MOST_VALUES = 12 };

// Which value each knob has. Value 0 leaves it alone, so a zeroed setting is the default.
struct setting {
    uint8_t values[MOST_KNOBS];
};

#define DEFAULT_SETTING ((struct setting){{0}})

bool setting_equal(struct setting a, struct setting b);

struct knob_shape {
    size_t value_count; // with value 0
    bool is_ordered;    // its values from 1 on lie along a line, with one peak
    bool is_lossy;      // it trades precision for speed, so it must gain more to be worth it
};

enum stage { STAGE_SEARCH, STAGE_CONFIRMATION };
enum answers { ANSWERS_AGREE, ANSWERS_DIFFER, ANSWERS_MISSING };

struct search_plan {
    // When a setting changes the answers, the last knob is suspected first.
    struct knob_shape knobs[MOST_KNOBS];
    size_t knob_count;

    // Runs one trial. More is better, and NaN means that it failed.
    double (*measure)(void *context, struct setting setting, enum stage stage);
    // Compares its answers with the default's. They are missing if the run failed.
    enum answers (*check)(void *context, struct setting setting);
    double check_s; // about how long that takes
    // It is 0 once the search must stop, for whatever reason.
    double (*left_s)(void *context);
    void *context;
};

// How many times better a setting was than the default, with a 95% interval. NaN where unknown.
struct gain {
    double ratio, low, high;
    size_t pairs;
};

enum verdict {
    VERDICT_GAIN,        // the candidate is better, and the only case in which it is the answer
    VERDICT_NO_GAIN,     // nothing led the default, or the candidate's lead did not hold
    VERDICT_UNRELIABLE,  // the candidate failed while it was being confirmed
    VERDICT_UNCONFIRMED, // there was no time to tell
};

struct search_result {
    enum verdict verdict;
    struct setting candidate;
    struct gain gain;            // from the confirmation alone
    size_t values, tried_values; // of all knobs, less the defaults
};

struct search_result search_run(const struct search_plan *plan);
