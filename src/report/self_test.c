#include "report/self_test.h"

#include <math.h>
#include <stdlib.h>

#include "draw/grid.h"

static const struct {
    const char *key, *text;
} VERDICTS[] = {
    [SENSOR_ANSWERS] = {"answers", "answers"},
    [SENSOR_FLAT] = {"flat", "no rise"},
    [SENSOR_UNCLEAR] = {"unclear", "unclear"},
    [SENSOR_DEAD] = {"dead", "dead"},
    [SENSOR_UNREADABLE] = {"unreadable", "unreadable"},
    [SENSOR_ASLEEP] = {"asleep", "asleep"},
    [SENSOR_IMPLAUSIBLE] = {"implausible", "implausible"},
    [SENSOR_MIRROR] = {"mirror", "a repeat"},
};

static void write_sensors(const struct self_test *test, struct style style, struct text *out) {
    static const struct grid_column columns[] = {
        {"channel"}, {"verdict", true}, {"rest W"}, {"load W"}, {"noise W"}, {"step"}, {"lag ms"}};
    struct grid grid = {columns, COUNT_OF(columns)};
    for (size_t i = 0; i < test->sensors.count; i++) {
        const struct tested_sensor *sensor = &test->sensors.items[i];
        grid_add(&grid, sensor->channel->name);
        grid_add(&grid, VERDICTS[sensor->verdict].text);
        grid_add(&grid, show_number(sensor->rest_w).text);
        grid_add(&grid, show_number(sensor->load_w).text);
        grid_add(&grid, show_number(round(1e3 * sensor->noise_w) / 1e3).text);

        if (isnan(sensor->step_at_most_s))
            grid_add(&grid, show_seconds(sensor->step_s).text);
        else
            grid_addf(&grid, "≤ %s", show_seconds(sensor->step_at_most_s).text);

        if (isnan(sensor->lag_s))
            grid_add(&grid, "");
        else
            grid_addf(&grid, "%ld", lround(1e3 * sensor->lag_s));
    }
    grid_write(&grid, style, out);
}

static size_t count_verdicts(const struct self_test *test, enum sensor_verdict verdict) {
    size_t count = 0;
    for (size_t i = 0; i < test->sensors.count; i++)
        count += test->sensors.items[i].verdict == verdict;
    return count;
}

// Why figures are missing, and what would give them.
static void list_notes(const struct self_test *test, struct strings *notes) {
    bool lacks_step = false, lacks_lag = false, has_flat_gpu = false, has_unclear = false;
    for (size_t i = 0; i < test->sensors.count; i++) {
        const struct tested_sensor *sensor = &test->sensors.items[i];
        has_unclear |= sensor->verdict == SENSOR_UNCLEAR;
        lacks_step |= sensor->verdict <= SENSOR_UNCLEAR && isnan(sensor->step_s);
        lacks_lag |= sensor->verdict == SENSOR_ANSWERS && isnan(sensor->lag_s);
        has_flat_gpu |= sensor->channel->component == COMPONENT_GPU && !sensor->channel->within &&
                        (sensor->verdict == SENSOR_FLAT || sensor->verdict == SENSOR_ASLEEP);
    }

    if (test->sensors.count == 0)
        strings_add(notes, "There is no power sensor to test. `infermeter sensors` says why.");
    else if (!test->has_loaded_cpu && count_verdicts(test, SENSOR_ANSWERS) == 0 &&
             count_verdicts(test, SENSOR_FLAT) > 0)
        strings_add(notes, "No sensor answered, but the load also added little to the CPU's work. "
                           "Stop other programs, or give a heavier load.");
    if (has_flat_gpu)
        strings_add(notes, "A GPU answers only a load that uses it. Give one after --.");
    if (has_unclear)
        strings_add(notes, "An unclear sensor is too slow or too noisy for so short a test. Try "
                           "again with --duration 1m, or with a longer load.");
    if (lacks_step)
        strings_add(notes, "A step is unknown, or only a bound, where the sensor changed at every "
                           "reading or too seldom to show it.");
    if (lacks_lag && test->has_pattern)
        strings_add(notes, "A lag is unknown where the readings do not follow the load sharply.");
    else if (lacks_lag)
        strings_add(notes,
                    "A lag needs a load that says when it works and rests. Print "
                    "`@infermeter begin load` and `@infermeter begin rest`, three times each.");
}

static void write_result(const struct self_test *test, struct style style, struct text *out) {
    size_t agreements = 0;
    for (size_t i = 0; i < test->pairs.count; i++)
        agreements += test->pairs.items[i].agrees;

    struct text result = {0};
    text_addf(&result, "%zu of %zu sensors answered the load", count_verdicts(test, SENSOR_ANSWERS),
              test->sensors.count);
    if (test->pairs.count)
        text_addf(&result, ", and %zu of %zu related pairs agree", agreements, test->pairs.count);
    text_add(&result, test->problems.count ? "." : ". No fault was found.");
    style_paragraph(out, style, BOLD, "Result", 9, result.data);
    free(result.data);

    for (size_t i = 0; i < test->problems.count; i++) {
        const struct sensor_problem *problem = &test->problems.items[i];
        char *text = string_format("%s: %s", problem->channel, problem->text);
        style_paragraph(out, style, YELLOW, "Fault", 9, text);
        free(text);
    }
}

void self_test_text(const struct self_test *test, struct style style, struct text *out) {
    if (test->sensors.count) {
        write_sensors(test, style, out);
        text_add(out, "\n");
        write_result(test, style, out);
    }

    struct strings notes = {0};
    list_notes(test, &notes);
    for (size_t i = 0; i < notes.count; i++)
        style_paragraph(out, style, DIM, "Note", 9, notes.items[i]);
    strings_free(&notes);
}

static json_t *sensor_to_json(const struct tested_sensor *sensor) {
    json_t *json = json_object();
    json_put_text(json, "channel", sensor->channel->name);
    json_put_text(json, "rail", sensor->channel->rail);
    json_put_text(json, "verdict", VERDICTS[sensor->verdict].key);
    json_put(json, "in_scope", json_boolean(sensor->is_summed));
    json_put_number(json, "rest_w", sensor->rest_w);
    json_put_number(json, "load_w", sensor->load_w);
    json_put_number(json, "mean_w", sensor->mean_w);
    json_put_number(json, "noise_w", sensor->noise_w);
    json_put_number(json, "step_s", sensor->step_s);
    json_put_number(json, "step_at_most_s", sensor->step_at_most_s);
    json_put_number(json, "lag_s", sensor->lag_s);
    json_put_number(json, "window_s", sensor->window_s);
    return json;
}

static json_t *pair_to_json(const struct sensor_pair *pair) {
    json_t *json = json_object();
    json_put_text(json, "channel", pair->first->channel->name);
    json_put_text(json, pair->is_part ? "within" : "same_as", pair->second->channel->name);
    json_put(json, "agrees", json_boolean(pair->agrees));
    return json;
}

static json_t *problem_to_json(const struct sensor_problem *problem) {
    json_t *json = json_object();
    json_put_text(json, "channel", problem->channel);
    json_put_text(json, "message", problem->text);
    return json;
}

void self_test_json(const struct self_test *test, struct text *out) {
    json_t *sensors = json_array(), *pairs = json_array(), *problems = json_array();
    for (size_t i = 0; i < test->sensors.count; i++)
        json_array_append_new(sensors, sensor_to_json(&test->sensors.items[i]));
    for (size_t i = 0; i < test->pairs.count; i++)
        json_array_append_new(pairs, pair_to_json(&test->pairs.items[i]));
    for (size_t i = 0; i < test->problems.count; i++)
        json_array_append_new(problems, problem_to_json(&test->problems.items[i]));

    struct strings notes = {0};
    list_notes(test, &notes);
    json_t *json = json_object();
    json_put_number(json, "rest_cpus", test->rest_cpus);
    json_put_number(json, "load_cpus", test->load_cpus);
    json_put(json, "sensors", sensors);
    json_put(json, "pairs", pairs);
    json_put(json, "faults", problems);
    json_put(json, "notes", json_of_strings(&notes));
    json_add_document(out, json);
    strings_free(&notes);
}
