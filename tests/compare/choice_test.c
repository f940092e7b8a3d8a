// Seeded worlds whose truth is known, against which every claim of a choice is checked.
// SHOW_RATES=1 prints the rates in docs/accuracy.md.
#include <string.h>

#include "analysis/figures.h"
#include "compare/formats/formats.h"
#include "support/unit.h"

enum { WORLDS = 1500, MOST_ARMS = 5, QUESTIONS = 40, PREFIXES = 256 };

struct truth {
    double speed, j_per_token, accuracy, agreement;
};

struct world {
    uint64_t seed;
    size_t arms, rounds;
    double noise;
    bool has_reference;
    struct truth truths[MOST_ARMS];
    double difficulties[QUESTIONS];
};

static double draw(struct world *world, double low, double high) {
    return random_between(&world->seed, low, high);
}

static double with_noise(struct world *world, double value) {
    double radius = sqrt(-2 * log(1 - draw(world, 0, 1)));
    return value * exp(world->noise * radius * cos(draw(world, 0, 2 * M_PI)));
}

// Ties are common, since any claim about a tie is wrong.
static double draw_level(struct world *world, double usual, double step) {
    return usual + step * fmax(0, floor(draw(world, -2, 4)));
}

static void make_world(struct world *world) {
    world->arms = (size_t)draw(world, 2, MOST_ARMS + 1);
    world->rounds = (size_t)draw(world, 1, 8);
    world->noise = draw(world, 0.005, 0.08);
    world->has_reference = draw(world, 0, 1) < 0.4;
    for (size_t i = 0; i < QUESTIONS; i++)
        world->difficulties[i] = draw(world, 0, 1);

    for (struct truth *truth = world->truths; truth < world->truths + world->arms; truth++) {
        truth->speed = draw_level(world, 50, 10);
        truth->j_per_token = draw_level(world, 1, -0.15);
        truth->accuracy = world->has_reference ? 0.5 : draw_level(world, 0.2, 0.2);
        truth->agreement = truth == world->truths ? 1 : draw_level(world, 0.97, -0.1);
    }
}

static void add_quality(struct world *world, size_t arm, struct compared_run *run) {
    // Models find the same questions hard, but only in part.
    for (size_t i = 0; i < QUESTIONS; i++) {
        double difficulty = draw(world, 0, 1) < 0.5 ? world->difficulties[i] : draw(world, 0, 1);
        ARRAY_PUSH(&run->grades, (struct grade){i, difficulty < world->truths[arm].accuracy});
    }
    if (!world->has_reference)
        return;

    size_t same = 0;
    for (size_t i = 0; i < PREFIXES; i++)
        same += draw(world, 0, 1) < world->truths[arm].agreement;
    struct score score = score_of(same, PREFIXES);
    run->agreement =
        (struct agreement){PREFIXES, score.pct, arm ? score.low_pct : 100, score.high_pct};
    run->is_reference = arm == 0;
    run->reference_id[0] = '1';
}

static struct compared_run make_run(struct world *world, size_t arm, size_t round) {
    struct compared_run run = {.round = round,
                               .is_bench = true,
                               .scope = string_copy("package"),
                               .measured = string_copy("package")};
    run.conditions[CONDITION_SIZE_BYTES] = 1e9 - (double)arm;

    const char *const keys[] = {"tokens_per_s", "j_per_token"};
    const double values[] = {world->truths[arm].speed, world->truths[arm].j_per_token};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        ARRAY_PUSH(&run.figures,
                   (struct run_figure){string_copy("tg128"), figure_find(PHASE_FIGURES, keys[i]),
                                       with_noise(world, values[i]), ROLE_OUTPUT});
    if (round == 1)
        add_quality(world, arm, &run);
    return run;
}

static void simulate(struct world *world, struct comparison *comparison) {
    static const struct compare_plan plan = {0};
    *comparison = (struct comparison){&plan};
    for (size_t arm = 0; arm < world->arms; arm++) {
        ARRAY_PUSH(&comparison->arms,
                   (struct arm){.name = string_format("<%zu>", arm), .sweep = 1});
        for (size_t round = 1; round <= world->rounds; round++)
            arm_add_run(ARRAY_LAST(&comparison->arms), make_run(world, arm, round));
    }
    assert_true(baseline_choose(comparison, &(struct error){""}));
    assert_true(comparison_judge(comparison, &(struct error){""}));
}

// In percent, as a choice counts it.
static double true_gain(const struct world *world, const struct choice *choice, enum merit merit,
                        size_t arm, size_t other) {
    const struct truth *ours = &world->truths[arm], *theirs = &world->truths[other];
    if (merit == MERIT_SPEED)
        return 100 * (ours->speed / theirs->speed - 1);
    if (merit == MERIT_ENERGY)
        return 100 * (1 - ours->j_per_token / theirs->j_per_token);
    if (choice->reference)
        return 100 * (ours->agreement - theirs->agreement);
    return 100 * (ours->accuracy - theirs->accuracy);
}

static const enum merit MERITS[] = {MERIT_SPEED, MERIT_ENERGY, MERIT_QUALITY};

static bool is_true(const struct world *world, const struct comparison *comparison) {
    const struct choice *choice = &comparison->choice;
    const struct substitute *substitute = &choice->substitute;
    bool holds = !substitute->arm || true_gain(world, choice, MERIT_SPEED, substitute->arm->index,
                                               0) >= substitute->least_pct;

    for (size_t arm = 0; arm < world->arms; arm++) {
        const struct arm *winner = comparison->arms.items[arm].beaten_by;
        bool is_worse = false;
        for (const enum merit *merit = MERITS; merit < MERITS + COUNT_OF(MERITS); merit++) {
            const struct lead *lead = &choice->leads[*merit];
            if (lead->arm && lead->arm->index != arm)
                holds &= true_gain(world, choice, *merit, lead->arm->index, arm) >= lead->least_pct;
            if (winner) {
                holds &= true_gain(world, choice, *merit, winner->index, arm) >= -3.001;
                is_worse |= true_gain(world, choice, *merit, winner->index, arm) > 0;
            }
        }
        holds &= !winner || is_worse;
    }
    return holds;
}

// The sentence names only those that it has a claim for, and its gains are within the table's.
static void check_sentence(const struct world *world, const struct comparison *comparison) {
    const struct choice *choice = &comparison->choice;
    const struct lead *fastest = &choice->leads[MERIT_SPEED];
    char *sentence = compare_pick_sentence(comparison);
    bool has_pick = choice->substitute.arm || fastest->arm || choice->leads[MERIT_ENERGY].arm ||
                    (choice->leads[MERIT_QUALITY].arm && !choice->reference);
    assert_int_equal(string_starts(sentence, "Pick <"), has_pick);
    assert_ptr_equal(strchr(sentence, '.'), sentence + strlen(sentence) - 1);
    if (world->rounds == 1)
        assert_null(strstr(sentence, "% faster"));

    // Runs that cannot tell are no reason to pass over a close model that is much faster.
    for (size_t arm = 1; string_starts(sentence, "Stay") && arm < world->arms; arm++)
        assert_true(comparison->arms.items[arm].agreement->top_token_pct < CLOSE_PCT ||
                    true_gain(world, choice, MERIT_SPEED, arm, 0) < 30);

    const struct arm *picked = choice->substitute.arm ? choice->substitute.arm : fastest->arm;
    const char *gain = strstr(sentence, "% faster");
    if (picked)
        assert_true(string_starts(sentence + strlen("Pick "), picked->name));
    if (picked && picked->index && gain) {
        const struct arm_figure *figure = &choice->merits[MERIT_SPEED]->arms[picked->index];
        while (gain[-1] != ' ')
            gain--;
        assert_int_equal(figure->verdict, VERDICT_BETTER);
        assert_true(1 + strtod(gain, NULL) / 100 <= figure->ratio.low + 1e-9);
    }
    free(sentence);
}

TEST(a_choice_claims_no_more_than_the_intervals_allow) {
    SKIP_IF_EMULATED();
    struct world world = {.seed = 1};
    double wrong_pct = 0, picked_pct = 0, beaten_pct = 0;
    for (int i = 0; i < WORLDS; i++) {
        struct comparison comparison;
        make_world(&world);
        simulate(&world, &comparison);
        check_sentence(&world, &comparison);

        size_t beaten = 0;
        for (size_t arm = 0; arm < world.arms; arm++)
            beaten += comparison.arms.items[arm].beaten_by != NULL;
        assert_true(beaten < world.arms);

        wrong_pct += 100.0 * !is_true(&world, &comparison) / WORLDS;
        picked_pct += 100.0 * (comparison.choice.leads[MERIT_SPEED].arm != NULL) / WORLDS;
        beaten_pct += 100.0 * (beaten > 0) / WORLDS;
        comparison_free(&comparison);
    }

    if (getenv("SHOW_RATES"))
        print_message(
            "a false claim in %.1f%%, a leader in speed in %.1f%%, a beaten arm in %.1f%%\n",
            wrong_pct, picked_pct, beaten_pct);
    assert_true(wrong_pct <= 100 - CONFIDENCE_PCT);
    assert_true(picked_pct > 15 && beaten_pct > 3); // or it could be right by never saying anything
}

int run_choice_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_choice_claims_no_more_than_the_intervals_allow),
    };
    return cmocka_run_group_tests_name("choice", tests, NULL, NULL);
}
