// Phases from a Yardstick record, which gives the lengths of the load and of the generation but not
// when they ran.
#pragma once

#include "recording/timeline.h"

// The recording's snapshot that holds the record's times: load_s, generation_s, tokens, the
// command_tokens of all its records, and written_utc, which is good to within written_slack_s.
#define YARDSTICK_SNAPSHOT "yardstick-after"
// It includes the prefill.
#define YARDSTICK_PHASE "generation"

struct yardstick_windows {
    struct window load, generation; // the one ends where the other starts
    double tokens;
    int64_t unexplained_ns; // of the command's time up to the record
};

// False when there is no record, or its times do not fit into the command's.
bool yardstick_place(const struct recording *recording, struct window command,
                     struct yardstick_windows *windows, struct error *error);
void yardstick_read(const struct recording *recording, struct timeline *timeline);
