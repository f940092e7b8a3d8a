// Server-sent events, by the WHATWG standard, in whatever pieces they arrive.
#pragma once

#include "base/text.h"

struct sse_parser {
    // `is_error` for the type "error", and for the `error:` field that llama-box sends instead.
    void (*on_event)(void *context, const struct text *data, bool is_error);
    void *context;

    struct text line, data;
    bool has_data, is_error, follows_cr, has_begun;
};

// An event that the stream's end cuts short is never delivered.
void sse_feed(struct sse_parser *parser, const char *bytes, size_t length);
// What is held of the event so far.
size_t sse_pending_bytes(const struct sse_parser *parser);
void sse_free(struct sse_parser *parser);
