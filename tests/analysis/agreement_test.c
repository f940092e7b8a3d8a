// Agreement and KL divergence, on simulated models whose whole distributions are known.
#include "analysis/agreement.h"
#include "support/unit.h"

enum { VOCABULARY = 60 };

struct pair {
    struct predictions reference, own;
    double whole_nats; // the mean over all tokens, and not only the listed ones
};

static void add_list(struct predictions *predictions, const double *logprobs) {
    bool is_listed[VOCABULARY] = {0};
    ARRAY_PUSH(predictions, (struct prediction){0});
    for (size_t rank = 0; rank < LISTED_TOKENS; rank++) {
        size_t best = VOCABULARY;
        for (size_t i = 0; i < VOCABULARY; i++)
            if (!is_listed[i] && (best == VOCABULARY || logprobs[i] > logprobs[best]))
                best = i;

        is_listed[best] = true;
        prediction_add(ARRAY_LAST(predictions), (char[]){(char)('A' + best), '\0'}, logprobs[best]);
    }
}

static void normalise(double *logits) {
    double sum = 0;
    for (size_t i = 0; i < VOCABULARY; i++)
        sum += exp(logits[i]);
    for (size_t i = 0; i < VOCABULARY; i++)
        logits[i] -= log(sum);
}

// The noise in the logits changes from one stretch of the text to the next.
static struct pair simulate(uint64_t *seed, size_t prefixes, double noise) {
    struct pair pair = {{.outcome = PREDICTIONS_GIVEN}, {.outcome = PREDICTIONS_GIVEN}};
    for (int i = 0; i < 2; i++) {
        ARRAY_PUSH(&pair.reference.token_counts, 5 + i);
        ARRAY_PUSH(&pair.own.token_counts, 6 + i);
    }

    double stretch_noise = 0, theirs[VOCABULARY], ours[VOCABULARY];
    for (size_t at = 0; at < prefixes; at++) {
        if (at % 8 == 0)
            stretch_noise = noise * random_between(seed, 0.2, 1.8);
        for (size_t i = 0; i < VOCABULARY; i++) {
            theirs[i] = random_between(seed, 0, 12);
            ours[i] = theirs[i] + random_between(seed, -stretch_noise, stretch_noise);
        }

        normalise(theirs);
        normalise(ours);
        add_list(&pair.reference, theirs);
        add_list(&pair.own, ours);
        for (size_t i = 0; i < VOCABULARY; i++)
            pair.whole_nats += exp(theirs[i]) * (theirs[i] - ours[i]) / (double)prefixes;
    }
    return pair;
}

// Frees the pair.
static struct agreement measure(struct pair pair) {
    struct agreement agreement = agreement_measure(&pair.reference, &pair.own);
    predictions_free(&pair.reference);
    predictions_free(&pair.own);
    return agreement;
}

TEST(equal_models_agree_but_few_prefixes_do_not_prove_it) {
    struct agreement agreement = measure(simulate(&(uint64_t){1}, 64, 0));
    assert_near(agreement.top_token_pct, 100, 0);
    assert_near(agreement.top_token_low_pct, 94, 0.5);
    assert_near(agreement.kl_high, 0, 0);
}

TEST(short_lists_never_raise_the_divergence) {
    uint64_t seed = 2;
    for (int step = 0; step < 10; step++) {
        struct pair pair = simulate(&seed, 64, 0.05 * pow(1.7, step));
        double share = measure(pair).kl_divergence / pair.whole_nats;
        assert_true(share <= 1.001 && share > (step < 5 ? 0.9 : 0.3));
    }
}

TEST(the_intervals_hold_as_often_as_they_claim) {
    SKIP_IF_EMULATED();
    enum { TRIALS = 200 };
    uint64_t seed = 3;
    struct agreement trials[TRIALS];
    double pct = 0, nats = 0, pct_held = 0, nats_held = 0;
    for (size_t i = 0; i < TRIALS; i++) {
        trials[i] = measure(simulate(&seed, 128, 0.5));
        pct += trials[i].top_token_pct / TRIALS;
        nats += trials[i].kl_divergence / TRIALS;
    }

    for (size_t i = 0; i < TRIALS; i++) {
        pct_held += trials[i].top_token_low_pct <= pct && pct <= trials[i].top_token_high_pct;
        nats_held += trials[i].kl_low <= nats && nats <= trials[i].kl_high;
    }
    assert_near(pct_held / TRIALS, 0.95, 0.045);
    assert_near(nats_held / TRIALS, 0.95, 0.045);
}

TEST(an_answer_that_ends_at_once_is_a_disagreement) {
    struct pair pair = simulate(&(uint64_t){4}, 99, 0);
    ARRAY_PUSH(&pair.own, (struct prediction){0});
    ARRAY_PUSH(&pair.reference, (struct prediction){0});
    prediction_add(ARRAY_LAST(&pair.reference), " the", -1);
    assert_near(measure(pair).top_token_pct, 99, 1e-9);
}

TEST(what_cannot_be_compared_has_a_reason_and_no_figure) {
    struct pair foreign = simulate(&(uint64_t){5}, 64, 0), cut = simulate(&(uint64_t){5}, 63, 0);
    foreign.own.token_counts.items[1]++;
    struct agreement unknown[] = {measure(foreign), measure(cut)};

    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        assert_true(unknown[i].reason && isnan(unknown[i].top_token_pct) &&
                    isnan(unknown[i].kl_divergence));
}

int run_agreement_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_models_agree_but_few_prefixes_do_not_prove_it),
        cmocka_unit_test(short_lists_never_raise_the_divergence),
        cmocka_unit_test(the_intervals_hold_as_often_as_they_claim),
        cmocka_unit_test(an_answer_that_ends_at_once_is_a_disagreement),
        cmocka_unit_test(what_cannot_be_compared_has_a_reason_and_no_figure),
    };
    return cmocka_run_group_tests_name("agreement", tests, NULL, NULL);
}
