// The split of energy between phases, against simulated truths. It prints the table in
// docs/accuracy.md when run with SPLIT_SEEDS=3000; SPLIT_FIRST_SEED picks other seeds, and
// SPLIT_ONLY the rows whose names hold its text.
#include <string.h>

#include "analysis/summary.h"
#include "base/units.h"
#include "support/simulation.h"
#include "support/unit.h"

// clang-format off
#define COUNTER(...) {CHANNEL_COUNTER, __VA_ARGS__}
#define GAUGE(...) {CHANNEL_GAUGE, __VA_ARGS__}
#define RESTLESS .between = 0.15, .within = 0.1
#define LONG .shortest_s = 3, .longest_s = 8

static const struct scenario {
    const char *name;
    struct load_plan load;
    struct sensor_plan sensor;
    double target; // for 19 in 20 of the real errors, or 0
} SCENARIOS[] = {
    {"chat, 100 ms counter", {LOAD_CHAT}, COUNTER(0.1), 0.02},
    {"chat, 500 ms counter", {LOAD_CHAT}, COUNTER(0.5), 0.05},
    {"llama-bench, 100 ms counter", {LOAD_BENCH}, COUNTER(0.1), 0.05},
    {"10 ms phases, 1 ms counter", {LOAD_TINY, .has_exact_marks = true}, COUNTER(0.001, .is_declared = true), 0.01},
    {"chat varying between spans, 100 ms counter", {LOAD_CHAT, .between = 0.15}, COUNTER(0.1)},
    {"chat varying within spans, 100 ms counter", {LOAD_CHAT, .within = 0.1}, COUNTER(0.1)},
    {"drifting chat, 100 ms counter", {LOAD_CHAT, .drift = -0.2}, COUNTER(0.1)},
    {"restless chat, 500 ms counter", {LOAD_CHAT, RESTLESS}, COUNTER(0.5)},
    {"restless chat, 20 ms counter", {LOAD_CHAT, RESTLESS}, COUNTER(0.02)},
    {"chat, 97 ms counter with noise", {LOAD_CHAT}, COUNTER(0.097, .noise = 0.05)},
    {"chat, 100 ms counter that jitters", {LOAD_CHAT}, COUNTER(0.1, .jitter = 0.2)},
    {"chat, 100 ms counter whose timer wanders", {LOAD_CHAT}, COUNTER(0.1, .wander = 0.1)},
    {"chat, 100 ms counter up to 0.4 s late", {LOAD_CHAT, .between = 0.03}, COUNTER(0.1, .delay_s = 0.4)},
    {"restless chat, 100 ms means", {LOAD_CHAT, RESTLESS}, {CHANNEL_MEAN, 0.104, .is_declared = true}},
    {"restless chat, gauge of 25 ms in 100", {LOAD_CHAT, RESTLESS}, GAUGE(0.1, 0.025, .noise = 0.01)},
    {"chat, gauge of 1 s every 100 ms", {LOAD_CHAT, .between = 0.03}, GAUGE(0.1, 1, .noise = 0.002, .is_declared = true)},
    {"restless phases of 3 to 8 s, gauge that forgets in 1 s", {LOAD_RANDOM, LONG, RESTLESS}, GAUGE(0.02, 1, .noise = 0.01, .decays = true, .is_declared = true)},
    {"restless llama-bench, 100 ms counter", {LOAD_BENCH, .between = 0.03, .within = 0.1}, COUNTER(0.1)},
    {"spans in step with a 100 ms counter", {LOAD_IN_STEP, .between = 0.03}, COUNTER(0.1)},
    {"one restless span of 30 to 500 ms, 100 ms counter", {LOAD_SINGLE, 0.03, 0.5, RESTLESS}, COUNTER(0.1)},
    {"one restless span of 1 to 3 s, gauge of 1 s every 500 ms", {LOAD_SINGLE, 1, 3, RESTLESS}, GAUGE(0.5, 1, .noise = 0.01)},
    {"restless phases of 0.05 to 3 s, 250 ms counter", {LOAD_RANDOM, 0.05, 3, RESTLESS}, COUNTER(0.25)},
    {"long phases with unmarked steps, 100 ms counter", {LOAD_RANDOM, LONG, .within = 0.03, .has_unmarked_steps = true}, COUNTER(0.1)},
    {"the same, 1 s meter up to 2 s late", {LOAD_RANDOM, LONG, .within = 0.03, .has_unmarked_steps = true}, GAUGE(0.5, 1, .noise = 0.01, .delay_s = 2, .is_meter = true)},
    {"long phases, 1 s meter with its clock up to 8 s off", {LOAD_RANDOM, LONG, .within = 0.03}, GAUGE(1, 1, .noise = 0.01, .delay_s = 8, .has_other_clock = true, .is_meter = true)},
};
// clang-format on

static struct simulation run;

struct outcome {
    size_t phases, covered;
    struct numbers errors, intervals; // of those that get a figure, as shares of the truth
};

static void add_mark(struct recording *recording, int64_t t_ns, char *text) {
    ARRAY_PUSH(&recording->lines,
               (struct output_line){.t_ns = t_ns, .stream = STREAM_STDERR, .text = text});
}

// Phase 0 is the time between marked spans.
static void record_run(struct recording *recording) {
    *recording = (struct recording){.run = json_object(),
                                    .has_started = true,
                                    .has_exited = true,
                                    .was_finished = true,
                                    .start_ns = run.command.from_ns,
                                    .exit_ns = run.command.to_ns};
    settings_from_json(NULL, &recording->settings);
    struct table *table = recording_add_table(recording, "gpu0", run.series.period_ns,
                                              &(struct channels){&run.channel, 1, 1});
    for (size_t i = 0; i < run.series.count; i++)
        table_add_row(table, run.series.t_ns[i], &run.values.items[i]);

    for (const struct simulated_span *span = run.spans.items; span <= ARRAY_LAST(&run.spans);
         span++) {
        if (span->phase == 0)
            continue;
        add_mark(recording, span->window.from_ns,
                 string_format("@infermeter begin %zu", span->phase));
        add_mark(recording, span->window.to_ns,
                 string_format("@infermeter end%s", span->is_judged ? " tokens=1" : ""));
    }
}

static void judge_phase(const struct phase *phase, struct outcome *outcome) {
    double joules = phase->figures.energy_j, error_j = phase->figures.energy_error_j, true_j = 0;
    for (size_t i = 0; i < phase->windows.count; i++)
        true_j += simulated_joules(&run, phase->windows.items[i]);
    outcome->phases++;
    if (isnan(joules))
        return;
    outcome->covered += fabs(joules - true_j) <= error_j;
    ARRAY_PUSH(&outcome->errors, fabs(joules - true_j) / true_j);
    ARRAY_PUSH(&outcome->intervals, error_j / true_j);
}

// Whatever is withheld, no figure is less sure than half itself, and the rest still add up.
static void check_sum(const struct summary *summary) {
    double sum_j = 0;
    size_t withheld = 0;
    for (size_t i = 0; i < summary->phases.count; i++) {
        const struct figures *figures = &summary->phases.items[i].figures;
        assert_false(figures->energy_error_j > figures->energy_j / 2);
        withheld += isnan(figures->energy_j) != 0;
        sum_j += isnan(figures->energy_j) ? 0 : figures->energy_j;
    }
    for (size_t i = 0; i < summary->joints.count; i++) {
        withheld -= summary->joints.items[i].count;
        sum_j += summary->joints.items[i].energy_j;
    }
    if (withheld == 0)
        assert_near(sum_j, summary->total.figures.energy_j, 1e-6);
}

static void simulate_and_judge(const struct scenario *scenario, uint64_t seed,
                               struct outcome *outcome) {
    struct recording recording;
    struct summary summary;
    struct error error;
    simulate_load(&run, seed, scenario->load);
    simulate_sensor(&run, scenario->sensor);
    record_run(&recording);
    assert_true(summary_make(&recording, &summary, &error));

    check_sum(&summary);
    for (size_t i = 0; i < summary.phases.count; i++)
        if (summary.phases.items[i].figures.tokens > 0)
            judge_phase(&summary.phases.items[i], outcome);
    summary_free(&summary);
    recording_free(&recording);
}

static uint64_t setting(const char *variable, uint64_t usual) {
    const char *value = getenv(variable);
    return value ? strtoull(value, NULL, 10) : usual;
}

// The fewest of `count` that 95% allows, less three standard deviations for a small sample.
static double fewest_covered(size_t count) {
    double expected = 0.95 * (double)count;
    return count >= 3000 ? expected : expected - 3 * sqrt(0.05 * expected);
}

static bool check_scenario(const struct scenario *scenario, uint64_t first_seed, uint64_t seeds) {
    struct outcome outcome = {0};
    for (uint64_t seed = first_seed; seed < first_seed + seeds; seed++)
        simulate_and_judge(scenario, seed, &outcome);

    size_t given = outcome.errors.count;
    double error = numbers_quantile(&outcome.errors, 0.95),
           interval = numbers_median(&outcome.intervals);
    print_message("| %s | %.0f%% | %.1f%% | %.2f%% | %.2f%% | %.1f |\n", scenario->name,
                  100 * (double)given / (double)outcome.phases,
                  100 * (double)outcome.covered / (double)given, 100 * error, 100 * interval,
                  interval / error);
    free(outcome.errors.items);
    free(outcome.intervals.items);

    // A few seeds give only a rough 95th percentile.
    double leeway = seeds >= 1000 ? 1 : 2;
    if (scenario->load.kind == LOAD_IN_STEP) // no figure is the right answer
        return (double)(outcome.phases - given) >= fewest_covered(outcome.phases);
    bool is_honest = (double)outcome.covered >= fewest_covered(given);
    bool is_useful = !(interval > 4 * leeway * error);
    bool meets_target = scenario->target == 0 ||
                        (error <= leeway * scenario->target && 20 * given >= 19 * outcome.phases);
    return is_honest && is_useful && meets_target;
}

TEST(the_error_is_honest_and_useful_for_every_sensor_and_load) {
    SKIP_IF_EMULATED();
    const char *only = getenv("SPLIT_ONLY");
    size_t failed = 0;
    print_message(
        "| Load and sensor | Given | Inside the interval | Real error | Interval | Ratio |\n");
    for (size_t i = 0; i < COUNT_OF(SCENARIOS); i++)
        if (!only || strstr(SCENARIOS[i].name, only))
            failed += !check_scenario(&SCENARIOS[i], setting("SPLIT_FIRST_SEED", 0),
                                      setting("SPLIT_SEEDS", 12));
    assert_int_equal(failed, 0);
}

int run_split_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_error_is_honest_and_useful_for_every_sensor_and_load),
    };
    return cmocka_run_group_tests_name("split", tests, NULL, NULL);
}
