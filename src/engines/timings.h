// Phases from the timings that an engine prints after each answer. They give lengths but no edges,
// so the phases are laid out backwards from the moment the timings appeared.
#pragma once

#include "recording/timeline.h"

// NaN where not printed.
struct timed_part {
    double seconds, tokens, tokens_per_s;
    bool is_withheld; // it ran, but its rate cannot be believed
    char phase[48];   // empty for `prefill` and `decode`
};

struct timing {
    int64_t t_ns;
    double load_s;
    struct timed_part prefill, decode;
    double between_s;  // time that is in neither part, such as sampling
    bool is_scattered; // the parts add up several turns with waiting between them
    // An answer's first token comes out of the prefill. Most engines count it with the decode,
    // although the decode's time does not hold it.
    bool counts_first_token;
    bool is_short; // so a rate that counts the first token is far off, unless the count is known
    bool may_count_cached; // the prefill's count may hold tokens that were not processed
    size_t slot;           // of a server that answers several requests at once, from 1; or 0
    size_t joined;         // how many more answers it holds, which overlapped it
};

struct timings {
    ARRAY_OF(struct timing);
    enum { LOAD_AT_START, LOAD_BEFORE_PREFILL, LOAD_UNTIL_FIRST_WORK } load_place;
    int64_t ready_ns;      // when the engine said that its timed work begins, or 0
    int64_t warmup_ns;     // when it said that its warm-up begins, or 0
    double untimed_tokens; // that were generated, but are in no decode's count
};

// The timing that a line at `t_ns` belongs to: the last one, or a new one.
struct timing *timings_current(struct timings *timings, bool starts_new, int64_t t_ns);
// Adds the spans, counts the generated tokens, and frees the timings.
void timings_lay_out(struct timings *timings, const struct recording *recording,
                     struct timeline *timeline);

// The number that follows `label` in the line, or NaN.
double number_after(const char *line, const char *label);
