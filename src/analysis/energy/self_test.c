// Reads the load from the marks, has each channel measured, and names what is wrong.
#include "analysis/energy/self_test.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/readings.h"

// The share of the CPUs that a load must add before the CPU's sensors are expected to show it.
static const double LEAST_CPU_SHARE = 0.25;
// Sensors may differ by this share and these watts.
static const double TOLERANCE = 0.1, TOLERANCE_W = 0.2;

static const char *const TURN_NAMES[TURN_KINDS] = {"rest", "load", "unknown"};

json_t *turn_mark(enum turn_kind kind) {
    return json_pack("{s:s,s:s+}", "stream", "stderr", "text", MARK_PREFIX "begin ",
                     TURN_NAMES[kind]);
}

// Ends the last turn at `t_ns`, and starts one that lasts to the end of the command.
static void begin_turn(struct self_test *test, enum turn_kind kind, int64_t t_ns) {
    struct turn *last = ARRAY_LAST(&test->turns);
    struct window rest = {t_ns, last->window.to_ns};
    if (kind == last->kind || t_ns >= rest.to_ns)
        return;
    if (t_ns <= last->window.from_ns) {
        last->kind = kind;
        return;
    }

    last->window.to_ns = t_ns;
    ARRAY_PUSH(&test->turns, (struct turn){kind, rest});
}

static void read_turns(struct self_test *test) {
    const struct recording *recording = test->recording;
    const struct turn whole = {TURN_UNKNOWN, {recording->start_ns, recording->exit_ns}};
    ARRAY_PUSH(&test->turns, whole);
    for (size_t i = 0; i < recording->lines.count; i++) {
        struct mark mark;
        if (!mark_parse(recording->lines.items[i].text, &mark) || mark.verb == MARK_UNKNOWN)
            continue;

        enum turn_kind kind = mark.verb == MARK_BEGIN ? TURN_REST : TURN_UNKNOWN;
        while (kind < TURN_UNKNOWN && !string_equal(mark.name, TURN_NAMES[kind]))
            kind++;
        begin_turn(test, kind, recording->lines.items[i].t_ns);
    }

    size_t counts[TURN_KINDS] = {0};
    for (size_t i = 0; i < test->turns.count; i++)
        counts[test->turns.items[i].kind]++;
    test->has_pattern = counts[TURN_LOAD] >= 3 && counts[TURN_REST] >= 3;
    if (counts[TURN_LOAD] == 0) {
        test->turns.items[0] = (struct turn){TURN_LOAD, whole.window};
        test->turns.count = 1;
    }
}

static double busy_cpus(const struct self_test *test, enum turn_kind kind) {
    struct windows windows = {0};
    for (size_t i = 0; i < test->turns.count; i++)
        if (test->turns.items[i].kind == kind)
            ARRAY_PUSH(&windows, test->turns.items[i].window);
    if (windows.count == 0)
        ARRAY_PUSH(&windows, (struct window){0, test->recording->start_ns});

    struct series series = recording_series(test->recording, CHANNEL_SYSTEM_CPU);
    double cpus =
        series.count ? readings_rise(&series, &windows) / windows_length_s(&windows) : NAN;
    free(windows.items);
    return cpus;
}

static void measure_cpu(struct self_test *test) {
    double count = json_number_at(json_object_get(test->recording->run, "machine"), "cpu_count");
    test->rest_cpus = busy_cpus(test, TURN_REST);
    test->load_cpus = busy_cpus(test, TURN_LOAD);
    test->has_loaded_cpu = test->load_cpus - test->rest_cpus >= LEAST_CPU_SHARE * count;
}

static void add_problem(struct self_test *test, const struct tested_sensor *sensor, char *text) {
    ARRAY_PUSH(&test->problems, (struct sensor_problem){sensor->channel->name, text});
}

static bool holds_cpu(const struct channel *channel) {
    return channel->component == COMPONENT_SYSTEM ||
           (!channel->may_rest && !channel->on_request &&
            (channel->component == COMPONENT_CPU || channel->component == COMPONENT_BOARD));
}

static void check_sensor(struct self_test *test, const struct tested_sensor *sensor) {
    static const char *const faults[SENSOR_MIRROR + 1] = {
        [SENSOR_DEAD] = "It is dead: it stood still, or read zero, for most of the test.",
        [SENSOR_UNREADABLE] = "Every read of it failed. See dmesg.",
        [SENSOR_IMPLAUSIBLE] = "Its watts cannot be true of this device."};

    if (faults[sensor->verdict])
        add_problem(test, sensor, string_copy(faults[sensor->verdict]));
    else if (sensor->verdict <= SENSOR_UNCLEAR && isnan(sensor->mean_w))
        add_problem(test, sensor, string_copy("It stood still or failed for a part of the test."));
    else if (sensor->verdict == SENSOR_FLAT && test->has_loaded_cpu && holds_cpu(sensor->channel))
        add_problem(test, sensor,
                    string_copy("It should hold the CPU's power, but did not rise with its load."));
}

static void compare(struct self_test *test, const struct tested_sensor *first,
                    const struct tested_sensor *second) {
    const struct channel *one = first->channel, *other = second->channel;
    bool is_same = first < second && string_equal(one->rail, other->rail);
    bool is_part = string_equal(one->within, other->rail) ||
                   (first->is_summed && one->component != COMPONENT_SYSTEM &&
                    other->component == COMPONENT_SYSTEM);
    double excess_w = first->mean_w - second->mean_w;
    if ((!is_same && !is_part) || isnan(excess_w))
        return;

    double allowed_w = TOLERANCE * fmin(first->mean_w, second->mean_w) + TOLERANCE_W;
    bool agrees = (is_part ? excess_w : fabs(excess_w)) <= allowed_w;
    ARRAY_PUSH(&test->pairs, (struct sensor_pair){first, second, is_part, agrees});
    if (!agrees)
        add_problem(test, first,
                    string_format("Its mean is %s W, but %s, which %s, has %s W.",
                                  show_number(first->mean_w).text, other->name,
                                  is_part ? "contains it" : "measures the same",
                                  show_number(second->mean_w).text));
}

static void measure_sensors(struct self_test *test, const struct rails *rails,
                            const struct edges *edges) {
    struct series series;
    for (size_t i = 0; recording_series_at(test->recording, i, &series); i++)
        for (size_t j = 0; j < rails->count; j++)
            if (string_equal(series.channel->rail, rails->items[j].name))
                ARRAY_PUSH(&test->sensors, sensor_measure(test, series, &rails->items[j], edges));

    for (size_t i = 0; i < test->sensors.count; i++) {
        check_sensor(test, &test->sensors.items[i]);
        for (size_t j = 0; j < test->sensors.count; j++)
            compare(test, &test->sensors.items[i], &test->sensors.items[j]);
    }
}

bool self_test_judge(const struct recording *recording, struct self_test *test,
                     struct error *error) {
    *test = (struct self_test){recording};
    if (!recording->has_started || !recording->has_exited ||
        recording->exit_ns <= recording->start_ns)
        return FAIL(error, "the recording of the load is not complete");
    if (recording->pauses.count)
        return FAIL(error, "the test was paused, which spoils its timing; run it again");
    read_turns(test);
    measure_cpu(test);

    struct edges edges = {0};
    for (size_t i = 0; i < test->turns.count; i++)
        ARRAY_PUSH(&edges, test->turns.items[i].window.from_ns);
    ARRAY_PUSH(&edges, recording->exit_ns);

    struct rails rails = {0};
    bool ok = rails_find(recording, &edges, &rails, error);
    if (ok)
        measure_sensors(test, &rails, &edges);
    rails_free(&rails);
    free(edges.items);
    return ok;
}

void self_test_free(struct self_test *test) {
    for (size_t i = 0; i < test->problems.count; i++)
        free(test->problems.items[i].text);
    free(test->problems.items);
    free(test->pairs.items);
    free(test->sensors.items);
    free(test->turns.items);
}
