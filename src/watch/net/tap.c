// Pairs requests with their replies, and takes the counts that the replies give.
#include "watch/net/tap.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "watch/net/head.h"
#include "watch/net/model_field.h"
#include "watch/net/work.h"

enum { MOST_PIPELINED = 32, CLIENT_CLOSED_REQUEST = 499 };
// What llhttp's on_headers_complete may return.
enum { PARSE_ON = 0, PARSE_NO_BODY = 1, PARSE_STOP = -1 };

struct exchange {
    enum work work;
    bool is_head;
    bool is_encoded; // so we cannot see whether its model runs here
    bool is_sent;    // whole, so the server is at work
    int64_t sent_ns; // 0 if its reply began first
};

struct tap {
    struct tap_events events;
    struct head request;
    struct model_field model; // of that request
    llhttp_t replies;
    int64_t now_ns;
    bool has_client_ended;
    bool lost_requests; // so a reply may come for which there is no exchange
    bool is_blind;      // nothing more can be followed

    struct exchange open[MOST_PIPELINED]; // the oldest first
    size_t open_count;

    // Of the reply to the oldest.
    int status; // 0 until its head has come
    bool is_reading;
    struct request seen;
    struct reply reply;
};

static void mark_sent(struct tap *tap, struct exchange *exchange, int64_t sent_ns) {
    if (exchange->is_sent)
        return;
    exchange->is_sent = true;
    exchange->sent_ns = sent_ns;
    if (exchange->work != WORK_NONE)
        tap->events.begin(tap->events.context);
}

static int on_request_head(llhttp_t *parser) {
    struct tap *tap = parser->data;
    if (tap->open_count == MOST_PIPELINED)
        return PARSE_STOP;

    const char *path = tap->request.path.text;
    tap->open[tap->open_count++] =
        (struct exchange){parser->method == HTTP_POST ? work_of_path(path) : WORK_NONE,
                          parser->method == HTTP_HEAD, tap->request.value.length > 0};
    tap->model = (struct model_field){0};
    return PARSE_ON;
}

static int on_request_body(llhttp_t *parser, const char *bytes, size_t length) {
    struct tap *tap = parser->data;
    struct exchange *exchange = tap->open_count ? &tap->open[tap->open_count - 1] : NULL;
    if (!exchange || exchange->work == WORK_NONE || exchange->is_sent)
        return PARSE_ON;

    model_field_feed(&tap->model, bytes, length);
    if (tap->model.state == MODEL_FOUND &&
        tap->events.runs_elsewhere(tap->events.context, tap->model.string.text))
        exchange->work = WORK_NONE;
    return PARSE_ON;
}

// Its reply may have ended first, and then none is open.
static int on_request_end(llhttp_t *parser) {
    struct tap *tap = parser->data;
    if (tap->open_count)
        mark_sent(tap, &tap->open[tap->open_count - 1], tap->now_ns);
    return PARSE_ON;
}

static double seconds_until(const struct exchange *exchange, int64_t t_ns) {
    return exchange->sent_ns && t_ns ? seconds_of(t_ns - exchange->sent_ns) : NAN;
}

// Some servers give a running count in each chunk, so only a reply's last one is believed.
static void take_counts(struct tap *tap, bool is_whole, struct tapped_request *request) {
    const struct exchange *exchange = &tap->open[0];
    const struct request *seen = &tap->seen;
    bool has_fault = tap->reply.fault.text, has_ended = tap->reply.is_over;
    reply_finish(&tap->reply);

    // Only in OpenAI's chunks does the usage come after the reason for finishing.
    if (seen->finish_ns)
        has_ended |= is_whole || tap->reply.native;
    else
        has_ended |= is_whole && !(seen->chunks > 0);

    bool is_one_line = exchange->work == WORK_OLLAMA && seen->chunks == 1 &&
                       seen->first_token_ns == seen->finish_ns;
    request->first_token_s = is_one_line ? NAN : seconds_until(exchange, seen->first_token_ns);
    if (has_fault || !has_ended)
        return;

    request->output_tokens = seen->tokens;
    request->prompt_tokens = seen->prompt_tokens;
    // Ollama leaves out a count of 0, as when it was only asked to load a model.
    if (exchange->work == WORK_OLLAMA && isnan(seen->tokens) && seen->finish_ns &&
        seen->text_bytes == 0) {
        request->output_tokens = 0;
        request->prompt_tokens = fmax(0, seen->prompt_tokens);
    }
}

// A server that sees its client leave may stop in the middle of an answer, and send an error.
static bool was_refused(const struct tap *tap) {
    bool was_abandoned = tap->has_client_ended && tap->status >= CLIENT_CLOSED_REQUEST;
    return tap->status >= HTTP_STATUS_MULTIPLE_CHOICES && !was_abandoned;
}

static void tell_end(struct tap *tap, bool is_whole) {
    const struct exchange *exchange = &tap->open[0];
    struct tapped_request request = {OUTCOME_UNREAD, NAN, NAN, NAN,
                                     seconds_until(exchange, tap->now_ns)};
    if (tap->is_reading)
        take_counts(tap, is_whole, &request);
    else if (exchange->work == WORK_NO_ANSWER || was_refused(tap))
        request.output_tokens = request.prompt_tokens = 0;

    if (!isnan(request.output_tokens))
        request.outcome = was_refused(tap) ? OUTCOME_FAILED : OUTCOME_COUNTED;
    tap->events.end(tap->events.context, &request);
}

static void end_oldest(struct tap *tap, bool is_whole) {
    if (tap->open[0].work != WORK_NONE && tap->open[0].is_sent)
        tell_end(tap, is_whole);
    if (tap->is_reading)
        reply_free(&tap->reply);

    tap->is_reading = false;
    tap->status = 0;
    memmove(tap->open, tap->open + 1, --tap->open_count * sizeof *tap->open);
}

static void end_all(struct tap *tap) {
    while (tap->open_count)
        end_oldest(tap, false);
}

static void begin_reading(struct tap *tap) {
    tap->is_reading = true;
    tap->seen = request_blank();
    reply_init(&tap->reply, &tap->seen);
    tap->reply.native = work_api(tap->open[0].work);
    if (tap->open[0].work == WORK_OLLAMA) // unless it streams, its reply is one line
        reply_expect(&tap->reply, tap->reply.native, true);
}

// After a request that could not be parsed, such as one that the server then refuses, every success
// may be an answer.
static int on_reply_head(llhttp_t *parser) {
    struct tap *tap = parser->data;
    int status = parser->status_code;
    if (status == HTTP_STATUS_SWITCHING_PROTOCOLS)
        return PARSE_STOP;
    if (status < HTTP_STATUS_OK)
        return PARSE_NO_BODY;

    bool is_success = status < HTTP_STATUS_MULTIPLE_CHOICES;
    if (tap->open_count == 0)
        tap->open[tap->open_count++] =
            (struct exchange){tap->lost_requests && is_success ? WORK_OPENAI : WORK_NONE};

    struct exchange *exchange = &tap->open[0];
    tap->status = status;
    mark_sent(tap, exchange, 0);
    if (is_success && exchange->work > WORK_NO_ANSWER && !exchange->is_encoded)
        begin_reading(tap);

    bool is_empty = status == HTTP_STATUS_NO_CONTENT || status == HTTP_STATUS_NOT_MODIFIED;
    return exchange->is_head || is_empty ? PARSE_NO_BODY : PARSE_ON;
}

static int on_reply_body(llhttp_t *parser, const char *bytes, size_t length) {
    struct tap *tap = parser->data;
    if (tap->is_reading)
        reply_feed(&tap->reply, tap->now_ns, bytes, length);
    return PARSE_ON;
}

// Without a status it was an interim reply, such as 100 Continue.
static int on_reply_end(llhttp_t *parser) {
    struct tap *tap = parser->data;
    if (tap->status)
        end_oldest(tap, true);
    return PARSE_ON;
}

struct tap *tap_create(struct tap_events events) {
    static const llhttp_settings_t requests = {
        HEAD_CALLBACKS,
        .on_headers_complete = on_request_head,
        .on_body = on_request_body,
        .on_message_complete = on_request_end,
    };
    static const llhttp_settings_t replies = {
        .on_headers_complete = on_reply_head,
        .on_body = on_reply_body,
        .on_message_complete = on_reply_end,
    };

    struct tap *tap = alloc_zeroed(1, sizeof *tap);
    tap->events = events;
    head_init(&tap->request, &requests, "Content-Encoding", tap);
    llhttp_init(&tap->replies, HTTP_RESPONSE, &replies);
    tap->replies.data = tap;
    return tap;
}

// A client may offer an upgrade with every request, as Java's does. Only the reply makes it one.
static void feed_requests(struct tap *tap, const char *bytes, size_t length) {
    llhttp_t *parser = &tap->request.parser;
    const char *end = bytes + length;
    llhttp_errno_t status;
    while ((status = llhttp_execute(parser, bytes, (size_t)(end - bytes))) == HPE_PAUSED_UPGRADE) {
        bytes = llhttp_get_error_pos(parser);
        llhttp_resume_after_upgrade(parser);
    }
    tap->lost_requests = status != HPE_OK;
}

// What follows in another protocol may hold answers, so it counts as one request that went unread.
static void go_blind(struct tap *tap) {
    bool has_work = false;
    for (size_t i = 0; i < tap->open_count; i++)
        has_work |= tap->open[i].work > WORK_NO_ANSWER && tap->open[i].is_sent;
    end_all(tap);
    tap->is_blind = true;
    if (has_work)
        return;

    tap->events.begin(tap->events.context);
    tap->events.end(tap->events.context,
                    &(struct tapped_request){OUTCOME_UNREAD, NAN, NAN, NAN, NAN});
}

void tap_feed(struct tap *tap, enum side from, int64_t now_ns, const char *bytes, size_t length) {
    tap->now_ns = now_ns;
    if (tap->is_blind)
        return;

    if (from == SIDE_CLIENT && length == 0) {
        tap->has_client_ended = true;
    } else if (from == SIDE_CLIENT) {
        feed_requests(tap, bytes, length);
    } else if (length == 0) {
        llhttp_finish(&tap->replies); // which completes a reply that gave no length
        end_all(tap);
        tap->is_blind = true;
    } else if (llhttp_execute(&tap->replies, bytes, length) != HPE_OK) {
        go_blind(tap);
    }
}

bool tap_is_busy(const struct tap *tap) {
    return tap->open_count > 0 && tap->open[0].is_sent;
}

void tap_free(struct tap *tap, int64_t now_ns) {
    tap->now_ns = now_ns;
    end_all(tap);
    free(tap);
}
