// HTTP on a kept connection, through libcurl, which is loaded only here.
#pragma once

#include <stdint.h>

#include "base/text.h"

struct http;

// `key` is sent as a bearer token, and may be NULL.
struct http *http_open(const char *key, bool skips_proxy, struct error *error);

struct http_call {
    const char *url, *body; // GET without a body
    // Gets the body of a success, with os_now_ns's time of the read that brought it.
    void (*on_bytes)(void *context, int64_t now_ns, const char *bytes, size_t length);
    // How long to wait for more before asking again. The call is given up for 0 or less.
    int64_t (*timeout_ns)(void *context);
    void *context;
};

struct http_result {
    long status;      // 0 when none came
    struct text body; // the start of one that on_bytes did not get; the caller frees it
    enum { HTTP_COMPLETE, HTTP_GIVEN_UP, HTTP_BROKEN } end;
    const char *reason; // for HTTP_BROKEN
};

struct http_result http_perform(struct http *http, const struct http_call *call);
void http_close(struct http *http);

static inline bool http_is_success(long status) {
    return status / 100 == 2;
}
