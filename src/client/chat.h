// Chat requests to a server, in its dialect. Any number can be open at once.
#pragma once

#include "client/endpoint.h"
#include "client/reply.h"
#include "client/transport.h"

// One request and its reply.
struct chat {
    struct chats *chats;
    struct request *request;
    json_t *body;   // in OpenAI's form
    json_t *fields; // its question's
    char *url, *sent_body;
    struct http_call call;
    struct reply reply;
    struct gaps *gaps;
    int64_t timeout_ns, deadline_ns; // the second is 0 once it has ended
    struct chat *next_ended;
};

// All that are sent to one server.
struct chats {
    struct endpoint *endpoint; // with its driver and dialect
    json_t *body;              // in OpenAI's form, less the model and the prompt
    bool sends_salt;           // a new cache_salt with each request
    bool refuses_length_flag;  // the dialect's flag_against_stopping

    struct chat *lanes, probe;
    size_t used_lanes, open;
    struct chat *first_ended, *last_ended;
    int64_t origin_ns, next_deadline_ns;
};

// What the client adds to a question.
struct chat_options {
    int64_t timeout_ns;
    const char *tag; // to start the first message, or NULL
    bool omits_system;
};

void chats_send(struct chats *chats, const struct question *question, struct chat_options options,
                struct request *request);
// As a transport's `collect` and `cancel`.
struct chat *chats_collect(struct chats *chats, int64_t timeout_ns);
void chats_cancel(struct chats *chats);
// A request of our own, for one token, which is awaited. Its texts last until the next one.
struct request chats_probe(struct chats *chats, const char *text, struct chat_options options);
void chats_free(struct chats *chats);
