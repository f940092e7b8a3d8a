// Sends the rounds of one test, for as long as its figures need.
#include <math.h>
#include <stdlib.h>

#include "bench/experiment.h"

// The aim for the 95% interval of a speed, as a share of it.
static const double SPEED_ERROR = 0.02;
// Two rounds can agree by chance.
enum { FEWEST_ROUNDS = 3 };
// A sensor blurs each end of a test by up to half of its step. Over so many steps that is 2% of the
// joules, where the power beside the test differs by half.
enum { FEWEST_SENSOR_STEPS = 25 };
// A model that ends its answer at once may not do so after another prompt.
enum { MOST_UNTIMED_ROUNDS = 4 };
// A connection breaks about so long before we hear of the server's death.
static const int64_t DEATH_DELAY_NS = 200 * MS;

// A request that is open, and its count of chunks when the batch was first seen to be full.
struct stream {
    struct request *request;
    double chunks_before;
};

// One round while it is sent.
struct batch {
    struct experiment *experiment;
    size_t users;
    struct {
        ARRAY_OF(struct stream);
    } streams;
    struct {
        ARRAY_OF(struct request);
    } ended; // their texts do not last
    struct fault failure;
};

int64_t experiment_now_ns(const struct experiment *experiment) {
    return driver_now_ns(experiment->client->driver);
}

bool experiment_is_over(const struct experiment *experiment) {
    return experiment->has_failed || driver_stop_reason(experiment->client->driver);
}

static int64_t left_ns(const struct experiment *experiment) {
    return experiment->end_ns ? max_ns(1, experiment->end_ns - experiment_now_ns(experiment)) : 0;
}

void experiment_begin(struct experiment *experiment, const struct bench_test *test) {
    struct driver *driver = experiment->client->driver;
    driver_add_event(driver, driver_now_ns(driver), "test", test_to_json(test));
    driver_show(driver, test_name(test).text, left_ns(experiment), "");
}

struct test_result experiment_drop(struct experiment *experiment, struct bench_test test,
                                   enum drop_reason reason) {
    test.dropped = reason;
    experiment_begin(experiment, &test);
    return (struct test_result){reason, NAN, NAN, NAN, NAN};
}

static void on_send(void *context, struct request *request) {
    struct batch *batch = context;
    ARRAY_PUSH(&batch->streams, (struct stream){request});
}

// When the last user got a first token, if all are still being answered. Otherwise 0.
static int64_t full_since_ns(const struct batch *batch) {
    if (batch->users == 1 || batch->streams.count != batch->users)
        return 0;

    int64_t since_ns = 0;
    for (size_t i = 0; i < batch->streams.count; i++) {
        const struct request *request = batch->streams.items[i].request;
        if (!request->first_token_ns || request->finish_ns || request->done_ns)
            return 0;
        since_ns = max_ns(since_ns, request->first_token_ns);
    }
    return since_ns;
}

// Notes the part of each answer that was made while all users were being answered.
static bool on_poll(void *context) {
    struct batch *batch = context;
    int64_t since_ns = full_since_ns(batch), cutoff_ns = batch->experiment->cutoff_ns;

    for (size_t i = 0; since_ns && i < batch->streams.count; i++) {
        struct stream *stream = &batch->streams.items[i];
        struct request *request = stream->request;
        if (request->batch_from_ns) {
            request->batch_to_ns = request->last_token_ns;
            request->batch_chunks = request->chunks - stream->chunks_before;
        } else if (request->last_token_ns > since_ns) {
            request->batch_from_ns = request->last_token_ns;
            stream->chunks_before = request->chunks;
        }
    }
    return !cutoff_ns || experiment_now_ns(batch->experiment) < cutoff_ns;
}

static void on_progress(void *context, const struct load_progress *progress) {
    struct batch *batch = context;
    ARRAY_PUSH(&batch->ended, *progress->request);
    if (progress->request->error && !batch->failure.text)
        batch->failure = (struct fault){string_copy(progress->request->error),
                                        string_copy(progress->request->cause)};
}

// The client would start a dead server again, but the tests after that would not be like the
// others.
static bool check_server(struct experiment *experiment, const struct bench_test *test,
                         const struct fault *failure) {
    struct client *client = experiment->client;
    struct test_name name = test_name(test);
    struct error how;
    if (experiment_is_over(experiment))
        return false;

    if (experiment->plan->session.command.count &&
        driver_await_exit(client->driver, failure ? DEATH_DELAY_NS : 0, &how))
        fault_set(&client->fault, NULL, "the server %s during %s", how.message, name.text);
    else if (failure && endpoint_check(experiment->endpoint, false, &how) == SERVER_ABSENT)
        fault_wrap(&client->fault, failure, "the server went away during %s", name.text);
    else if (failure && !client->has_answer)
        fault_wrap(&client->fault, failure, "the first request failed");

    experiment->has_failed = client->fault.text;
    return !experiment->has_failed;
}

// The requests themselves say what went wrong, and a failed test need not end the bench.
void experiment_send(struct experiment *experiment, const struct bench_test *test,
                     const struct load_plan *load, struct fault *failure) {
    struct client *client = experiment->client;
    if (!check_server(experiment, test, NULL))
        return;

    client_run(client, load);
    fault_clear(&client->fault);
    client->outage = (struct outage){.last = client->outage.last};

    if (failure->text)
        check_server(experiment, test, failure);
    fault_clear(failure);
}

// A model that cannot be held to a length needs the start of a story to go on with.
static const char *bare_text(const struct experiment *experiment) {
    return experiment->endpoint->dialect->flag_against_stopping ? "" : ". Once upon a time";
}

static struct round send_round(struct experiment *experiment, const struct bench_test *test) {
    struct client *client = experiment->client;
    struct round round = {DROPPED_STOP};

    // Prompts of one seed differ only in their tags, so they all have the length that was fitted.
    if (test->output_tokens == 1)
        client->seed = 0;
    else
        client->seed++;

    double length = ceil(test->prompt_tokens * experiment->length_scale - 0.5);
    struct batch batch = {experiment, (size_t)test->users};
    const struct load_plan load = {
        .traffic = {.concurrency = test->users,
                    .prompt_tokens = {length, length},
                    .output_tokens = {test->output_tokens, test->output_tokens}},
        .requests = batch.users,
        .on_send = on_send,
        .on_poll = on_poll,
        .on_progress = on_progress,
        .context = &batch,
        .bare_text = test->is_bare ? bare_text(experiment) : NULL};

    experiment_send(experiment, test, &load, &batch.failure);
    if (batch.ended.count)
        round = round_measure(test, batch.ended.items, batch.ended.count,
                              json_number_at(experiment->endpoint->info, "context"));

    free(batch.streams.items);
    free(batch.ended.items);
    return round;
}

static bool is_precise(const struct experiment *experiment, const struct numbers *speeds,
                       double timed_s) {
    if (speeds->count < FEWEST_ROUNDS)
        return false;

    // A reading that spans several rounds also holds the gaps between them. That error grows with
    // their number, and falls only with the root of the time.
    double step_s = seconds_of(driver_energy_step_ns(experiment->client->driver));
    double rounds_per_step = fmax(1, step_s * (double)speeds->count / timed_s);
    return timed_s >= FEWEST_SENSOR_STEPS * step_s * rounds_per_step * rounds_per_step &&
           rounds_error(speeds) <= SPEED_ERROR * numbers_mean(speeds);
}

static void show_speed(const struct experiment *experiment, const struct bench_test *test,
                       double tokens_per_s, bool is_final) {
    if (test->kind == TEST_WARMUP || isnan(tokens_per_s))
        return;

    struct driver *driver = experiment->client->driver;
    char *note = string_format("%s tokens/s", show_number(tokens_per_s).text);
    driver_show(driver, test_name(test).text, left_ns(experiment), note);
    if (is_final)
        driver_print(driver, test_name(test).text, left_ns(experiment), note);
    free(note);
}

struct test_result experiment_hold(struct experiment *experiment, const struct bench_test *test,
                                   int64_t limit_ns) {
    const int64_t until_ns = experiment_now_ns(experiment) + limit_ns;
    struct test_result result = {.tokens_per_s = NAN};
    struct numbers speeds = {0};
    double tokens = 0, timed_s = 0;
    experiment_begin(experiment, test);

    // A warm-up is timed as the test that it prepares for, so that the design can use its times.
    struct bench_test timed = *test;
    if (test->kind == TEST_WARMUP && test->output_tokens > 1)
        timed.kind = TEST_DECODE;

    for (size_t untimed = 0; untimed < MOST_UNTIMED_ROUNDS;) {
        struct round round = send_round(experiment, &timed);
        result.flaw = round.flaw;
        result.prompt_tokens = round.prompt_tokens;
        if (round.flaw && round.flaw != DROPPED_UNTIMED)
            break;

        int64_t first_ns = round.whole.to_ns;
        if (timed.kind == TEST_DECODE && !round.flaw)
            first_ns = round.window.from_ns;
        result.prefill_s = seconds_of(first_ns - round.whole.from_ns);
        result.decode_s = seconds_of(round.whole.to_ns - first_ns);

        untimed = round.flaw ? untimed + 1 : 0;
        if (!round.flaw) {
            tokens += round.tokens;
            timed_s += window_length_s(round.window);
            result.tokens_per_s = tokens / timed_s;
            ARRAY_PUSH(&speeds, round.tokens / window_length_s(round.window));
        }

        show_speed(experiment, test, result.tokens_per_s, false);
        int64_t next_ns = experiment_now_ns(experiment) + ns_of(window_length_s(round.whole));
        if (next_ns > until_ns || is_precise(experiment, &speeds, timed_s))
            break;
    }

    show_speed(experiment, test, result.tokens_per_s, true);
    if (speeds.count)
        result.flaw = NOT_DROPPED;
    free(speeds.items);
    return result;
}
