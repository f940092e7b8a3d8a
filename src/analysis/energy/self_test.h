// What a known load shows about each power sensor. Unknown numbers are NaN.
//
// The load is told by the marks `begin load` and `begin rest`. Without them it is the whole
// command, and the rest is the time before it.
#pragma once

#include "analysis/energy/rails.h"

enum turn_kind { TURN_REST, TURN_LOAD, TURN_UNKNOWN, TURN_KINDS };

// The fields of the event that begins it.
json_t *turn_mark(enum turn_kind kind);

struct turn {
    enum turn_kind kind;
    struct window window;
};

enum sensor_verdict {
    SENSOR_ANSWERS,
    SENSOR_FLAT,    // it reads, but no higher under the load
    SENSOR_UNCLEAR, // it is too slow or too noisy for this load to tell
    SENSOR_DEAD,
    SENSOR_UNREADABLE,
    SENSOR_ASLEEP,
    SENSOR_IMPLAUSIBLE,
    SENSOR_MIRROR,
};

struct tested_sensor {
    const struct channel *channel;
    enum sensor_verdict verdict;
    bool is_summed;
    double rest_w, load_w, mean_w;
    double step_s, step_at_most_s; // the second only where the first is unknown
    double lag_s, window_s;
    double noise_w; // the standard deviation at rest
};

struct sensor_pair {
    const struct tested_sensor *first, *second;
    bool is_part; // the first is a part of the second; otherwise both measure one rail
    bool agrees;
};

struct sensor_problem {
    const char *channel;
    char *text;
};

struct self_test {
    const struct recording *recording; // must outlive it
    struct {
        ARRAY_OF(struct turn);
    } turns;                     // they cover the command
    bool has_pattern;            // of several loads and rests, which shows a lag
    double rest_cpus, load_cpus; // that the whole machine kept busy
    bool has_loaded_cpu;         // so that a sensor of the CPU must have answered
    struct {
        ARRAY_OF(struct tested_sensor);
    } sensors;
    struct {
        ARRAY_OF(struct sensor_pair);
    } pairs;
    struct {
        ARRAY_OF(struct sensor_problem);
    } problems;
};

// Free the test whatever this returns.
bool self_test_judge(const struct recording *recording, struct self_test *test,
                     struct error *error);
void self_test_free(struct self_test *test);

// For self_test.c: measures one channel, whose `rail` is the one that the recording has for it.
struct tested_sensor sensor_measure(const struct self_test *test, struct series series,
                                    const struct rail *rail, const struct edges *edges);
