// A random load whose energy is known, and sensors that watch it.
#pragma once

#include "analysis/energy/curve.h"
#include "base/stats.h"

struct load_plan {
    enum {
        LOAD_RANDOM,  // twelve phases of one span each, at 20 to 300 W
        LOAD_CHAT,    // thirty requests: 40 to 120 ms at 380 W, then 250 to 450 ms at 150 W
        LOAD_BENCH,   // as llama-bench: five prefills of 45 ms in a row, then five decodes
        LOAD_TINY,    // a thousand phases of 10 ms, taking turns
        LOAD_IN_STEP, // a hundred requests that last exactly 100 ms
        LOAD_SINGLE,  // one span
    } kind;
    double shortest_s, longest_s; // of a random or single span
    // As shares of the power: its spread between spans and within them, and its change over the
    // run.
    double between, within, drift;
    bool has_exact_marks;    // otherwise each is stamped up to 0.2 ms after its load has changed
    bool has_unmarked_steps; // half the spans hold a stretch at another power
};

struct sensor_plan {
    enum channel_kind kind;
    double step_s, window_s;
    double jitter;  // as a share of the step
    double wander;  // the same, but it adds up
    double noise;   // as a share of the power
    double delay_s; // the greatest; each run has its own
    bool decays;    // a gauge forgets exponentially, with `window_s` as its time constant
    bool is_meter;  // of the whole machine, and not a GPU's own sensor
    bool is_declared, has_other_clock;
    double range_uj;
};

struct simulated_span {
    size_t phase;
    struct window window;
    bool is_judged; // its phase has tokens
};

struct simulation {
    uint64_t seed;
    struct {
        ARRAY_OF(struct simulated_span);
    } spans; // they cover the command, which has 10 W before and after it
    size_t phases;
    struct window command;
    struct numbers changes_s, watts, joules; // of the true power
    struct edges edges;

    struct channel channel;
    struct {
        ARRAY_OF(int64_t);
    } t_ns;
    struct numbers values;
    struct series series;
};

// These reuse the simulation's memory. It is polled every 100 ms, and a counter at the edges too.
void simulate_load(struct simulation *simulation, uint64_t seed, struct load_plan plan);
void simulate_sensor(struct simulation *simulation, struct sensor_plan plan);
double simulated_joules(const struct simulation *simulation, struct window window);
