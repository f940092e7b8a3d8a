// Writes chat requests, keeps their deadlines, and sends again those that a server could not read.
#include "client/chat.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "os/clock.h"

// For the bytes that follow [DONE], without which the connection cannot be kept.
static const int64_t LINGER_NS = 50 * MS;
// Among more open requests than this, one's first or last token does not change the power.
enum { MOST_OPEN_FOR_EDGES = 8 };

static int64_t now_ns(const struct chats *chats) {
    return os_now_ns() - chats->origin_ns;
}

static void note_edge(const struct chats *chats) {
    if (chats->open <= MOST_OPEN_FOR_EDGES)
        driver_edge(chats->endpoint->driver);
}

static void set_deadline(struct chat *chat, int64_t deadline_ns) {
    chat->deadline_ns = deadline_ns;
    chat->chats->next_deadline_ns = min_ns(chat->chats->next_deadline_ns, deadline_ns);
}

static json_t *write_messages(const struct chats *chats, const struct question *question,
                              const struct chat_options *options) {
    json_t *messages = json_array();
    if (!options->omits_system)
        json_array_extend(messages, json_object_get(chats->body, "messages"));
    json_array_extend(messages, question->history);
    if (question->text)
        json_array_append_new(messages,
                              json_pack("{s:s,s:s}", "role", "user", "content", question->text));

    const json_t *first = json_array_get(messages, 0);
    if (options->tag)
        json_array_set_new(messages, 0,
                           json_pack("{s:s,s:s+}", "role", json_text_at(first, "role"), "content",
                                     options->tag, json_text_at(first, "content")));
    return messages;
}

// Also removes the other names under which the user's --body may limit the answer.
static void limit_answer(json_t *body, double tokens) {
    static const char *const limits[] = {"max_completion_tokens", "n_predict", "min_tokens"};
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        json_object_del(body, limits[i]);
    json_object_del(json_object_get(body, "options"), "num_predict");
    json_put_number(body, "max_tokens", tokens);
}

static void write_body(struct chat *chat, const struct question *question,
                       const struct chat_options *options) {
    const struct chats *chats = chat->chats;
    json_decref(chat->body);
    chat->body = json_deep_copy(chats->body);
    json_put_text(chat->body, "model", chats->endpoint->model);
    if (question->is_bare) {
        json_object_del(chat->body, "messages");
        json_put_text(chat->body, "prompt", question->text);
    } else {
        json_put(chat->body, "messages", write_messages(chats, question, options));
    }

    const char *length_flag = chats->endpoint->dialect->flag_against_stopping;
    if (chat == &chats->probe) {
        limit_answer(chat->body, 1);
    } else if (chat->request->asked_output_tokens > 0) {
        limit_answer(chat->body, chat->request->asked_output_tokens);
        if (length_flag && !chats->refuses_length_flag && !json_object_get(chat->body, length_flag))
            json_put(chat->body, length_flag, json_true());
    }

    chat->fields = question->fields;
    json_object_update(chat->body, question->fields);
    if (chats->sends_salt)
        json_put_text(chat->body, "cache_salt", show_utc(os_wall_ns()).text);
}

static char *dump_body(const struct chat *chat) {
    const struct native_api *native = chat->chats->endpoint->dialect->native;
    json_t *sent = native ? native->translate_request(chat->body) : json_incref(chat->body);
    if (native && !chat->request->exceeds_context)
        json_put(sent, native->flag_against_cutting, json_false());

    char *text = json_dumps(sent, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(sent);
    return text;
}

static void on_read(void *context, const struct http_read *read) {
    struct chat *chat = context;
    struct request *request = chat->request;
    const int64_t last_token_ns = request->last_token_ns;
    const bool had_finished = request->finish_ns, was_over = chat->reply.is_over;
    reply_feed(&chat->reply, read->now_ns - chat->chats->origin_ns, read->bytes, read->length);

    bool has_first_token = request->first_token_ns && !last_token_ns;
    double lag_s = seconds_of(read->lag_ns + (last_token_ns ? 0 : chat->call.send_lag_ns));
    if (has_first_token)
        request->first_token_lag_s = lag_s;
    if (!was_over)
        request->lag_s = fmax(request->lag_s, lag_s);

    if (has_first_token || (request->finish_ns && !had_finished))
        note_edge(chat->chats);
    if (chat->reply.is_over && !was_over)
        set_deadline(chat, chat->reply.t_ns + LINGER_NS);
}

static void on_end(void *context);

static void transmit(struct chat *chat) {
    struct endpoint *endpoint = chat->chats->endpoint;
    free(chat->url);
    free(chat->sent_body);
    chat->url = json_object_get(chat->body, "messages")
                    ? endpoint_chat_url(endpoint)
                    : endpoint_url(endpoint, endpoint->dialect->text_path);
    chat->sent_body = dump_body(chat);
    chat->call = (struct http_call){chat->url, chat->sent_body,          on_read, on_end,
                                    chat,      .reply = chat->call.reply};

    reply_free(&chat->reply);
    reply_init(&chat->reply, chat->request);
    chat->reply.gaps = chat->gaps;
    if (endpoint->dialect->native)
        reply_expect(&chat->reply, endpoint->dialect->native, json_true_at(chat->body, "stream"));

    note_edge(chat->chats);
    http_start(endpoint->http, &chat->call);
    chat->request->sent_ns = now_ns(chat->chats);
    chat->request->done_ns = 0;
    set_deadline(chat, chat->request->sent_ns + chat->timeout_ns);
}

static bool drop_if_named(struct chat *chat, const char *field) {
    if (!field || !strstr(chat->call.reply.data, field) || json_object_del(chat->body, field) != 0)
        return false;
    json_object_del(chat->chats->body, field);
    json_object_del(chat->fields, field);
    return true;
}

// A strict server refuses the fields that it does not know, and names them.
static bool drop_refused_field(struct chat *chat) {
    struct chats *chats = chat->chats;
    if (chat->call.status != 400 && chat->call.status != 422)
        return false;

    if (drop_if_named(chat, "cache_salt")) {
        chats->sends_salt = false;
        return true;
    }

    if (chat->request->asked_output_tokens > 0 &&
        drop_if_named(chat, chats->endpoint->dialect->flag_against_stopping)) {
        chats->refuses_length_flag = true;
        return true;
    }
    // A question's own fields are our wishes too, but the limit on its answer must stay.
    const char *key;
    json_t *value;
    json_object_foreach (chat->fields, key, value)
        if (!string_equal(key, "max_tokens") && drop_if_named(chat, key))
            return true;
    return drop_if_named(chat, "cache_prompt") || drop_if_named(chat, "stream_options");
}

static bool must_send_again(struct chat *chat) {
    if (!dialect_is_overflow(chat->call.reply.data) && !dialect_is_overflow(chat->reply.fault.text))
        return drop_refused_field(chat);

    // A server that would have cut the prompt in silence may do so now that we know.
    bool may_be_cut = chat->chats->endpoint->dialect->native && !chat->request->exceeds_context;
    chat->request->exceeds_context = true;
    return may_be_cut;
}

static void find_transport_fault(const struct chat *chat, struct fault *fault) {
    const struct http_call *call = &chat->call;
    if (call->status && !http_is_success(call->status))
        endpoint_describe_refusal(call, fault);
    else if (call->state == HTTP_CANCELLED)
        fault_set(fault, NULL, "no whole answer within %s",
                  show_seconds(seconds_of(chat->timeout_ns)).text);
    else if (call->state == HTTP_BROKEN)
        fault_set(fault, NULL, "%s: %s", call->status ? "the stream was cut" : "no reply",
                  call->reason);
}

// The failures that say nothing about the prompt, and may be over in a moment.
static bool is_unavailable(const struct http_call *call) {
    long status = call->status;
    return call->state == HTTP_BROKEN || status == 408 || status == 429 ||
           (status >= 502 && status <= 504) || status == 529;
}

static void complete(struct chat *chat) {
    struct chats *chats = chat->chats;
    struct request *request = chat->request;
    if (chat->reply.is_over)
        request->done_ns = chat->reply.t_ns;
    else if (!request->done_ns)
        request->done_ns = now_ns(chats);

    if (!chat->reply.is_over)
        find_transport_fault(chat, &chat->reply.fault);
    reply_finish(&chat->reply);
    request->was_unavailable = request->error && is_unavailable(&chat->call);
    chat->deadline_ns = 0;
    if (chat == &chats->probe)
        return;

    chat->next_ended = NULL;
    *(chats->first_ended ? &chats->last_ended->next_ended : &chats->first_ended) = chat;
    chats->last_ended = chat;
}

static void on_end(void *context) {
    struct chat *chat = context;
    if (must_send_again(chat)) {
        transmit(chat);
    } else if (chat->call.state == HTTP_BROKEN && !chat->reply.is_over) {
        chat->request->done_ns = now_ns(chat->chats);
        set_deadline(chat, chat->request->done_ns + SIGNAL_DELAY_NS);
    } else {
        complete(chat);
    }
}

static void expire(struct chat *chat, int64_t until_ns) {
    if (chat->deadline_ns > until_ns) {
        set_deadline(chat, chat->deadline_ns);
    } else if (chat->deadline_ns) {
        http_cancel(&chat->call);
        complete(chat);
    }
}

static void expire_all(struct chats *chats, int64_t until_ns) {
    chats->next_deadline_ns = LONGEST_NS;
    expire(&chats->probe, until_ns);
    for (size_t i = 0; i < chats->used_lanes; i++)
        expire(&chats->lanes[i], until_ns);
}

// A deadline is not worth waking early for, so the wait is rounded up.
static void wait_for_news(struct chats *chats, int64_t timeout_ns) {
    http_wait(chats->endpoint->http,
              min_ns(timeout_ns, chats->next_deadline_ns - now_ns(chats) + MS));

    int64_t t_ns = now_ns(chats);
    if (t_ns >= chats->next_deadline_ns)
        expire_all(chats, t_ns);
}

static void start(struct chats *chats, struct chat *chat, const struct question *question,
                  const struct chat_options *options, struct request *request) {
    chats->origin_ns = driver_origin_ns(chats->endpoint->driver);
    chat->chats = chats;
    chat->request = request;
    chat->gaps = question->gaps;
    chat->timeout_ns = options->timeout_ns;

    write_body(chat, question, options);
    transmit(chat);
}

void chats_send(struct chats *chats, const struct question *question, struct chat_options options,
                struct request *request) {
    if (chats->used_lanes <= request->lane)
        chats->used_lanes = request->lane + 1;
    chats->open++;
    start(chats, &chats->lanes[request->lane], question, &options, request);
}

struct chat *chats_collect(struct chats *chats, int64_t timeout_ns) {
    // Streams are read even while others wait to be collected, or their times would be late.
    wait_for_news(chats, chats->first_ended ? 0 : timeout_ns);

    struct chat *chat = chats->first_ended;
    if (chat) {
        chats->first_ended = chat->next_ended;
        chats->open--;
    }
    return chat;
}

void chats_cancel(struct chats *chats) {
    expire_all(chats, INT64_MAX);
}

struct request chats_probe(struct chats *chats, const char *text, struct chat_options options) {
    struct request request = request_blank();
    start(chats, &chats->probe, &(struct question){text}, &options, &request);

    while (chats->probe.deadline_ns) {
        wait_for_news(chats, TRANSPORT_POLL_NS);
        if (driver_stop_reason(chats->endpoint->driver))
            expire(&chats->probe, INT64_MAX);
    }
    chats->probe.request = chats->probe.reply.request = NULL;
    return request;
}

static void free_chat(struct chat *chat) {
    json_decref(chat->body);
    free(chat->url);
    free(chat->sent_body);
    free(chat->call.reply.data);
    reply_free(&chat->reply);
}

void chats_free(struct chats *chats) {
    for (size_t i = 0; i < chats->used_lanes; i++)
        free_chat(&chats->lanes[i]);
    free_chat(&chats->probe);
    free(chats->lanes);
    json_decref(chats->body);
}
