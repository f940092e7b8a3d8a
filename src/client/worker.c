// The transport to a worker: a program that reads prompts on its stdin and answers on its stdout.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/parse/json_text.h"
#include "base/parse/parse.h"
#include "base/unicode.h"
#include "client/transport.h"
#include "os/pipes.h"

// One that has never answered gets a second chance, in case the first prompt was the trouble.
enum { MOST_FAILED_STARTS = 2 };

struct worker {
    struct timeouts timeouts;
    struct driver *driver;
    struct os_pipes pipes;
    enum { STOPPED, LOADING, READY, BROKEN } stage;
    int64_t launched_ns, longest_load_ns, longest_answer_ns;
    int failed_starts;

    struct text outgoing, incoming;
    size_t sent, consumed;
    int64_t read_ns;
    bool is_in_long_line; // the start of this line was too long to keep
    bool has_other_lines; // since the request was sent
    json_t *message;      // owns the texts of the last answer
    struct fault fault;
    struct request *ended; // until it is collected
};

enum line_kind { LINE_NONE, LINE_READY, LINE_ANSWER, LINE_MALFORMED };

static bool has_key(const json_t *message, const char *key) {
    return json_object_get(message, key) && !json_is_null(json_object_get(message, key));
}

static bool is_log_record(const json_t *message) {
    return has_key(message, "level") || has_key(message, "levelname") ||
           has_key(message, "severity");
}

// Only what claims to be an answer is judged as one: libraries log in JSON too.
static enum line_kind classify(struct worker *worker, char *line) {
    char *redrawn = strrchr(string_trim(line), '\r'); // after a progress bar
    if (redrawn)
        line = redrawn + 1;
    ansi_strip(line);

    const char *start = string_skip_blanks(unicode_skip_bom(line));
    if (*start != '{')
        return LINE_NONE;

    json_t *message = json_parse_leniently(start, strlen(start));
    const char *first_key = string_skip_blanks(start + 1);
    enum line_kind kind = LINE_NONE;
    if ((has_key(message, "error") && !is_log_record(message)) || json_text_at(message, "output"))
        kind = LINE_ANSWER;
    else if (json_object_get(message, "output") || string_starts(first_key, "\"output\"") ||
             string_starts(first_key, "'output'"))
        kind = LINE_MALFORMED;
    else if (json_true_at(message, "ready"))
        kind = LINE_READY;

    json_decref(worker->message);
    worker->message = message;
    return kind;
}

// Logs other lines, up to the next line of the protocol.
static enum line_kind next_line(struct worker *worker) {
    struct text *incoming = &worker->incoming;
    enum line_kind kind = LINE_NONE;
    while (kind == LINE_NONE && worker->consumed < incoming->length) {
        const char *start = incoming->data + worker->consumed;
        size_t waiting = incoming->length - worker->consumed;
        const char *end = memchr(start, '\n', waiting);
        if (!end && waiting <= LONGEST_ANSWER_BYTES)
            break;

        size_t length = end ? (size_t)(end + 1 - start) : waiting;
        char *line = unicode_repair(start, length);
        kind = worker->is_in_long_line ? LINE_NONE : classify(worker, line);
        free(line);
        worker->is_in_long_line = !end;
        worker->has_other_lines |= kind == LINE_NONE;

        if (kind == LINE_NONE || kind == LINE_MALFORMED)
            driver_log_stdout(worker->driver, start, length);
        worker->consumed += length;
    }

    if (kind == LINE_NONE && worker->consumed) {
        incoming->length -= worker->consumed;
        memmove(incoming->data, incoming->data + worker->consumed, incoming->length);
        worker->consumed = 0;
    }
    return kind;
}

static bool exchange(struct worker *worker, int64_t timeout_ns) {
    bool is_open = os_pipes_exchange(&worker->pipes, &worker->outgoing, &worker->sent,
                                     &worker->incoming, timeout_ns);
    worker->read_ns = driver_now_ns(worker->driver);
    return is_open;
}

static void note_out_of_step(struct worker *worker) {
    driver_add_event(worker->driver, driver_now_ns(worker->driver), "out_of_step", NULL);
}

// After an answer too many, every later one would be taken for the wrong prompt. Unless it only
// repeats the last, some may have been already.
static bool is_in_step(struct worker *worker) {
    json_t *last_answer = json_incref(worker->message);
    if (worker->stage == READY)
        exchange(worker, 0);

    enum line_kind kind;
    while ((kind = next_line(worker)) == LINE_READY) {
    }
    if (kind == LINE_ANSWER && !json_equal(last_answer, worker->message))
        note_out_of_step(worker);

    json_decref(last_answer);
    return kind == LINE_NONE ||
           fault_set(&worker->fault, NULL, "the worker gave more answers than it had requests");
}

// An answer too many that came after the next request was sent shows only now: the worker is still
// busy with the last prompt. An error is no such sign, since the end of stdin can cause one.
static void await_extra_answer(struct worker *worker) {
    int64_t until_ns = driver_now_ns(worker->driver) + SECOND + 2 * worker->longest_answer_ns;
    bool is_open = true, has_answered = false;
    while (is_open && !has_answered && worker->read_ns < until_ns &&
           !driver_stop_reason(worker->driver)) {
        is_open = exchange(worker, TRANSPORT_POLL_NS);
        for (enum line_kind kind; (kind = next_line(worker)) != LINE_NONE;)
            has_answered |= kind == LINE_ANSWER && !has_key(worker->message, "error");
    }

    if (has_answered)
        note_out_of_step(worker);
}

static void log_the_rest(struct worker *worker) {
    exchange(worker, 0);
    if (worker->incoming.length > worker->consumed)
        driver_log_stdout(worker->driver, worker->incoming.data + worker->consumed,
                          worker->incoming.length - worker->consumed);
    worker->incoming.length = worker->consumed = 0;
}

static void finish(void *state) {
    struct worker *worker = state;
    if (worker->stage == STOPPED)
        return;

    struct error how;
    bool is_healthy = worker->stage == READY && is_in_step(worker);
    os_pipes_end_input(&worker->pipes);
    if (is_healthy) { // it may have files to close
        await_extra_answer(worker);
        driver_await_exit(worker->driver, SECOND, &how);
    }

    driver_end_command(worker->driver);
    log_the_rest(worker);
    os_pipes_close(&worker->pipes);
    worker->stage = STOPPED;
}

static bool prepare(void *state, struct driver *driver, struct fault *fault) {
    struct worker *worker = state;
    if (worker->stage == READY || worker->stage == LOADING)
        return true;
    if (!worker->longest_load_ns && worker->failed_starts >= MOST_FAILED_STARTS)
        return fault_wrap(fault, &worker->fault, "two starts brought no answer");

    finish(worker);
    worker->driver = driver;
    worker->is_in_long_line = false;
    worker->launched_ns = driver_now_ns(driver);
    driver_show(driver, worker->longest_load_ns ? "restart" : "load", 0, "");

    struct error error = {"too many files are open"};
    if (os_pipes_open(&worker->pipes) != 0 ||
        !driver_launch(driver, worker->pipes.child_stdin, worker->pipes.child_stdout, &error)) {
        os_pipes_close(&worker->pipes);
        return fault_set(fault, error.message, "the worker did not start");
    }
    os_pipes_hand_over(&worker->pipes);
    worker->stage = LOADING;
    return true;
}

static void note_loaded(struct worker *worker) {
    driver_edge(worker->driver);
    worker->longest_load_ns =
        max_ns(worker->longest_load_ns, worker->read_ns - worker->launched_ns);
    worker->stage = READY;
}

// A worker that never says that it is ready must not get the whole --load-timeout for each hang.
static int64_t timeout_ns(const struct worker *worker) {
    if (worker->stage == READY)
        return worker->timeouts.request_ns;
    if (!worker->longest_load_ns)
        return worker->timeouts.load_ns;
    return min_ns(worker->timeouts.load_ns,
                  5 * worker->longest_load_ns + worker->timeouts.request_ns);
}

// False when no answer will come.
static bool wait_for_more(struct worker *worker, const struct request *request) {
    struct error how;
    int64_t left_ns = request->sent_ns + timeout_ns(worker) - driver_now_ns(worker->driver);
    if (driver_stop_reason(worker->driver))
        return fault_set(&worker->fault, NULL, "%s", driver_stop_reason(worker->driver));

    if (left_ns <= 0)
        return fault_set(&worker->fault, NULL, "no answer within %s%s",
                         show_seconds(seconds_of(timeout_ns(worker))).text,
                         worker->has_other_lines ? ", only other lines, which are in stdout.log"
                                                 : "");

    size_t length = worker->incoming.length;
    bool is_open = exchange(worker, min_ns(left_ns, TRANSPORT_POLL_NS));
    if (worker->incoming.length > length)
        return true;

    // A child of the worker may keep the pipe open.
    if (!driver_await_exit(worker->driver, is_open ? 0 : SECOND, &how))
        return is_open || fault_set(&worker->fault, NULL, "the worker closed its stdout");

    exchange(worker, 0); // it may have answered just before
    return worker->incoming.length > length ||
           fault_set(&worker->fault, NULL, "the worker %s", how.message);
}

static bool await_answer(struct worker *worker, struct request *request) {
    for (;;) {
        enum line_kind kind = next_line(worker);
        if (kind == LINE_ANSWER)
            return true;

        if (kind == LINE_MALFORMED)
            return fault_set(&worker->fault, NULL,
                             "the worker's answer is not JSON with a text as its \"output\", or is "
                             "over 1 MiB; it is in stdout.log");

        if (kind == LINE_READY && worker->stage == LOADING) {
            note_loaded(worker);
            json_t *info = json_incref(json_object_get(worker->message, "info"));
            driver_add_event(worker->driver, worker->read_ns, "ready",
                             json_pack("{s:o?}", "info", info));
            request->sent_ns = worker->read_ns; // the request has been waiting in the pipe
        } else if (kind == LINE_NONE && !wait_for_more(worker, request)) {
            return false;
        }
    }
}

static void read_answer(struct worker *worker, struct request *request) {
    const json_t *error = json_object_get(worker->message, "error");
    const char *output = json_text_at(worker->message, "output");
    bool has_error = has_key(worker->message, "error") && !json_is_false(error) &&
                     !string_equal(json_string_value(error), "");

    if (has_error || !output) {
        struct error words;
        json_describe_error(error, &words);
        fault_clear(&worker->fault);
        request->error = worker->fault.text = string_copy(words.message); // none of it is ours
    } else {
        double tokens = json_number_at(worker->message, "tokens");
        request->output = output;
        request->tokens = tokens >= 0 && tokens <= INT32_MAX ? tokens : NAN;
    }
}

// In ASCII, which reads the same whatever encoding the worker assumes.
static void queue_prompt(struct worker *worker, const char *text) {
    json_t *message = json_pack("{s:s}", "text", text);
    char *line = json_dumps(message, JSON_ENSURE_ASCII);
    text_clear(&worker->outgoing);
    text_addf(&worker->outgoing, "%s\n", line);
    free(line);
    json_decref(message);

    worker->sent = 0;
    worker->has_other_lines = false;
}

// With one lane there is nothing else to do meanwhile, so this waits for the answer too.
static void send_request(void *state, const struct question *question, struct request *request) {
    struct worker *worker = state;
    bool ok = is_in_step(worker);
    queue_prompt(worker, question->text);
    request->sent_ns = driver_now_ns(worker->driver);

    ok = ok && await_answer(worker, request);
    request->done_ns = max_ns(request->sent_ns, worker->read_ns);
    request->includes_load = worker->stage == LOADING;
    worker->ended = request;

    if (!ok) {
        struct error how;
        request->error = worker->fault.text;
        request->cause = worker->fault.cause;
        worker->failed_starts += request->includes_load;
        worker->stage = BROKEN;
        if (driver_await_exit(worker->driver, 0, &how))
            uv_sleep(SIGNAL_DELAY_NS / MS);
        return;
    }

    if (request->includes_load)
        note_loaded(worker);
    else
        worker->longest_answer_ns =
            max_ns(worker->longest_answer_ns, request->done_ns - request->sent_ns);
    read_answer(worker, request);
}

static struct request *collect(void *state, int64_t timeout_ns) {
    struct worker *worker = state;
    struct request *request = worker->ended;
    (void)timeout_ns; // a worker's failure is never followed by a pause
    worker->ended = NULL;
    return request;
}

static void free_worker(void *state) {
    struct worker *worker = state;
    free(worker->outgoing.data);
    free(worker->incoming.data);
    json_decref(worker->message);
    fault_clear(&worker->fault);
    free(worker);
}

struct transport worker_create(struct timeouts timeouts) {
    struct worker *worker = alloc_zeroed(1, sizeof *worker);
    worker->timeouts = timeouts;
    return (struct transport){1,       worker, prepare, NULL,       send_request,
                              collect, NULL,   finish,  free_worker};
}
