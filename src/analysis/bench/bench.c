// Gathers the phases of a bench into its results, and warns of what they lack.
#include "analysis/bench/bench.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/bench/rounds.h"
#include "analysis/summary.h"
#include "engines/requests.h"

// A smaller change of speed is not worth a word, even when it is real.
static const double LEAST_DRIFT_PCT = 5;
// What a speed from a single round is taken to be good to.
static const double SINGLE_ROUND_ERROR_PCT = 7;

static const char *const EXPLANATIONS[DROP_REASONS] = {
    [DROPPED_TIME] = "there was not enough time",
    [DROPPED_CONTEXT] = "it does not fit the server's context",
    [DROPPED_SLOTS] = "the server did not answer that many users at once",
    [DROPPED_FAILED] = "the server failed at it",
    [DROPPED_STOP] = "the bench ended early",
    [DROPPED_LENGTH] = "the server's token counts did not confirm the length of its prompt",
    [DROPPED_UNTIMED] = "its answers were too short to time, or were not streamed",
};

static const char *const REMEDIES[DROP_REASONS] = {
    [DROPPED_TIME] = " Give a longer --duration.",
    [DROPPED_CONTEXT] = " Start the server with a larger context.",
    [DROPPED_SLOTS] = " Give it more slots, as with llama-server's -np or OLLAMA_NUM_PARALLEL.",
};

static const struct bench_point NO_POINT = {NULL, NAN, NAN, NAN, NAN, NAN, NAN,
                                            NAN,  NAN, NAN, NAN, NAN, NAN};

const struct phase *bench_find_phase(const struct summary *summary, const struct bench_test *test) {
    for (size_t i = 0; i < summary->phases.count; i++)
        if (string_equal(summary->phases.items[i].name, test_name(test).text))
            return &summary->phases.items[i];
    return NULL;
}

static void drop(struct summary *summary, const struct bench_test *test, enum drop_reason reason) {
    strings_add(&summary->bench->dropped_names, test_name(test).text);
    const char *name = *ARRAY_LAST(&summary->bench->dropped_names);
    ARRAY_PUSH(&summary->bench->dropped, (struct dropped_test){name, reason, EXPLANATIONS[reason]});

    // Every curve ends somewhere. An early end and a failed request have warnings of their own.
    if (reason != DROPPED_STOP && !test->is_optional)
        warn(&summary->warnings, WARNING_DROPPED_TEST, name, "It was left out, because %s.%s",
             EXPLANATIONS[reason], REMEDIES[reason] ? REMEDIES[reason] : "");
}

// What the rounds of one test say besides their spans.
struct tally {
    struct numbers speeds, ttfts_ms, prompt_tokens, answer_tokens;
    enum drop_reason flaw; // of the last round
};

static void count_rounds(const struct summary *summary, size_t index, struct tally *tally) {
    const struct bench_test *test = &summary->recording->tests.items[index];
    const struct request *requests;
    size_t count = rounds_find(summary->recording, index, &requests), users = (size_t)test->users;

    for (size_t at = 0; at < count; at += users) {
        struct round round = round_measure(test, requests + at, min_size(users, count - at),
                                           summary->bench->context_tokens);
        tally->flaw = round.flaw;
        if (round.flaw)
            continue;

        ARRAY_PUSH(&tally->speeds, round.tokens / window_length_s(round.window));
        ARRAY_PUSH(&tally->prompt_tokens, round.prompt_tokens);
        for (const struct request *request = requests + at; request < requests + at + users;
             request++) {
            ARRAY_PUSH(&tally->answer_tokens, request_tokens(request));
            int64_t first_ns =
                test->kind == TEST_DECODE ? request->first_token_ns : round.window.to_ns;
            if (first_ns)
                ARRAY_PUSH(&tally->ttfts_ms, 1e3 * seconds_of(first_ns - request->sent_ns));
        }
    }
}

static void check_failures(struct summary *summary, size_t index) {
    const struct request *requests;
    size_t count = rounds_find(summary->recording, index, &requests), failed = 0;
    const char *error = NULL;
    for (size_t i = 0; i < count; i++) {
        if (request_has_failed(&requests[i])) {
            error = requests[i].error;
            failed++;
        }
    }

    warn(&summary->warnings, WARNING_FAILED_REQUESTS,
         test_name(&summary->recording->tests.items[index]).text,
         "%zu of its %zu requests failed, which ended the test. The last error was: %s", failed,
         count, error);
}

static struct bench_point make_point(const struct bench_test *test, const struct phase *phase,
                                     struct tally *tally) {
    const struct figures *figures = &phase->figures;
    return (struct bench_point){.phase = phase,
                                .depth_tokens = test->is_deep ? test->prompt_tokens : 0,
                                .users = test->users,
                                .requests = (double)tally->speeds.count * test->users,
                                .prompt_tokens = numbers_mean(&tally->prompt_tokens),
                                .answer_tokens = numbers_mean(&tally->answer_tokens),

                                .tokens_per_s = figures->tokens_per_s,
                                .tokens_per_s_error = rounds_error(&tally->speeds),
                                .user_tokens_per_s = figures->tokens_per_s / test->users,
                                .ttft_ms = numbers_median(&tally->ttfts_ms),
                                .j_per_token = figures->j_per_token,
                                .power_w = figures->power_w,
                                .cost_per_million_tokens = figures->cost_per_million_tokens};
}

static void add_point(struct bench *bench, const struct bench_test *test,
                      struct bench_point point) {
    if (test->kind == TEST_PREFILL) {
        bench->prefill = point;
        bench->ttft_ms = point.ttft_ms;
    } else if (test->kind == TEST_REPEAT) {
        bench->repeat = point;
    } else if (test->is_deep) {
        ARRAY_PUSH(&bench->depths, point);
    } else if (test->users > 1) {
        ARRAY_PUSH(&bench->users, point);
    } else {
        bench->decode = point;
        ARRAY_PUSH(&bench->depths, point);
        ARRAY_PUSH(&bench->users, point);
    }
}

static void measure_test(struct summary *summary, size_t index) {
    const struct bench_test *test = &summary->recording->tests.items[index];
    const struct phase *phase = bench_find_phase(summary, test);
    struct tally tally = {.flaw = DROPPED_STOP};
    count_rounds(summary, index, &tally);
    if (tally.flaw == DROPPED_FAILED)
        check_failures(summary, index);

    // A request that was cut off although nobody stopped the bench had run out of time.
    if (tally.flaw == DROPPED_STOP && recording_has_succeeded(summary->recording)) {
        tally.flaw = DROPPED_TIME;
        warn(&summary->warnings, WARNING_FAILED_REQUESTS, test_name(test).text,
             "A request took far longer than the earlier ones suggested, and was given up when "
             "the time ran out. The server may have stalled. If it is only slow, give a longer "
             "--duration.");
    }

    if (phase && phase->figures.tokens_per_s > 0 && tally.speeds.count)
        add_point(summary->bench, test, make_point(test, phase, &tally));
    else
        drop(summary, test, tally.flaw ? tally.flaw : DROPPED_UNTIMED);

    free(tally.speeds.items);
    free(tally.ttfts_ms.items);
    free(tally.prompt_tokens.items);
    free(tally.answer_tokens.items);
}

static void measure_load(struct summary *summary, const struct bench_test *test) {
    const struct phase *phase = bench_find_phase(summary, test);
    if (phase && test_is_cold(test))
        summary->bench->cold_load_s = phase->figures.duration_s;
    else if (phase && test_is_warm(test))
        summary->bench->warm_load_s = phase->figures.duration_s;
}

static void measure_users(struct bench *bench) {
    const struct bench_points *points = &bench->users;
    struct knee_point *curve = alloc_zeroed(points->count + 1, sizeof *curve);
    bench->readable_users = points->count ? 0 : NAN;
    bench->may_serve_more = points->count > 0;

    for (size_t i = 0; i < points->count; i++) {
        const struct bench_point *point = &points->items[i];
        curve[i] = (struct knee_point){point->users, point->tokens_per_s, .runs = 1};

        bench->may_serve_more &= point->user_tokens_per_s >= READABLE_TOKENS_PER_S &&
                                 !(point->ttft_ms > READABLE_TTFT_MS);
        if (bench->may_serve_more)
            bench->readable_users = point->users;
    }

    bench->knee_users = rounds_knee_users(curve, points->count);
    free(curve);
}

static double error_pct(const struct bench_point *point) {
    double pct = 100 * point->tokens_per_s_error / point->tokens_per_s;
    return isnan(pct) ? SINGLE_ROUND_ERROR_PCT : pct;
}

static void measure_drift(struct summary *summary) {
    struct bench *bench = summary->bench;
    if (!bench->prefill.phase)
        return;

    double noise_pct = hypot(error_pct(&bench->prefill), error_pct(&bench->repeat));
    bench->drift_pct = 100 * (bench->repeat.tokens_per_s / bench->prefill.tokens_per_s - 1);
    bench->has_drifted = fabs(bench->drift_pct) > fmax(LEAST_DRIFT_PCT, noise_pct);

    if (bench->has_drifted)
        warn(&summary->warnings, WARNING_DRIFT, "total",
             "%s was %.0f%% %s when it was repeated at the end, so the early and the late tests "
             "ran under different conditions. %s",
             bench->prefill.phase->name, fabs(bench->drift_pct),
             bench->drift_pct < 0 ? "slower" : "faster",
             bench->drift_pct < 0
                 ? "Heat or another program is the usual cause. `infermeter soak` shows the speed "
                   "that the machine can sustain."
                 : "Another program may have been at work at the start. Run the bench again.");
}

static void check_requests(struct summary *summary) {
    const struct requests *requests = &summary->recording->requests;
    double other_requests = 0;
    bool is_inferred = false;
    for (size_t i = 0; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        other_requests = fmax(other_requests, request->other_requests);
        is_inferred |= !request->error && isnan(request->tokens);
    }

    if (requests->stop_reason)
        warn(&summary->warnings, WARNING_STOPPED, "total",
             "The bench ended early: %s. The tests that had ended by then are reported.",
             requests->stop_reason);
    if (other_requests > 0)
        warn(&summary->warnings, WARNING_OTHER_USERS, "total",
             "Somebody else used the server during the bench. Their requests slow the tests, and "
             "their energy counts as the tests'. Run the bench when the server is free.");

    for (size_t i = 0; is_inferred && i < summary->phases.count; i++)
        if (summary->phases.items[i].role == ROLE_OUTPUT)
            warn(&summary->warnings, WARNING_INFERRED, summary->phases.items[i].name,
                 "The server gave no token counts, so each chunk was taken for one token. If its "
                 "chunks hold more, the speed is too low and J/token too high.");
}

void bench_measure(struct summary *summary) {
    const struct recording *recording = summary->recording;
    summary->bench = alloc_bytes(sizeof *summary->bench);
    *summary->bench =
        (struct bench){.prefill = NO_POINT,
                       .decode = NO_POINT,
                       .repeat = NO_POINT,
                       .ttft_ms = NAN,
                       .drift_pct = NAN,
                       .cold_load_s = NAN,
                       .warm_load_s = NAN,
                       .context_tokens = json_number_at(recording->requests.info, "context"),
                       .slots = json_number_at(recording->requests.info, "slots")};

    for (size_t i = 0; i < recording->tests.count; i++) {
        const struct bench_test *test = &recording->tests.items[i];
        if (test->kind == TEST_TASKS) // their result is the summary's quality
            continue;

        if (test->dropped)
            drop(summary, test, test->dropped);
        else if (test->kind == TEST_LOAD)
            measure_load(summary, test);
        else if (test->kind != TEST_WARMUP)
            measure_test(summary, i);
    }

    measure_users(summary->bench);
    measure_drift(summary);
    check_requests(summary);
    diagnosis_make(summary);
}

void bench_free(struct bench *bench) {
    if (!bench)
        return;
    free(bench->depths.items);
    free(bench->users.items);
    free(bench->dropped.items);
    strings_free(&bench->dropped_names);
    diagnosis_free(&bench->diagnosis);
    free(bench);
}
