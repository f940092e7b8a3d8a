// Reads a server's reply to a chat completion, streamed or whole, into a request.
#pragma once

#include "base/parse/sse.h"
#include "client/dialects/dialect.h"
#include "client/fault.h"
#include "recording/requests.h"

struct reply {
    struct request *request;
    const struct native_api *native; // or NULL for OpenAI's
    struct gaps *gaps;               // or NULL
    bool is_over;                    // the stream said so, or it has failed

    struct sse_parser events;
    enum { REPLY_EMPTY, REPLY_EVENTS, REPLY_LINES, REPLY_WHOLE } form;
    struct text pending, content;        // the first holds a line, or a whole reply
    struct text before_text, after_text; // the last chunk around its text, if that was all it had
    int64_t t_ns;
    size_t searched_bytes, answer_at; // in `content`, which may start with <think>...</think>
    bool has_left_thoughts, has_reasoning_field, has_call;
    bool has_cache_count; // llama.cpp's own, which a proxy passes on
    struct fault fault;
};

void reply_init(struct reply *reply, struct request *request);
// For a reply from a native API instead of OpenAI's.
void reply_expect(struct reply *reply, const struct native_api *native, bool is_streamed);
void reply_feed(struct reply *reply, int64_t t_ns, const char *bytes, size_t length);
// Sets the request's output or error, which the reply owns. If the bytes ended before their time,
// set `fault` first.
void reply_finish(struct reply *reply);
void reply_free(struct reply *reply);
