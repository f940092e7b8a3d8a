// A tick is the time from one reading to the next: what was seen in it, and what that adds up to.
#pragma once

#include <math.h>

#include "watch/live.h"

// What a server, or the relay before it, tells of a tick.
struct activity {
    double output_tokens, prompt_tokens; // NaN without a way to count them
    bool is_inexact;                     // some may have been missed
    double requests;                     // at its end; NaN if the server does not tell
    bool had_request;                    // at any look
    bool is_unloaded;                    // it sleeps, holds no model or does not run
    bool is_slow;                        // it has not yet answered our question
};

#define NO_ACTIVITY ((struct activity){NAN, NAN, .requests = NAN})

struct tick {
    int64_t duration_ms;  // 0 for a start, and for time in which we were stopped or suspended
    int64_t unix_ms, day; // at its end
    double energy_mj;     // a whole number, or NaN
    double cpu_s;         // that the server used, or NaN
    double gpu_load_pct;  // of the busiest GPU, or NaN
    double gauges[TALLY_GAUGES];
    struct activity server, relay;
};

// What is carried from one tick to the next.
struct books {
    struct tally tally;
    enum watch_state state;
    int64_t uncounted_ms; // since work began whose tokens have not come yet; or 0
    int64_t waited_ms;    // for those tokens, since that work ended
    double relayed_output_tokens, relayed_prompt_tokens; // which a late counter may hold too
    bool relay_had_request, has_begun;
    int unpaired_ticks; // still to come
};

// Whether a process that used this much CPU time in so many seconds did more than idle.
bool cpu_shows_work(double cpu_s, double duration_s);
void books_add(struct books *books, const struct tick *tick);
