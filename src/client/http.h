// HTTP calls that run side by side on kept connections: libcurl's multi interface on libuv's loop.
#pragma once

#include <stdint.h>

#include "base/text.h"

struct http;

// Bytes of a reply, with os_now_ns's time of the read that brought them.
struct http_read {
    const char *bytes;
    size_t length;
    int64_t now_ns;
    int64_t lag_ns; // how long they may have waited while this thread was busy or not running
};

// It must stay where it is until it has ended. The callbacks may be NULL.
struct http_call {
    const char *url, *body;                                       // GET without a body
    void (*on_read)(void *context, const struct http_read *read); // only for a success
    void (*on_end)(void *context);                                // not after http_cancel
    void *context;

    enum { HTTP_IDLE, HTTP_OPEN, HTTP_COMPLETE, HTTP_CANCELLED, HTTP_BROKEN } state;
    long status;         // 0 when none came
    struct text reply;   // the start of a body that on_read did not get; the caller frees it
    const char *reason;  // for HTTP_BROKEN
    int64_t send_lag_ns; // how long the request waited for this thread, and not for the network

    struct http *http;
    void *handle;
    int64_t step_ns; // when it was started, or last took a step toward being sent
};

// Loads libcurl. `key` is sent as a bearer token, and may be NULL.
struct http *http_open(const char *key, bool skips_proxy, struct error *error);
// Prepares for `wanted` calls at once, and returns for how many the system has descriptors.
size_t http_reserve(struct http *http, size_t wanted);
void http_start(struct http *http, struct http_call *call);
// Does nothing to a call that is not open.
void http_cancel(struct http_call *call);
// Serves every open call, and returns after the first that has news. It does not sleep in the last
// millisecond of the timeout, so that a caller who repeats it can be on time.
void http_wait(struct http *http, int64_t timeout_ns);
// No call may be open.
void http_close(struct http *http);

static inline bool http_is_success(long status) {
    return status / 100 == 2;
}
