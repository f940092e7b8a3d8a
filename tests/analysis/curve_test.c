// Properties of the plain energy curves, each over many seeded random loads.
#include <stdlib.h>

#include "base/units.h"
#include "support/simulation.h"
#include "support/unit.h"

// These hold for any seed; CURVE_SEEDS=30000 tries more.
static uint64_t seeds(void) {
    const char *count = getenv("CURVE_SEEDS");
    return count ? strtoull(count, NULL, 10) : 300;
}

static struct simulation run;

static double true_joules(struct window window) {
    return simulated_joules(&run, window);
}

static void simulate_rapl(uint64_t seed, double range_uj, struct curve *curve) {
    simulate_load(&run, seed, (struct load_plan){LOAD_RANDOM, .shortest_s = 0.05, .longest_s = 1});
    simulate_sensor(&run, (struct sensor_plan){CHANNEL_COUNTER, 1e-3, .is_declared = true,
                                               .range_uj = range_uj});
    if (curve)
        curve_build(&run.series, &run.edges, curve);
}

TEST(a_fast_counter_is_right_to_within_its_step) {
    for (uint64_t seed = 0; seed < seeds(); seed++) {
        struct curve curve;
        simulate_rapl(seed, 0, &curve);
        for (size_t i = 0; i < run.spans.count; i++) {
            struct window phase = run.spans.items[i].window;
            assert_near(curve_energy_j(&curve, phase), true_joules(phase), 2 * 300 * 1e-3);
        }
        curve_free(&curve);
    }
}

TEST(wraps_change_nothing) {
    for (uint64_t seed = 0; seed < seeds(); seed++) {
        struct curve plain, wrapping;
        simulate_rapl(seed, 0, &plain);
        simulate_rapl(seed, 40e6 + (double)seed * 1e6, &wrapping);
        for (size_t i = 0; i < run.spans.count; i++)
            assert_near(curve_energy_j(&wrapping, run.spans.items[i].window),
                        curve_energy_j(&plain, run.spans.items[i].window), 1e-6);
        assert_int_equal(wrapping.holes.count, 0);
        curve_free(&plain);
        curve_free(&wrapping);
    }
}

TEST(a_counter_loses_nothing_in_a_gap) {
    for (uint64_t seed = 0; seed < seeds(); seed++) {
        struct curve curve;
        simulate_rapl(seed, 262143328850, NULL);
        size_t first = series_seek(&run.series, ns_of(random_between(&run.seed, 3.2, 3.5)));
        size_t last = series_seek(&run.series, run.command.to_ns - 200 * MS);
        for (size_t i = first; i < last; i++)
            run.values.items[i] = NAN;
        curve_build(&run.series, &run.edges, &curve);
        assert_near(curve_energy_j(&curve, run.command), true_joules(run.command), 0.6);
        assert_int_equal(curve.holes.count, 1);
        assert_int_equal(curve.holes.items[0].kind, HOLE_UNREAD);
        curve_free(&curve);
    }
}

TEST(a_gap_that_could_hide_a_wrap_is_lost_time) {
    for (uint64_t seed = 0; seed < seeds(); seed++) {
        struct curve curve;
        simulate_rapl(seed, 40e6, NULL);
        struct window gap = {run.t_ns.items[40], run.t_ns.items[75]};
        for (size_t i = 41; i < 75; i++)
            run.values.items[i] = NAN;
        curve_build(&run.series, &run.edges, &curve);
        assert_true(curve_hole_ns(&curve, HOLE_LOST, gap) > gap.to_ns - gap.from_ns - 2 * MS);
        curve_free(&curve);
    }
}

static void check_step_is_learnt(uint64_t seed) {
    simulate_load(&run, seed, (struct load_plan){LOAD_RANDOM, .shortest_s = 0.5, .longest_s = 2});
    double step_s = random_between(&run.seed, 0.12, 1.5);
    simulate_sensor(&run, (struct sensor_plan){seed % 2 ? CHANNEL_GAUGE : CHANNEL_COUNTER, step_s,
                                               .window_s = 0.05, .noise = 1e-3});
    assert_near(seconds_of(cadence_of(&run.series, &run.edges).step_ns), step_s, 0.05 * step_s);
}

TEST(a_slow_sensors_step_is_learnt) {
    for (uint64_t seed = 0; seed < seeds(); seed++)
        check_step_is_learnt(seed);
    check_step_is_learnt(29523); // a gauge whose every change happens to follow an edge
}

TEST(there_is_no_energy_outside_the_readings) {
    struct curve curve;
    simulate_rapl(1, 0, &curve);
    assert_true(isnan(curve_energy_j(&curve, (struct window){-SECOND, SECOND})));
    assert_true(isnan(curve_energy_j(&curve, (struct window){SECOND, 1000 * SECOND})));
    curve_free(&curve);
}

int run_curve_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fast_counter_is_right_to_within_its_step),
        cmocka_unit_test(wraps_change_nothing),
        cmocka_unit_test(a_counter_loses_nothing_in_a_gap),
        cmocka_unit_test(a_gap_that_could_hide_a_wrap_is_lost_time),
        cmocka_unit_test(a_slow_sensors_step_is_learnt),
        cmocka_unit_test(there_is_no_energy_outside_the_readings),
    };
    return cmocka_run_group_tests_name("curves", tests, NULL, NULL);
}
