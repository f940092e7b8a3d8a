#include "client/chat.h"

#include <stdlib.h>
#include <string.h>

#include "client/transport.h"
#include "os/clock.h"

// For the bytes that follow [DONE], without which the connection cannot be kept.
static const int64_t LINGER_NS = 50 * MS;

static void on_bytes(void *context, int64_t now_ns, const char *bytes, size_t length) {
    struct chat *chat = context;
    const struct request *request = chat->reply.request;
    bool had_token = request->first_token_ns, had_finished = request->finish_ns;
    reply_feed(&chat->reply, now_ns - chat->origin_ns, bytes, length);
    if ((request->first_token_ns && !had_token) || (request->finish_ns && !had_finished))
        driver_edge(chat->endpoint->driver);
}

static int64_t time_left_ns(void *context) {
    const struct chat *chat = context;
    const struct reply *reply = &chat->reply;
    struct driver *driver = chat->endpoint->driver;
    int64_t until_ns =
        reply->is_over ? reply->t_ns + LINGER_NS : reply->request->sent_ns + chat->timeout_ns;
    if (driver_stop_reason(driver))
        return 0;
    return min_ns(TRANSPORT_POLL_NS, until_ns - driver_now_ns(driver));
}

static void add_messages(json_t *body, const struct question *question) {
    json_t *messages = json_object_get(body, "messages");
    if (question->is_probe)
        json_array_clear(messages);
    if (question->text)
        json_array_append_new(messages,
                              json_pack("{s:s,s:s}", "role", "user", "content", question->text));

    json_t *first = json_array_get(messages, 0);
    if (question->tag)
        json_put(first, "content", json_pack("s+", question->tag, json_text_at(first, "content")));
}

// Under whichever names the user's --body limits the answer.
static void ask_for_one_token(json_t *body) {
    static const char *const limits[] = {"max_completion_tokens", "n_predict", "min_tokens"};
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        json_object_del(body, limits[i]);
    json_object_del(json_object_get(body, "options"), "num_predict");
    json_put_number(body, "max_tokens", 1);
}

static char *write_body(const struct chat *chat, const struct question *question,
                        bool allows_cutting) {
    json_t *body = json_deep_copy(chat->body);
    json_put_text(body, "model", chat->endpoint->model);
    add_messages(body, question);
    if (question->is_probe)
        ask_for_one_token(body);
    if (chat->sends_salt)
        json_put_text(body, "cache_salt", show_utc(os_wall_ns()).text);

    const struct native_api *native = chat->endpoint->dialect->native;
    json_t *sent = native ? native->translate_request(body) : json_incref(body);
    if (native && !allows_cutting)
        json_put(sent, native->flag_against_cutting, json_false());
    char *text = json_dumps(sent, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(sent);
    json_decref(body);
    return text;
}

// A strict server refuses the fields that it does not know, and names them.
static bool drop_refused_field(struct chat *chat, const struct http_result *result) {
    static const char *const optional[] = {"cache_prompt", "stream_options"};
    if (result->status != 400 && result->status != 422)
        return false;
    if (chat->sends_salt && strstr(result->body.data, "cache_salt")) {
        chat->sends_salt = false;
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(optional); i++)
        if (strstr(result->body.data, optional[i]) && json_object_del(chat->body, optional[i]) == 0)
            return true;
    return false;
}

// NULL if nothing went wrong outside the stream.
static const char *describe_failure(struct chat *chat, const struct http_result *result) {
    if (result->status && !http_is_success(result->status))
        endpoint_describe_refusal(result, &chat->failure);
    else if (result->end == HTTP_GIVEN_UP)
        error_set(&chat->failure, "no whole answer within %s",
                  show_seconds(seconds_of(chat->timeout_ns)).text);
    else if (result->end == HTTP_BROKEN)
        error_set(&chat->failure, "%s: %s", result->status ? "the stream was cut" : "no reply",
                  result->reason);
    else
        return NULL;
    return chat->failure.message;
}

// The failures that say nothing about the prompt, and may be over in a moment.
static bool is_unavailable(const struct http_result *result) {
    long status = result->status;
    return result->end == HTTP_BROKEN || status == 408 || status == 429 ||
           (status >= 502 && status <= 504) || status == 529;
}

// False when it must be sent again.
static bool send_once(struct chat *chat, const struct question *question, struct request *request) {
    struct endpoint *endpoint = chat->endpoint;
    char *url = endpoint_chat_url(endpoint),
         *body = write_body(chat, question, request->exceeds_context);
    reply_free(&chat->reply);
    reply_init(&chat->reply, request);
    if (endpoint->dialect->native)
        reply_expect(&chat->reply, endpoint->dialect->native, json_true_at(chat->body, "stream"));

    driver_edge(endpoint->driver);
    request->sent_ns = driver_now_ns(endpoint->driver);
    struct http_result result =
        http_perform(endpoint->http, &(struct http_call){url, body, on_bytes, time_left_ns, chat});
    request->done_ns = chat->reply.is_over ? chat->reply.t_ns : driver_now_ns(endpoint->driver);
    chat->status = result.status;

    // A server that would have cut the prompt in silence may do so now that we know.
    bool overflows =
        dialect_is_overflow(result.body.data) || dialect_is_overflow(chat->reply.failure.message);
    bool may_be_cut = overflows && endpoint->dialect->native && !request->exceeds_context;
    bool stands = !may_be_cut && (overflows || !drop_refused_field(chat, &result));
    request->exceeds_context |= overflows;
    if (stands)
        reply_finish(&chat->reply, describe_failure(chat, &result));
    request->was_unavailable = request->error && is_unavailable(&result);

    free(result.body.data);
    free(body);
    free(url);
    return stands;
}

void chat_ask(struct chat *chat, struct question question, struct request *request) {
    chat->origin_ns = os_now_ns() - driver_now_ns(chat->endpoint->driver);
    chat->timeout_ns = question.timeout_ns;
    while (!send_once(chat, &question, request)) {
    }
}

void chat_free(struct chat *chat) {
    reply_free(&chat->reply);
    json_decref(chat->body);
}
