// Finds the timed part of each round, and makes phases of them.
#include "analysis/bench/rounds.h"

#include <math.h>

#include "analysis/bench/tasks.h"
#include "engines/requests.h"

// Without the server's tokenizer, a prompt's length is only nearly right.
static const double LENGTH_TOLERANCE = 0.05;
// Fewer steps than this tell more about the delivery of tokens than about their making.
enum { FEWEST_STEPS = 3 };

static enum drop_reason judge_request(const struct bench_test *test, const struct request *request,
                                      double context_tokens) {
    // Slots that share one context all fail when it is full, and need not say why.
    bool may_overflow = test->users * (test->prompt_tokens + test->output_tokens) > context_tokens;
    if (request->was_cut_off)
        return DROPPED_STOP;
    if (request->exceeds_context || (request->error && may_overflow && !request->was_unavailable))
        return DROPPED_CONTEXT;
    if (request->error)
        return DROPPED_FAILED;
    if (request->was_paused)
        return DROPPED_UNTIMED;
    if (test->kind == TEST_DECODE && !test->is_deep)
        return NOT_DROPPED;

    double excess = request_prompt_length(request) / test->prompt_tokens - 1;
    if (excess < -LENGTH_TOLERANCE)
        return DROPPED_CONTEXT;
    return excess <= LENGTH_TOLERANCE ? NOT_DROPPED : DROPPED_LENGTH;
}

// The answer's only token may have no text. The server's own time leaves out HTTP and tokenizing.
static void time_prefill(const struct request *request, struct round *round) {
    int64_t to_ns = request->finish_ns ? request->finish_ns : request->done_ns;
    if (request->first_token_ns)
        to_ns = request->first_token_ns;

    round->window = (struct window){request->sent_ns, to_ns};
    if (request->server_prefill_s > 0)
        round->window.from_ns = max_ns(request->sent_ns, to_ns - ns_of(request->server_prefill_s));
    round->tokens = request_prefill_tokens(request);
}

static void time_decode(const struct request *request, struct round *round) {
    struct decoding decoding = request_decoding(request);
    if (decoding.state != DECODING_UNSEEN) {
        round->window = decoding.window;
        round->tokens = decoding.tokens;
    } else if (request->server_decode_s > 0) {
        round->window = (struct window){
            max_ns(request->sent_ns, request->done_ns - ns_of(request->server_decode_s)),
            request->done_ns};
        round->tokens = request_tokens(request) - 1;
    }
}

// Each stream is timed between two of its own chunks, so no part of a step is lost at an edge.
static void time_batch(const struct request *requests, size_t count, struct round *round) {
    struct window shared = round->whole;
    double tokens_per_s = 0;

    for (const struct request *request = requests; request < requests + count; request++) {
        struct window own = {request->batch_from_ns, request->batch_to_ns};
        if (request_decoding(request).state == DECODING_UNSEEN)
            return;
        if (!(request->batch_chunks >= FEWEST_STEPS) || !own.from_ns || own.to_ns <= own.from_ns) {
            round->flaw = DROPPED_SLOTS;
            return;
        }

        double tokens_per_chunk = request_decoding(request).tokens / (request->chunks - 1);
        if (request->has_stopped && request_tokens(request) == request->chunks + 1)
            tokens_per_chunk = 1; // the token that ends an answer has no chunk
        tokens_per_s += request->batch_chunks * tokens_per_chunk / window_length_s(own);
        shared =
            (struct window){max_ns(shared.from_ns, own.from_ns), min_ns(shared.to_ns, own.to_ns)};
    }

    // The window gives up a moment, so that it holds a whole number of tokens at that speed.
    round->tokens = floor(tokens_per_s * window_length_s(shared));
    if (round->tokens > 0 && isfinite(round->tokens))
        round->window =
            (struct window){shared.from_ns, shared.from_ns + ns_of(round->tokens / tokens_per_s)};
}

struct round round_measure(const struct bench_test *test, const struct request *requests,
                           size_t count, double context_tokens) {
    struct round round = {.whole = {requests->sent_ns, requests->done_ns}};
    for (const struct request *request = requests; request < requests + count; request++) {
        round.whole.from_ns = min_ns(round.whole.from_ns, request->sent_ns);
        round.whole.to_ns = max_ns(round.whole.to_ns, request->done_ns);
        round.prompt_tokens += request_prompt_length(request) / (double)count;
        if (!round.flaw)
            round.flaw = judge_request(test, request, context_tokens);
    }
    if (!round.flaw && (double)count < test->users)
        round.flaw = DROPPED_STOP;
    if (round.flaw)
        return round;

    if (test->kind != TEST_DECODE)
        time_prefill(requests, &round);
    else if (test->users > 1)
        time_batch(requests, count, &round);
    else
        time_decode(requests, &round);

    if (!round.flaw && !(round.tokens >= FEWEST_STEPS && window_length_s(round.window) > 0))
        round.flaw = DROPPED_UNTIMED;
    return round;
}

double rounds_error(const struct numbers *speeds) {
    if (speeds->count < 2)
        return NAN;
    return student_t(0.05, speeds->count - 1) * numbers_stddev(speeds) /
           sqrt((double)speeds->count);
}

double rounds_knee_users(const struct knee_point *points, size_t count) {
    struct knee knee = knee_find(points, count);
    if (knee.verdict == KNEE_NO_RISE)
        return points->x;
    return knee.verdict >= KNEE_UNCONFIRMED ? points[knee.index].x : NAN;
}

static int64_t test_end_ns(const struct bench_tests *tests, size_t test) {
    return test + 1 < tests->count ? tests->items[test + 1].from_ns : INT64_MAX;
}

size_t rounds_find(const struct recording *recording, size_t test, const struct request **first) {
    const struct requests *requests = &recording->requests;
    size_t from = 0, to;
    while (from < requests->count &&
           requests->items[from].sent_ns < recording->tests.items[test].from_ns)
        from++;
    for (to = from; to < requests->count; to++)
        if (requests->items[to].sent_ns >= test_end_ns(&recording->tests, test))
            break;

    *first = to > from ? &requests->items[from] : NULL;
    return to - from;
}

// Only a span that lies whole after the last one, and within the measured time, is placed.
static void place(struct timeline *timeline, const char *phase, enum phase_role role,
                  struct window window, double tokens) {
    int64_t cursor_ns = timeline->command.from_ns;
    if (timeline->spans.count)
        cursor_ns = ARRAY_LAST(&timeline->spans)->window.to_ns;

    if (window.from_ns >= cursor_ns && window.to_ns > window.from_ns &&
        window.to_ns <= timeline->command.to_ns)
        timeline_place(timeline, phase, role, window, tokens);
}

// The work around the timed part draws other power, so the energy fit needs it as a phase.
static void place_round(struct timeline *timeline, const struct bench_test *test,
                        const struct round *round) {
    if (test->kind == TEST_WARMUP || round->flaw) {
        place(timeline, test->kind == TEST_WARMUP ? "warmup" : "discarded", ROLE_WARMUP,
              round->whole, NAN);
    } else if (test->kind != TEST_DECODE) {
        place(timeline, test_name(test).text, ROLE_INPUT, round->window, round->tokens);
    } else {
        place(timeline, "prompts", ROLE_WARMUP,
              (struct window){round->whole.from_ns, round->window.from_ns}, NAN);
        place(timeline, test_name(test).text, ROLE_OUTPUT, round->window, round->tokens);
    }
}

static void place_load(const struct recording *recording, size_t test, struct timeline *timeline) {
    const struct bench_test *loading = &recording->tests.items[test];
    for (size_t i = 0; i < recording->requests.loads.count; i++) {
        const struct load *load = &recording->requests.loads.items[i];
        if (load->from_ns < loading->from_ns ||
            load->from_ns >= test_end_ns(&recording->tests, test))
            continue;

        bool has_loaded = load->state == LOAD_SEEN;
        place(timeline, has_loaded ? test_name(loading).text : "failed_load",
              has_loaded ? ROLE_LOAD : ROLE_WARMUP, (struct window){load->from_ns, load->to_ns},
              NAN);
    }
}

static void place_tasks(struct timeline *timeline, const struct bench_test *test,
                        const struct request *requests, size_t count) {
    size_t scored = tasks_count_scored(requests, count);
    for (size_t i = 0; i < count; i++)
        place(timeline, i < scored ? test_name(test).text : "discarded",
              i < scored ? ROLE_OVERHEAD : ROLE_WARMUP,
              (struct window){requests[i].sent_ns, requests[i].done_ns}, NAN);
}

void rounds_read(const struct recording *recording, struct timeline *timeline) {
    const json_t *info = recording->requests.info;
    timeline->generated_tokens = NAN;
    timeline->has_cases = true;
    timeline->engine = json_text_at(info, "server");
    if (timeline->engine)
        timeline->engine_version = string_copy(json_text_at(info, "version"));

    for (size_t i = 0; i < recording->tests.count; i++) {
        const struct bench_test *test = &recording->tests.items[i];
        const struct request *requests;
        size_t count = rounds_find(recording, i, &requests), users = (size_t)test->users;
        if (test->kind == TEST_LOAD) {
            place_load(recording, i, timeline);
            continue;
        }

        if (test->kind == TEST_TASKS) {
            place_tasks(timeline, test, requests, count);
            continue;
        }

        for (size_t at = 0; at < count; at += users) {
            struct round round = round_measure(test, requests + at, min_size(users, count - at),
                                               json_number_at(info, "context"));
            place_round(timeline, test, &round);
        }
    }
}
