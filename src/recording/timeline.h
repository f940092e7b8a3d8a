// What a command's output says about its phases.
#pragma once

#include "base/units.h"
#include "recording/mark.h"
#include "recording/recording.h"
#include "recording/warning.h"

struct window {
    int64_t from_ns, to_ns;
};

static inline double window_length_s(struct window window) {
    return seconds_of(window.to_ns - window.from_ns);
}

// One stretch of a phase. Numbers are NaN where unknown.
struct span {
    const char *phase; // belongs to the timeline
    enum phase_role role;
    bool is_placed;   // otherwise only its length is known, or only its rate
    bool is_averaged; // its length is a mean, so it says nothing about the spread
    struct window window;
    double duration_s, tokens;
    double tokens_per_s; // set only when the engine gives no count
};

struct timeline {
    struct window command; // set by the caller, and holds every placed span
    struct {
        ARRAY_OF(struct span);
    } spans;                 // the placed ones are in order and never overlap
    json_t *names;           // its keys are the spans' names, each kept once
    double generated_tokens; // where the output gives it other than as the output phases' count
    bool has_cases;          // of a benchmark: different workloads, whose tokens add up to nothing
    bool has_parallel_spans; // the unplaced ones ran side by side, so their lengths do not add up
    const char *engine;      // whose lines were read, or NULL
    char *engine_version;    // or NULL
    char *cpu_name, *gpu_name; // as the engine tells them, or NULL
    const char *gpu_backend;   // such as "CUDA", where the engine says that it used a GPU
    struct warnings *warnings; // set by the caller
};

// Output can be read a moment after the exit; it counts as written before.
int64_t timeline_time(const struct timeline *timeline, const struct output_line *line);
// The result lasts until the next span is added.
struct span *timeline_place(struct timeline *timeline, const char *phase, enum phase_role role,
                            struct window window, double tokens);
struct span *timeline_add_unplaced(struct timeline *timeline, const char *phase,
                                   enum phase_role role, double duration_s, double tokens);
// Says that only `read` of a benchmark's cases have figures. `reason` is a full sentence.
void timeline_warn_of_cases(struct timeline *timeline, size_t read, size_t cases,
                            const char *reason);
void timeline_free(struct timeline *timeline);
