// Chooses the tests of a bench, and shares its time among them.
#include <math.h>
#include <stdlib.h>

#include "bench/experiment.h"

// The shortest lengths to which a slow machine halves the tests.
enum { SHORTEST_PROMPT_TOKENS = 64, SHORTEST_ANSWER_TOKENS = 8 };
// A decode test's prompt is bare, or has a template and enough words to ask for a long answer.
enum { BARE_PROMPT_TOKENS = 8, REQUEST_WORDS = 24 };
enum { FIRST_DEPTH_TOKENS = 512, DEEPEST_CHOSEN_TOKENS = 1 << 17 };
enum { MOST_FITTING_ROUNDS = 3 };

// Shares of the duration: the most for one round of the first two tests, and for holding each.
static const double ROUND_SHARE = 0.3, PREFILL_SHARE = 0.12, DECODE_SHARE = 0.15;
// The time for the tasks: in a whole bench, and in a selection.
static const double TASKS_SHARE = 0.2;
static const int64_t USUAL_TASKS_NS = 40 * SECOND, QUICK_TASKS_NS = 8 * SECOND;
// The share for the repeat, and the overrun at which open requests are given up.
static const double REPEAT_SHARE = 0.08, OVERRUN_SHARE = 0.15;
// A prompt that is further off its length than this was cut, and not merely miscounted.
static const double WORST_MISCOUNT = 0.15;
// Attention makes a prefill grow faster than its prompt. A step grows slower than its batch.
static const double PREFILL_GROWTH = 1.3, BATCH_GROWTH = 0.7;
// A curve's time is shared among no more tests than this, since it may well end before its list.
enum { MOST_TESTS_AHEAD = 4 };

// A test with its result, from which the next test's time is foreseen.
struct known {
    struct bench_test test;
    struct test_result result;
};

static double share_s(const struct experiment *experiment, double share) {
    return share * seconds_of(experiment->duration_ns);
}

static double server_number(const struct experiment *experiment, const char *key) {
    return json_number_at(experiment->endpoint->info, key);
}

static double foresee_round_s(const struct known *known, const struct bench_test *test) {
    double users = test->users / known->test.users,
           length = test->prompt_tokens / known->test.prompt_tokens;
    double steps = (test->output_tokens - 1) / fmax(1, known->test.output_tokens - 1);

    return known->result.prefill_s * users * pow(length, test->is_deep ? PREFILL_GROWTH : 1) +
           known->result.decode_s * steps * pow(users, BATCH_GROWTH);
}

// Why the test cannot be run, however much time there is.
static enum drop_reason find_obstacle(const struct experiment *experiment,
                                      const struct bench_test *test) {
    if (experiment_is_over(experiment))
        return DROPPED_STOP;
    if (test->prompt_tokens + test->output_tokens > server_number(experiment, "context"))
        return DROPPED_CONTEXT;
    return test->users > server_number(experiment, "slots") ? DROPPED_SLOTS : NOT_DROPPED;
}

// Warms up with the test's own prompt, and corrects its length by the server's count. One token too
// many can spill into a second batch, and halve the speed.
static void fit_prompt(struct experiment *experiment, struct bench_test test, double round_s) {
    double rounds = fmin(MOST_FITTING_ROUNDS, share_s(experiment, PREFILL_SHARE) / round_s);
    test.kind = TEST_WARMUP;

    for (int i = 0; i + 1 <= rounds; i++) {
        double ratio = test.prompt_tokens / experiment_hold(experiment, &test, 0).prompt_tokens;
        if (ratio == 1 || !(fabs(ratio - 1) < WORST_MISCOUNT))
            return;
        experiment->length_scale *= ratio;
    }
}

// The first two tests also get the time of a curve that the user has left out.
static double basic_limit_s(const struct experiment *experiment, double share) {
    const struct bench_plan *plan = experiment->plan;
    if (plan->only.is_made) {
        int parts = (plan->only.prefill_tokens > 0) + (plan->only.decode_tokens > 0) +
                    (numbers_range(&plan->depths).max > 0) + (numbers_range(&plan->users).max > 1);
        return share_s(experiment, 1.0 / parts);
    }

    int left_out = (numbers_range(&plan->depths).max == 0) + (numbers_range(&plan->users).max == 1);
    return share_s(experiment, share) * (1 + left_out);
}

static double longest_round_s(const struct experiment *experiment, bool is_prefill) {
    const struct bench_selection *only = &experiment->plan->only;
    if (!only->is_made)
        return share_s(experiment, ROUND_SHARE);

    bool may_halve = is_prefill ? only->may_halve_prefill : only->may_halve_decode;
    return may_halve ? share_s(experiment, 1) : INFINITY;
}

// Runs one of the first two tests, with its length halved until it fits the time and the context.
static struct known run_basic(struct experiment *experiment, const struct known *warm_up,
                              struct bench_test test) {
    bool is_prefill = test.kind == TEST_PREFILL;
    double *length = is_prefill ? &test.prompt_tokens : &test.output_tokens;
    const double shortest = is_prefill ? SHORTEST_PROMPT_TOKENS : SHORTEST_ANSWER_TOKENS,
                 limit_s = basic_limit_s(experiment, is_prefill ? PREFILL_SHARE : DECODE_SHARE);

    for (bool is_first = true;; is_first = false) {
        double round_s = foresee_round_s(warm_up, &test);
        struct test_result result = {find_obstacle(experiment, &test)};
        if (!result.flaw && *length > shortest && round_s > longest_round_s(experiment, is_prefill))
            result.flaw = DROPPED_TIME;

        if (!result.flaw) {
            if (is_prefill)
                fit_prompt(experiment, test, round_s);
            result = experiment_hold(experiment, &test, ns_of(limit_s));
        } else if (is_first) {
            experiment_drop(experiment, test, result.flaw);
        }

        if (*length < 2 * shortest ||
            (result.flaw != DROPPED_TIME && result.flaw != DROPPED_CONTEXT))
            return (struct known){test, result};

        *length = floor(*length / 2);
        if (is_prefill) // it may have been fitted to a prompt that was cut
            experiment->length_scale = 1;
    }
}

// The time for the first of these tests: its one round, and its part of what the rounds of those
// that fit leave over. 0 if not even its own fits.
static double allot_s(const struct experiment *experiment, const struct known *known,
                      const struct bench_test *tests, size_t count, int64_t until_ns) {
    double spare_s = seconds_of(until_ns - experiment_now_ns(experiment));
    size_t fitting = 0;
    for (; fitting < count && (fitting < MOST_TESTS_AHEAD || !tests->is_optional); fitting++) {
        double round_s = foresee_round_s(known, &tests[fitting]);
        if (round_s > spare_s || find_obstacle(experiment, &tests[fitting]))
            break;
        spare_s -= round_s;
    }
    return fitting ? foresee_round_s(known, tests) + spare_s / (double)fitting : 0;
}

static struct knee_point knee_point_of(const struct known *known) {
    return (struct knee_point){known->test.users, known->result.tokens_per_s, .runs = 1};
}

// A curve of the bench's own choice ends at its first test without a result, or at the knee.
static void run_curve(struct experiment *experiment, struct known known, struct bench_tests tests,
                      int64_t until_ns) {
    struct {
        ARRAY_OF(struct knee_point);
    } by_users = {0};
    ARRAY_PUSH(&by_users, knee_point_of(&known));

    for (size_t i = 0; i < tests.count; i++) {
        struct known next = {tests.items[i]};
        double limit_s = allot_s(experiment, &known, &tests.items[i], tests.count - i, until_ns);
        enum drop_reason obstacle = find_obstacle(experiment, &next.test);

        if (obstacle || !(limit_s > 0))
            next.result =
                experiment_drop(experiment, next.test, obstacle ? obstacle : DROPPED_TIME);
        else
            next.result = experiment_hold(experiment, &next.test, ns_of(limit_s));

        if (!next.result.flaw)
            known = next;
        if (!next.result.flaw && next.test.users > 1)
            ARRAY_PUSH(&by_users, knee_point_of(&next));

        bool has_knee = !isnan(rounds_knee_users(by_users.items, by_users.count));
        if (next.test.is_optional && (next.result.flaw || has_knee))
            break;
    }
    free(by_users.items);
    free(tests.items);
}

// The least of the values that is above `after`, or NaN.
static double next_value(const struct numbers *values, double after) {
    double next = NAN;
    for (size_t i = 0; i < values->count; i++)
        if (values->items[i] > after)
            next = fmin(next, values->items[i]);
    return next;
}

static struct bench_tests list_depths(const struct bench_plan *plan, struct bench_test test) {
    struct bench_tests tests = {0};
    test.is_deep = true;
    test.is_bare = false;
    test.is_optional = plan->depths.count == 0 && !plan->only.is_made;

    test.prompt_tokens = test.is_optional ? FIRST_DEPTH_TOKENS : next_value(&plan->depths, 0);
    while (test.prompt_tokens <= (test.is_optional ? DEEPEST_CHOSEN_TOKENS : INFINITY)) {
        ARRAY_PUSH(&tests, test);
        if (test.is_optional)
            test.prompt_tokens *= plan->is_quick ? 4 : 2;
        else
            test.prompt_tokens = next_value(&plan->depths, test.prompt_tokens);
    }
    return tests;
}

static struct bench_tests list_users(const struct bench_plan *plan, struct bench_test test) {
    struct bench_tests tests = {0};
    test.is_optional = plan->users.count == 0 && !plan->only.is_made;

    for (;;) {
        test.users = test.is_optional ? 2 * test.users : next_value(&plan->users, test.users);
        if (!(test.users <= (test.is_optional ? BENCH_MOST_CHOSEN_USERS : INFINITY)))
            return tests;
        ARRAY_PUSH(&tests, test);
    }
}

static void run_curves(struct experiment *experiment, const struct known *prefill,
                       const struct known *decode, int64_t until_ns) {
    struct bench_tests depths = list_depths(experiment->plan, decode->test),
                       users = list_users(experiment->plan, decode->test);

    // A long prompt's time is foreseen better from the prefill test than from a short prompt.
    struct known deep = *decode;
    if (!prefill->result.flaw) {
        deep.test.prompt_tokens = prefill->test.prompt_tokens;
        deep.result.prefill_s = prefill->result.prefill_s;
    }

    int64_t now_ns = experiment_now_ns(experiment);
    bool has_users = users.count && !find_obstacle(experiment, users.items);
    run_curve(experiment, deep, depths, has_users ? now_ns + (until_ns - now_ns) / 2 : until_ns);
    run_curve(experiment, *decode, users, until_ns);
}

static void run_repeat(struct experiment *experiment, const struct known *prefill) {
    struct bench_test test = prefill->test;
    test.kind = TEST_REPEAT;
    test.is_optional = true;
    if (prefill->result.flaw)
        return;

    if (experiment_is_over(experiment))
        experiment_drop(experiment, test, DROPPED_STOP);
    else if (experiment_now_ns(experiment) + ns_of(prefill->result.prefill_s) >
             experiment->cutoff_ns)
        experiment_drop(experiment, test, DROPPED_TIME);
    else
        experiment_hold(experiment, &test, ns_of(share_s(experiment, REPEAT_SHARE)));
}

// One short round gives the first idea of the machine's speed.
static struct known warm_up(struct experiment *experiment) {
    struct known known = {{TEST_WARMUP, SHORTEST_PROMPT_TOKENS, SHORTEST_ANSWER_TOKENS, 1}};
    known.result = experiment_hold(experiment, &known.test, 0);

    known.test.prompt_tokens = fmax(known.test.prompt_tokens, known.result.prompt_tokens);
    if (!known.result.flaw) // the answer may have ended early
        known.result.decode_s = (SHORTEST_ANSWER_TOKENS - 1) / known.result.tokens_per_s;
    return known;
}

// llama-bench decodes from an empty context. On a CPU, a chat template and a sentence in it can
// cost a fifth of the speed. So the prompt is bare, if a trial shows that the server goes on from
// that.
static struct bench_test choose_decode(struct experiment *experiment, double tokens) {
    struct bench_test test = {TEST_WARMUP, BARE_PROMPT_TOKENS, SHORTEST_ANSWER_TOKENS, 1,
                              .is_bare = true};
    if (experiment_is_over(experiment) || !experiment->endpoint->dialect->text_path ||
        experiment_hold(experiment, &test, 0).flaw) {
        test.is_bare = false;
        test.prompt_tokens = ceil(experiment->client->prose.overhead_tokens) + REQUEST_WORDS;
    }

    test.kind = TEST_DECODE;
    test.output_tokens = tokens;
    return test;
}

// A length of 0 leaves the test out.
static struct known run_prefill(struct experiment *experiment, const struct known *first,
                                double tokens) {
    if (tokens == 0)
        return (struct known){.result.flaw = DROPPED_STOP};
    return run_basic(experiment, first, (struct bench_test){TEST_PREFILL, tokens, 1, 1});
}

static struct known run_decode(struct experiment *experiment, const struct known *first,
                               double tokens) {
    if (tokens == 0)
        return (struct known){.result.flaw = DROPPED_STOP};
    return run_basic(experiment, first, choose_decode(experiment, tokens));
}

// Every test that was asked for runs to its end, so nothing is cut off.
static bool run_selection(struct experiment *experiment, const struct known *first) {
    const struct bench_selection *only = &experiment->plan->only;
    const struct known prefill = run_prefill(experiment, first, only->prefill_tokens);
    const struct known decode = run_decode(experiment, first, only->decode_tokens);
    if (!decode.result.flaw)
        run_curves(experiment, &prefill, &decode, experiment->end_ns);

    // The duration of a selection is one round's, so the tasks get their time on top of it.
    int64_t usual_ns = experiment->plan->is_quick ? QUICK_TASKS_NS : USUAL_TASKS_NS;
    if (only->has_tasks && !experiment->plan->skips_quality)
        experiment_ask_tasks(experiment, max_ns(usual_ns, experiment->duration_ns), NAN, NAN);

    if (experiment_is_over(experiment))
        return false;
    return !prefill.result.flaw || !decode.result.flaw ||
           only->prefill_tokens + only->decode_tokens == 0 ||
           fault_set(&experiment->client->fault, NULL, "no test could be timed on this server");
}

bool experiment_run(struct experiment *experiment) {
    if (!experiment_load(experiment))
        return false;
    experiment->end_ns = experiment_now_ns(experiment) + experiment->duration_ns;

    const struct known first = warm_up(experiment);
    if (experiment->plan->only.is_made)
        return run_selection(experiment, &first);

    const struct known prefill = run_prefill(experiment, &first, BENCH_PROMPT_TOKENS);
    const struct known decode = run_decode(experiment, &first, BENCH_ANSWER_TOKENS);

    // Those two tests are never given up, since a bench is nothing without them.
    experiment->cutoff_ns = experiment->end_ns + ns_of(share_s(experiment, OVERRUN_SHARE));
    double repeat_s = fmax(share_s(experiment, REPEAT_SHARE), prefill.result.prefill_s);
    if (!experiment->plan->skips_quality && !decode.result.flaw)
        experiment_ask_tasks(experiment, ns_of(share_s(experiment, TASKS_SHARE)),
                             prefill.result.tokens_per_s, decode.result.tokens_per_s);
    if (!decode.result.flaw)
        run_curves(experiment, &prefill, &decode,
                   experiment->end_ns - ns_of(repeat_s) - experiment_reload_ns(experiment));

    run_repeat(experiment, &prefill);
    experiment_reload(experiment);

    if (experiment_is_over(experiment))
        return false;
    return !prefill.result.flaw || !decode.result.flaw ||
           fault_set(&experiment->client->fault, NULL,
                     "neither prefill nor decode could be timed on this server");
}
