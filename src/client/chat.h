// One request to a server and its reply, in the server's dialect.
#pragma once

#include "client/endpoint.h"
#include "client/reply.h"

struct chat {
    struct endpoint *endpoint; // with its driver and dialect
    json_t *body;              // in OpenAI's form, less the model and the prompt
    bool sends_salt;           // a new cache_salt with each request

    int64_t origin_ns, timeout_ns;
    long status; // of the last reply
    struct reply reply;
    struct error failure;
};

struct question {
    const char *text; // NULL for no message at all
    const char *tag;  // to start the first message, or NULL
    bool is_probe;    // ours: without the system prompt, and for one token
    int64_t timeout_ns;
};

// Fills in the request, whose texts last until the next call.
void chat_ask(struct chat *chat, struct question question, struct request *request);
void chat_free(struct chat *chat);
