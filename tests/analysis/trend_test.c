// Seeded simulations of the speeds of a soak's slices.
#include "analysis/requests/steps.h"
#include "support/unit.h"

enum { RUNS = 2000, MOST_SLICES = 60 };

struct noise {
    double spread; // standard deviation, as a share of the speed
    double memory; // correlation from one level to the next
    double stalls; // the share of levels at half speed
};

static double normal(uint64_t *seed) {
    return sqrt(-2 * log(1 - random_between(seed, 0, 1))) *
           cos(random_between(seed, 0, 6.283185307));
}

// The share of runs in which a change is found. The speed falls by `fall` after a third.
static double found_share(size_t count, struct noise noise, double fall) {
    SKIP_IF_EMULATED();
    uint64_t seed = count;
    int found = 0;
    for (int run = 0; run < RUNS; run++) {
        double levels[MOST_SLICES], drift = normal(&seed);
        for (size_t i = 0; i < count; i++) {
            drift = noise.memory * drift + sqrt(1 - noise.memory * noise.memory) * normal(&seed);
            levels[i] = noise.spread * drift + log(i < count / 3 ? 1 : 1 - fall) +
                        log(random_between(&seed, 0, 1) < noise.stalls ? 0.5 : 1);
        }
        enum trend_kind kind = trend_find(levels, count, 1).kind;
        found += kind == TREND_FELL || (fall == 0 && kind == TREND_ROSE);
    }
    return (double)found / RUNS;
}

TEST(steady_runs_are_flagged_about_once_in_a_hundred_at_most) {
    const struct noise noises[] = {{0.02}, {0.1}, {0.3}, {0.1, 0.5}, {0.03, 0, 0.05}};
    const size_t counts[] = {8, 15, 30, 60};
    for (size_t i = 0; i < COUNT_OF(noises); i++)
        for (size_t j = 0; j < COUNT_OF(counts); j++)
            assert_near(found_share(counts[j], noises[i], 0), 0, 0.012);
}

TEST(a_fall_of_three_times_the_noise_is_found) {
    assert_near(found_share(60, (struct noise){0.03}, 0.1), 1, 0.01);
    assert_near(found_share(60, (struct noise){0.1}, 0.26), 1, 0.01);
}

TEST(a_fall_under_five_percent_is_none) {
    assert_near(found_share(60, (struct noise){0.001}, 0.04), 0, 0);
}

int run_trend_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steady_runs_are_flagged_about_once_in_a_hundred_at_most),
        cmocka_unit_test(a_fall_of_three_times_the_noise_is_found),
        cmocka_unit_test(a_fall_under_five_percent_is_none),
    };
    return cmocka_run_group_tests_name("trend", tests, NULL, NULL);
}
