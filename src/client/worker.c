#include "client/worker.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/parse/json_text.h"
#include "base/parse/parse.h"
#include "base/unicode.h"
#include "os/pipes.h"

// One that has never answered gets a second chance, in case the first prompt was the trouble.
enum { MOST_FAILED_STARTS = 2 };

struct worker {
    struct patience patience;
    struct driver *driver;
    struct os_pipes pipes;
    enum { STOPPED, LOADING, READY, BROKEN } stage;
    int64_t launched_ns, longest_load_ns, longest_answer_ns;
    int failed_starts;

    struct text outgoing, incoming;
    size_t sent, consumed;
    int64_t read_ns;
    bool is_mid_chatter; // the start of this line was too long to keep
    bool has_chattered;  // since the request was sent
    json_t *message;     // owns the texts of the last answer
    struct error failure;
};

enum line_kind { LINE_NONE, LINE_READY, LINE_ANSWER, LINE_NONSENSE };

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
    line = redrawn ? redrawn + 1 : line;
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
        kind = LINE_NONSENSE;
    else if (json_true_at(message, "ready"))
        kind = LINE_READY;
    json_decref(worker->message);
    worker->message = message;
    return kind;
}

// Logs the chatter up to the next line of the protocol.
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
        kind = worker->is_mid_chatter ? LINE_NONE : classify(worker, line);
        free(line);
        worker->is_mid_chatter = !end;
        worker->has_chattered |= kind == LINE_NONE;
        if (kind == LINE_NONE || kind == LINE_NONSENSE)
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
           FAIL(&worker->failure, "the worker gave more answers than it had requests");
}

// An answer too many that came after the next request was sent shows only now: the worker is still
// busy with the last prompt. An error is no such sign, since the end of stdin can cause one.
static void await_last_words(struct worker *worker) {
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

static void finish(void *state, struct driver *driver) {
    struct worker *worker = state;
    if (worker->stage == STOPPED)
        return;
    struct error how;
    bool is_sound = worker->stage == READY && is_in_step(worker);
    os_pipes_end_input(&worker->pipes);
    if (is_sound) { // it may have files to close
        await_last_words(worker);
        driver_await_exit(driver, SECOND, &how);
    }
    driver_end_command(driver);
    log_the_rest(worker);
    os_pipes_close(&worker->pipes);
    worker->stage = STOPPED;
}

static bool prepare(void *state, struct driver *driver, struct error *error) {
    struct worker *worker = state;
    if (worker->stage == READY)
        return true;
    if (!worker->longest_load_ns && worker->failed_starts >= MOST_FAILED_STARTS)
        return FAIL(error, "two starts brought no answer: %s", worker->failure.message);
    finish(worker, driver);
    worker->driver = driver;
    worker->is_mid_chatter = false;
    worker->launched_ns = driver_now_ns(driver);
    driver_show(driver, worker->longest_load_ns ? "restart" : "load", 0, "");
    bool ok = (os_pipes_open(&worker->pipes) == 0 ||
               FAIL(error, "cannot connect to the worker: too many open files")) &&
              driver_launch(driver, worker->pipes.child_stdin, worker->pipes.child_stdout, error);
    if (ok)
        os_pipes_hand_over(&worker->pipes);
    else
        os_pipes_close(&worker->pipes);
    worker->stage = ok ? LOADING : STOPPED;
    return ok;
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
        return worker->patience.request_ns;
    return min_ns(worker->patience.load_ns,
                  worker->longest_load_ns
                      ? 5 * worker->longest_load_ns + worker->patience.request_ns
                      : LONGEST_NS);
}

// False when no answer will come.
static bool wait_for_more(struct worker *worker, const struct request *request) {
    struct error how;
    int64_t left_ns = request->sent_ns + timeout_ns(worker) - driver_now_ns(worker->driver);
    if (driver_stop_reason(worker->driver))
        return FAIL(&worker->failure, "%s", driver_stop_reason(worker->driver));
    if (left_ns <= 0)
        return FAIL(&worker->failure, "no answer within %s%s",
                    show_seconds(seconds_of(timeout_ns(worker))).text,
                    worker->has_chattered ? ", only other lines, which are in stdout.log" : "");
    size_t length = worker->incoming.length;
    bool is_open = exchange(worker, min_ns(left_ns, TRANSPORT_POLL_NS));
    if (worker->incoming.length > length)
        return true;
    // A child of the worker may keep the pipe open.
    if (!driver_await_exit(worker->driver, is_open ? 0 : SECOND, &how))
        return is_open || FAIL(&worker->failure, "the worker closed its stdout");
    exchange(worker, 0); // it may have answered just before
    return worker->incoming.length > length || FAIL(&worker->failure, "the worker %s", how.message);
}

static bool await_answer(struct worker *worker, struct request *request) {
    for (;;) {
        enum line_kind kind = next_line(worker);
        if (kind == LINE_ANSWER)
            return true;
        if (kind == LINE_NONSENSE)
            return FAIL(&worker->failure,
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
    double tokens = json_number_at(worker->message, "tokens");
    bool has_failed =
        has_key(worker->message, "error") && !json_is_false(error) &&
        !(string_equal(json_string_value(error), "") && json_text_at(worker->message, "output"));
    if (has_failed || !json_text_at(worker->message, "output")) {
        json_describe_error(error, &worker->failure);
        request->error = worker->failure.message;
    } else {
        request->output = json_text_at(worker->message, "output");
        request->tokens = tokens >= 0 && tokens <= INT32_MAX ? tokens : NAN;
    }
}

static void ask(void *state, struct driver *driver, const struct prompt *prompt,
                struct request *request) {
    struct worker *worker = state;
    bool ok = is_in_step(worker);
    json_t *message = json_pack("{s:s}", "text", prompt->text);
    // In ASCII, which reads the same whatever encoding the worker assumes.
    char *line = json_dumps(message, JSON_ENSURE_ASCII);
    text_clear(&worker->outgoing);
    text_addf(&worker->outgoing, "%s\n", line);
    free(line);
    json_decref(message);
    worker->sent = 0;
    worker->has_chattered = false;
    request->sent_ns = driver_now_ns(driver);
    ok = ok && await_answer(worker, request);
    request->done_ns = max_ns(request->sent_ns, worker->read_ns);
    request->includes_load = worker->stage == LOADING;
    if (!ok) {
        request->error = worker->failure.message;
        worker->failed_starts += request->includes_load;
        worker->stage = BROKEN;
        return;
    }
    if (request->includes_load)
        note_loaded(worker);
    else
        worker->longest_answer_ns =
            max_ns(worker->longest_answer_ns, request->done_ns - request->sent_ns);
    read_answer(worker, request);
}

static void free_worker(void *state) {
    struct worker *worker = state;
    free(worker->outgoing.data);
    free(worker->incoming.data);
    json_decref(worker->message);
    free(worker);
}

struct transport worker_create(struct patience patience) {
    struct worker *worker = alloc_zeroed(1, sizeof *worker);
    worker->patience = patience;
    return (struct transport){prepare, ask, finish, free_worker, worker};
}
