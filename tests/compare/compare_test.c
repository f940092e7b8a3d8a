// Seeded simulations of whole comparisons. SHOW_RATES=1 prints the rates in docs/accuracy.md.
#include <stdio.h>
#include <stdlib.h>

#include "analysis/figures.h"
#include "compare/comparison.h"
#include "support/unit.h"
#include "sweep/sweep.h"

enum { TRIALS = 4000, MOST_RUNS = 64 };

enum noise { NORMAL, SKEWED, OUTLIERS, WANDERING, WARMING, UNEQUAL, NOISE_COUNT };

static const char *const NOISE_NAMES[] = {"normal",    "skewed",  "outliers",
                                          "wandering", "warming", "unequal"};

struct design {
    size_t arms, figures, runs;
    size_t baseline_runs; // 0 for a sweep; else two arms that are not paired
    double true_ratio;
};

static double normal(uint64_t *seed) {
    double radius = sqrt(-2 * log(1 - random_between(seed, 0, 1)));
    return radius * cos(random_between(seed, 0, 2 * M_PI));
}

// Whatever else the machine does, which lasts about as long as a run, averaged over this one.
static double wander(uint64_t *seed, double *level) {
    double sum = 0;
    for (int step = 0; step < 4; step++) {
        *level = 0.78 * *level + 0.63 * normal(seed);
        sum += *level;
    }
    return sum / 4;
}

static double draw_error(enum noise noise, uint64_t *seed, double *level) {
    if (noise == WANDERING)
        return wander(seed, level);
    return noise == SKEWED ? log(1 - random_between(seed, 0, 1)) : normal(seed);
}

// The logarithm of each run's error, in the order in which they ran. Its scale is 2%.
static void make_noise(enum noise noise, const size_t *order, size_t count, uint64_t *seed,
                       double *errors) {
    double level = normal(seed);
    for (size_t i = 0; i < count; i++) {
        double error = draw_error(noise, seed, &level);
        error -= noise == OUTLIERS && random_between(seed, 0, 1) < 0.1 ? 15 : 0;
        error += noise == WARMING ? 10 * exp(-(double)i / 5) : 0;
        error *= noise == UNEQUAL && order[i] == 0 ? 4 : 1;
        errors[i] = 0.02 * error;
    }
}

static size_t *order_of(struct design design, uint64_t seed, size_t *count) {
    *count = design.baseline_runs ? design.baseline_runs + design.runs : design.arms * design.runs;
    if (!design.baseline_runs)
        return sweep_order(design.arms, design.runs, seed);
    size_t *order = alloc_zeroed(*count, sizeof *order);
    for (size_t i = design.baseline_runs; i < *count; i++)
        order[i] = 1;
    return order;
}

static void simulate(struct design design, enum noise noise, uint64_t *seed,
                     struct comparison *comparison) {
    size_t count, *order = order_of(design, *seed, &count);
    const struct figure *speed = figure_find(PHASE_FIGURES, "tokens_per_s");
    struct compared_run runs[MOST_RUNS] = {0};
    for (size_t figure = 0; figure < design.figures; figure++) {
        double errors[MOST_RUNS];
        make_noise(noise, order, count, seed, errors);
        for (size_t i = 0; i < count; i++)
            ARRAY_PUSH(&runs[i].figures,
                       (struct run_figure){string_format("phase%zu", figure), speed,
                                           exp(errors[i]) * (order[i] ? design.true_ratio : 1)});
    }

    static const struct compare_plan plan = {0};
    *comparison = (struct comparison){&plan};
    for (size_t arm = 0; arm < design.arms; arm++)
        ARRAY_PUSH(&comparison->arms,
                   (struct arm){.name = string_format("%zu", arm), .sweep = !design.baseline_runs});
    for (size_t i = 0; i < count; i++) {
        runs[i].round = i / design.arms + 1;
        arm_add_run(&comparison->arms.items[order[i]], runs[i]);
    }
    free(order);

    assert_true(baseline_choose(comparison, &(struct error){""}));
    assert_true(comparison_judge(comparison, &(struct error){""}));
    assert_int_equal(comparison->interval_count, design.figures * (design.arms - 1));
}

struct rates {
    double called_pct; // of the comparisons that call anything different
    double missed_pct; // of those in which any interval misses the true ratio
    double found_pct;  // of those that call the first figure better
};

static struct rates rates_of(struct design design, enum noise noise, int trials) {
    struct rates rates = {0};
    uint64_t seed = 1;
    for (int trial = 0; trial < trials; trial++) {
        struct comparison comparison;
        simulate(design, noise, &seed, &comparison);
        bool is_called = false, is_missed = false;
        for (size_t i = 0; i < comparison.rows.count; i++) {
            for (size_t arm = 1; arm < design.arms; arm++) {
                const struct arm_figure *figure = &comparison.rows.items[i].arms[arm];
                is_called |= verdict_is_clear(figure->verdict);
                is_missed |=
                    figure->ratio.low > design.true_ratio || figure->ratio.high < design.true_ratio;
            }
        }
        rates.called_pct += 100.0 * is_called / trials;
        rates.missed_pct += 100.0 * is_missed / trials;
        rates.found_pct +=
            100.0 * (comparison.rows.items->arms[1].verdict == VERDICT_BETTER) / trials;
        comparison_free(&comparison);
    }
    return rates;
}

static int trial_count(struct design design) {
    if (getenv("SHOW_RATES"))
        return 20000;
    return design.figures > 1 ? TRIALS / 8 : TRIALS;
}

// What a rate of exactly the stated level stays below, by three standard errors.
static double highest_pct(int trials) {
    return 100 - CONFIDENCE_PCT + 3 * sqrt(CONFIDENCE_PCT * (100.0 - CONFIDENCE_PCT) / trials);
}

static void check_identical_arms(struct design design) {
    SKIP_IF_EMULATED();
    for (enum noise noise = 0; noise < NOISE_COUNT; noise++) {
        // Only taking turns guards against drift, and `not_interleaved` says so.
        if (design.baseline_runs && (noise == WANDERING || noise == WARMING))
            continue;
        double pct = rates_of(design, noise, trial_count(design)).called_pct;
        if (getenv("SHOW_RATES"))
            printf("%zu arms, %zu figures, %zu runs (unpaired against %zu), %s: %.1f%% false\n",
                   design.arms, design.figures, design.runs, design.baseline_runs,
                   NOISE_NAMES[noise], pct);
        if (!(pct <= highest_pct(trial_count(design))))
            fail_msg("%.1f%% false alarms with %zu runs and %s noise", pct, design.runs,
                     NOISE_NAMES[noise]);
    }
}

TEST(identical_arms_of_a_sweep_differ_no_more_often_than_stated) {
    static const struct design designs[] = {{2, 1, 2, 0, 1},  {2, 1, 3, 0, 1},  {2, 1, 6, 0, 1},
                                            {2, 1, 20, 0, 1}, {2, 12, 3, 0, 1}, {2, 12, 6, 0, 1},
                                            {4, 12, 6, 0, 1}};
    for (size_t i = 0; i < COUNT_OF(designs); i++)
        check_identical_arms(designs[i]);
}

TEST(identical_folders_of_runs_differ_no_more_often_than_stated) {
    static const struct design designs[] = {
        {2, 1, 2, 2, 1}, {2, 1, 6, 6, 1}, {2, 1, 10, 3, 1}, {2, 12, 6, 6, 1}, {2, 12, 10, 3, 1}};
    for (size_t i = 0; i < COUNT_OF(designs); i++)
        check_identical_arms(designs[i]);
}

// Intervals that are simply huge would pass the two tests above.
TEST(real_differences_are_found_and_their_intervals_hold) {
    static const struct {
        struct design design;
        double least_found_pct;
    } cases[] = {{{2, 1, 3, 0, 1.05}, 15}, {{2, 1, 6, 0, 1.05}, 80},  {{2, 1, 12, 0, 1.05}, 99},
                 {{2, 12, 3, 0, 1.05}, 0}, {{2, 12, 6, 0, 1.05}, 20}, {{2, 12, 12, 0, 1.05}, 90},
                 {{2, 1, 3, 0, 1.1}, 50},  {{2, 1, 6, 0, 1.1}, 99},   {{2, 12, 3, 0, 1.1}, 3},
                 {{2, 12, 6, 0, 1.1}, 80}, {{2, 1, 6, 6, 1.05}, 80}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct design design = cases[i].design;
        struct rates rates = rates_of(design, NORMAL, trial_count(design));
        if (getenv("SHOW_RATES"))
            printf("ratio %g, %zu figures, %zu runs (unpaired against %zu): %.1f%% found\n",
                   design.true_ratio, design.figures, design.runs, design.baseline_runs,
                   rates.found_pct);
        assert_true(rates.found_pct >= cases[i].least_found_pct);
        assert_true(rates.missed_pct <= highest_pct(trial_count(design)));
    }
}

TEST(students_t_matches_the_tables) {
    assert_near(student_t(0.05, 1), 12.706, 0.001);
    assert_near(student_t(0.05, 2), 4.303, 0.001);
    assert_near(student_t(0.05, 5), 2.571, 0.001);
    assert_near(student_t(0.01, 10), 3.169, 0.001);
    assert_near(student_t(0.001, 3), 12.924, 0.001);
    assert_near(student_t(0.05, 120), 1.980, 0.001);
    assert_true(isnan(student_t(0.05, 0)));
}

TEST(each_round_holds_every_arm_once_and_two_rounds_cancel_a_drift) {
    for (size_t arms = 1; arms <= 7; arms++) {
        size_t *order = sweep_order(arms, 8, arms);
        for (size_t first = 0; first < 8 * arms; first += 2 * arms) {
            size_t places[7] = {0}, in_first_round[7] = {0};
            for (size_t i = 0; i < 2 * arms; i++) {
                places[order[first + i]] += i;
                in_first_round[order[first + i]] += i < arms;
            }
            for (size_t arm = 0; arm < arms; arm++) {
                assert_int_equal(in_first_round[arm], 1);
                assert_int_equal(places[arm], 2 * arms - 1);
            }
        }
        free(order);
    }
}

enum { MOST_POINTS = 16 };

static const double DOUBLING[] = {1, 2, 4, 8, 16, 32}, STEPS[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10};

static struct knee knee_of(const double *xs, size_t count, double (*speed)(double), size_t runs,
                           double noise, uint64_t *seed) {
    struct knee_point points[MOST_POINTS];
    for (size_t i = 0; i < count; i++) {
        struct numbers speeds = {0};
        for (size_t run = 0; run < runs; run++)
            ARRAY_PUSH(&speeds, speed(xs[i]) * exp(noise * normal(seed)));
        points[i] =
            (struct knee_point){xs[i], numbers_mean(&speeds), numbers_stddev(&speeds), runs};
        free(speeds.items);
    }
    return knee_find(points, count);
}

static double flat(double x) {
    return 100 + 0 * x;
}

static double proportional(double x) {
    return 100 * x;
}

static double falling(double x) {
    return 100 / x;
}

static double four_slots(double x) {
    return fmin(x, 4) / (8 + 2 * fmin(x, 4));
}

static double four_cores(double x) {
    return x <= 4 ? x : 12 / x;
}

static double second_wind(double x) {
    return x < 32 ? fmin(x, 2) : 3;
}

// The percentage of noisy sweeps that find a knee: at `x`, or anywhere if that is 0.
static double knee_pct(bool doubles, double (*speed)(double), size_t runs, double noise, double x) {
    enum { KNEE_TRIALS = 1000 };
    const double *xs = doubles ? DOUBLING : STEPS;
    uint64_t seed = 1;
    double pct = 0;
    for (int trial = 0; trial < KNEE_TRIALS; trial++) {
        struct knee knee =
            knee_of(xs, doubles ? COUNT_OF(DOUBLING) : COUNT_OF(STEPS), speed, runs, noise, &seed);
        if (knee.verdict == KNEE_FOUND && (x == 0 || xs[knee.index] == x))
            pct += 100.0 / KNEE_TRIALS;
    }

    if (getenv("SHOW_RATES"))
        printf("knee at %g, doubling %d, %zu runs, noise %g: %.1f%%\n", x, doubles, runs, noise,
               pct);
    return pct;
}

TEST(noise_gives_a_curve_without_a_knee_none) {
    double (*const curves[])(double) = {flat, proportional, sqrt, falling};
    for (size_t i = 0; i < COUNT_OF(curves); i++) {
        for (int doubles = 0; doubles < 2; doubles++) {
            assert_true(knee_pct(doubles, curves[i], 6, 0.03, 0) <= 5);
            assert_true(knee_pct(doubles, curves[i], 6, 0.15, 0) <= 5);
            assert_true(knee_pct(doubles, curves[i], 2, 0.15, 0) <= 5);
        }
    }
}

TEST(a_real_knee_is_found_in_its_place) {
    for (int doubles = 0; doubles < 2; doubles++) {
        assert_true(knee_pct(doubles, four_slots, 6, 0.03, 4) >= 90);
        assert_true(knee_pct(doubles, four_cores, 3, 0.03, 4) >= 90);
    }
}

TEST(the_verdict_says_why_there_is_no_knee) {
    uint64_t seed = 1;
    assert_int_equal(knee_of(DOUBLING, 2, four_slots, 3, 0, &seed).verdict, KNEE_UNKNOWN);
    assert_int_equal(knee_of(DOUBLING, 3, four_slots, 3, 0, &seed).verdict, KNEE_STILL_RISING);
    assert_int_equal(knee_of(DOUBLING, 6, second_wind, 3, 0, &seed).verdict, KNEE_STILL_RISING);
    assert_int_equal(knee_of(DOUBLING, 6, falling, 3, 0, &seed).verdict, KNEE_NO_RISE);

    struct knee once = knee_of(DOUBLING, 4, four_slots, 1, 0, &seed);
    assert_int_equal(once.verdict, KNEE_UNCONFIRMED);
    assert_int_equal(once.index, 2);
}

int run_compare_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(students_t_matches_the_tables),
        cmocka_unit_test(each_round_holds_every_arm_once_and_two_rounds_cancel_a_drift),
        cmocka_unit_test(identical_arms_of_a_sweep_differ_no_more_often_than_stated),
        cmocka_unit_test(identical_folders_of_runs_differ_no_more_often_than_stated),
        cmocka_unit_test(real_differences_are_found_and_their_intervals_hold),
        cmocka_unit_test(noise_gives_a_curve_without_a_knee_none),
        cmocka_unit_test(a_real_knee_is_found_in_its_place),
        cmocka_unit_test(the_verdict_says_why_there_is_no_knee),
    };
    return cmocka_run_group_tests_name("compare", tests, NULL, NULL);
}
