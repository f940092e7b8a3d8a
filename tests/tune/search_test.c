// The search on simulated engines, each drawn from a seed, whose best setting is known.
// TUNE_SEEDS=1000 gives the figures of docs/accuracy.md.
#include "support/unit.h"
#include "tune/search/search.h"

// Attention, threads, batch size and cache type, as on a CPU. The last has a value that is lossy.
enum { ATTENTION, THREADS, BATCH, CACHE, KNOBS };
static const struct knob_shape SHAPES[KNOBS] = {{3}, {6, true}, {5, true}, {3, .is_lossy = true}};

struct conditions {
    const char *name;
    double size;      // scales every effect; 0 makes all settings equal
    double crossing;  // the most that a pair of values adds to the score
    double drift;     // of the score over the whole time, besides a wave of a quarter of that
    double trials;    // that fit the time
    bool has_trouble; // crashes, a hang, and a fast value that changes the answers
};

struct engine {
    struct conditions conditions;
    uint64_t seed;
    double effects[KNOBS][MOST_VALUES], crossings[KNOBS][MOST_VALUES][KNOBS][MOST_VALUES];
    double slope, phase;
    double now_s, stop_s, hangs, poor_trials, trials, best;
};

static const double NOISE = 0.05, CHECK_S = 2, HANG_S = 5;

static double normal(uint64_t *seed) {
    double radius = sqrt(-2 * log(1 - random_between(seed, 0, 1)));
    return radius * cos(random_between(seed, 0, 6.283185307179586));
}

// An ordered knob falls away from a peak. Its default is one of its values, as a server's is.
static void draw_effects(struct engine *engine, size_t knob) {
    double *effects = engine->effects[knob], count = (double)SHAPES[knob].value_count;
    double peak = random_between(&engine->seed, 1, count - 1);
    double size = engine->conditions.size * random_between(&engine->seed, 0, 1);

    for (size_t value = 0; value < SHAPES[knob].value_count; value++)
        effects[value] = SHAPES[knob].is_ordered ? -size * fabs((double)value - peak) / 2
                                                 : size * random_between(&engine->seed, -1, 1);
    if (SHAPES[knob].is_ordered)
        effects[0] = effects[(size_t)random_between(&engine->seed, 1, count)];
}

static double true_score(const struct engine *engine, struct setting setting) {
    double score = 0;
    for (size_t i = 0; i < KNOBS; i++) {
        score += engine->effects[i][setting.values[i]];
        for (size_t j = 0; j < i; j++)
            score += engine->crossings[i][setting.values[i]][j][setting.values[j]];
    }
    return score;
}

static bool crashes(const struct engine *engine, struct setting setting) {
    return engine->conditions.has_trouble &&
           (setting.values[BATCH] == 1 ||
            (setting.values[ATTENTION] == 1 && setting.values[CACHE] == 1));
}

static bool hangs(const struct engine *engine, struct setting setting) {
    return engine->conditions.has_trouble && setting.values[THREADS] == 3;
}

static bool differs(const struct engine *engine, struct setting setting) {
    return engine->conditions.has_trouble && setting.values[CACHE] == 2;
}

static bool is_sound(const struct engine *engine, struct setting setting) {
    return !crashes(engine, setting) && !hangs(engine, setting) && !differs(engine, setting);
}

// NOLINTNEXTLINE(misc-no-recursion): there are only four knobs
static double best_score(const struct engine *engine, struct setting setting, size_t knob) {
    if (knob == KNOBS)
        return is_sound(engine, setting) ? true_score(engine, setting) : -INFINITY;

    double best = -INFINITY;
    for (; setting.values[knob] < SHAPES[knob].value_count; setting.values[knob]++)
        best = fmax(best, best_score(engine, setting, knob + 1));
    return best;
}

static struct engine draw_engine(struct conditions conditions, uint64_t seed) {
    struct engine engine = {conditions, seed * 0x9e3779b97f4a7c15U, .stop_s = conditions.trials};
    for (size_t i = 0; i < KNOBS; i++) {
        draw_effects(&engine, i);
        for (size_t j = 0; j < i; j++)
            for (size_t a = 0; a < SHAPES[i].value_count; a++)
                for (size_t b = 0; b < SHAPES[j].value_count; b++)
                    engine.crossings[i][a][j][b] =
                        conditions.crossing * random_between(&engine.seed, -1, 1);
    }

    if (conditions.has_trouble)
        engine.effects[CACHE][2] = 0.6;
    engine.slope = seed % 2 ? conditions.drift : -conditions.drift;
    engine.phase = random_between(&engine.seed, 0, 7);
    engine.best = best_score(&engine, DEFAULT_SETTING, 0);
    return engine;
}

static double left_s(void *context) {
    const struct engine *engine = context;
    return engine->now_s < engine->stop_s ? engine->conditions.trials - engine->now_s : 0;
}

static double measure(void *context, struct setting setting, enum stage stage) {
    struct engine *engine = context;
    assert_true(left_s(engine) > 0);
    engine->hangs += hangs(engine, setting);
    engine->now_s += fmin(left_s(engine), hangs(engine, setting) ? HANG_S : 1);
    if (crashes(engine, setting) || hangs(engine, setting))
        return NAN;

    double score = true_score(engine, setting), at = engine->now_s / engine->conditions.trials;
    engine->trials += stage == STAGE_SEARCH;
    engine->poor_trials += stage == STAGE_SEARCH && score < engine->best - 0.2;
    double drift = engine->slope * (at + sin(engine->phase + 15 * at) / 4);
    return 100 * exp(score + drift) * (1 + NOISE * normal(&engine->seed));
}

static enum answers check(void *context, struct setting setting) {
    struct engine *engine = context;
    assert_true(left_s(engine) > 0);
    engine->now_s += fmin(left_s(engine), CHECK_S);
    if (crashes(engine, setting) || hangs(engine, setting))
        return ANSWERS_MISSING;
    return differs(engine, setting) ? ANSWERS_DIFFER : ANSWERS_AGREE;
}

static struct search_result search(struct engine *engine) {
    struct search_plan plan = {.knob_count = KNOBS, measure, check, CHECK_S, left_s, engine};
    for (size_t i = 0; i < KNOBS; i++)
        plan.knobs[i] = SHAPES[i];
    return search_run(&plan);
}

// Shares of the runs.
struct tally {
    double near_best, claims, false_claims, covered, poor_trials, hangs;
};

static struct tally simulate(struct conditions conditions, uint64_t usual_seeds) {
    const char *given = getenv("TUNE_SEEDS");
    const uint64_t seeds = given ? strtoull(given, NULL, 10) : usual_seeds;
    const double one = 1 / (double)seeds;
    struct tally tally = {0};
    double confirmations = 0;

    for (uint64_t seed = 1; seed <= seeds; seed++) {
        struct engine engine = draw_engine(conditions, seed);
        struct search_result result = search(&engine);
        bool is_claimed = result.verdict == VERDICT_GAIN;
        struct setting answer = is_claimed ? result.candidate : DEFAULT_SETTING;
        double ratio =
            exp(true_score(&engine, result.candidate) - true_score(&engine, DEFAULT_SETTING));
        assert_true(is_sound(&engine, answer));

        tally.near_best += one * (exp(true_score(&engine, answer) - engine.best) >= 0.97);
        tally.claims += one * is_claimed;
        tally.false_claims += one * (is_claimed && ratio <= 1);
        tally.poor_trials += one * engine.poor_trials / engine.trials;
        tally.hangs += one * engine.hangs;
        confirmations += result.gain.pairs > 1;
        tally.covered += result.gain.low <= ratio && ratio <= result.gain.high;
    }

    tally.covered /= confirmations;
    if (given)
        print_message(
            "%-28s within 3%%: %5.1f%%  claims: %5.1f%%  false: %3.1f%%  covered: %5.1f%%  "
            "poor trials: %2.0f%%\n",
            conditions.name, 100 * tally.near_best, 100 * tally.claims, 100 * tally.false_claims,
            100 * tally.covered, 100 * tally.poor_trials);
    return tally;
}

TEST(it_gets_within_3_percent_of_the_best_in_9_runs_of_10) {
    SKIP_IF_EMULATED();
    static const struct conditions CASES[] = {
        {"plain", 0.3, .trials = 120},
        {"drift", 0.3, .drift = 0.15, .trials = 120},
        {"interacting", 0.3, .crossing = 0.03, .trials = 120},
        {"trouble", 0.3, .trials = 120, .has_trouble = true},
    };

    double near_best = 0;
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct tally tally = simulate(CASES[i], 60);
        near_best += tally.near_best / 4;
        assert_true(tally.covered >= 0.85);
        assert_true(tally.poor_trials < 0.25);
        assert_true(tally.hangs <= 1.001);
    }
    assert_true(near_best >= 0.9);
}

TEST(it_claims_a_gain_where_none_exists_in_at_most_1_run_of_20) {
    SKIP_IF_EMULATED();
    static const struct conditions CASES[] = {
        {"flat", .trials = 120},
        {"flat, drift", .drift = 0.15, .trials = 120},
        {"flat, a quarter of the time", .trials = 30},
    };

    double claims = 0;
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        claims += simulate(CASES[i], 80).claims / 3;
    assert_true(claims <= 0.05);
}

// Some of these miss the 3%, but they must not claim what is not there.
TEST(hard_cases_make_no_false_claims) {
    SKIP_IF_EMULATED();
    static const struct conditions CASES[] = {
        {"half the time", 0.3, .trials = 60},
        {"a quarter of the time", 0.3, .trials = 30},
        {"small effects", 0.1, .trials = 120},
        {"large effects", 1, .trials = 120},
        {"strongly interacting", 0.3, .crossing = 0.1, .trials = 120},
        {"all troubles together", 0.3, 0.03, 0.15, 120, true},
    };

    double false_claims = 0;
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        false_claims += simulate(CASES[i], 10).false_claims / 6;
    assert_true(false_claims <= 0.05);
}

TEST(a_stop_at_any_moment_gives_a_sound_answer_and_runs_nothing_more) {
    for (uint64_t seed = 1; seed <= 60; seed++) {
        struct engine engine = draw_engine((struct conditions){"", 0.3, 0, 0, 60, true}, seed);
        engine.stop_s = (double)(seed % 60);
        struct search_result result = search(&engine);

        if (result.verdict == VERDICT_GAIN)
            assert_true(is_sound(&engine, result.candidate) && result.gain.low > 1);
        if (engine.stop_s < 20)
            assert_int_equal(result.verdict, VERDICT_UNCONFIRMED);
    }
}

int run_search_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_gets_within_3_percent_of_the_best_in_9_runs_of_10),
        cmocka_unit_test(it_claims_a_gain_where_none_exists_in_at_most_1_run_of_20),
        cmocka_unit_test(hard_cases_make_no_false_claims),
        cmocka_unit_test(a_stop_at_any_moment_gives_a_sound_answer_and_runs_nothing_more),
    };
    return cmocka_run_group_tests_name("the search of tune", tests, NULL, NULL);
}
