// Runs libcurl's transfers on a libuv loop, and measures how late this thread is in reading them.
#include "client/http.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/units.h"
#include "os/clock.h"
#include "os/curl.h"

enum { LONGEST_KEPT_BODY_BYTES = 1 << 22 };
// A large buffer gives a burst of chunks one time. Many streams cannot each afford one.
enum { LARGE_BUFFER_BYTES = 1 << 18, SMALL_BUFFER_BYTES = 1 << 14 };
// For the recording's files, the processes that it watches, and our own questions to the server.
enum { SPARE_DESCRIPTORS = 64 };
// A call's first events go before those of older streams, so that its first token does not wait for
// them. They are the connection, the headers, a chunk with only the role, and that token.
enum { URGENT_EVENTS = 4 };

struct socket_event {
    curl_socket_t socket;
    int flags;
};

struct http {
    struct os_curl curl;
    CURLM *multi; // holds the connections
    struct curl_slist *headers;
    bool skips_proxy;
    long buffer_bytes;

    uv_loop_t loop;
    uv_timer_t curl_timer, wait_timer;

    // One turn of the loop: when it began to wait, when it should have woken, and when it did.
    int64_t slept_ns, alarm_ns, woke_ns;
    int64_t busy_ns; // between the last turn's waking and this one's waiting
    int64_t read_ns;
    struct {
        ARRAY_OF(struct socket_event);
    } postponed; // until the end of the turn
};

struct watched_socket {
    uv_poll_t poll;
    curl_socket_t socket;
    size_t events; // libcurl has a kept connection watched anew for each call
};

// To wake after the alarm is a delay of ours, and is not counted as sleep.
static void note_waking(struct http *http) {
    if (!http->woke_ns)
        http->woke_ns = min_ns(os_now_ns(), http->alarm_ns);
}

// News that came during the last turn's work waited for that too, but then we hardly slept.
static int64_t lag_ns(const struct http *http, int64_t now_ns) {
    return now_ns - http->woke_ns + max_ns(0, http->busy_ns - (http->woke_ns - http->slept_ns));
}

static size_t on_body(const char *bytes, size_t size, size_t length, void *context) {
    struct http_call *call = context;
    struct http *http = call->http;
    (void)size;

    // What one read brings arrived at one time, however long we take over it.
    if (!http->read_ns)
        http->read_ns = os_now_ns();
    if (!call->status)
        http->curl.easy_getinfo(call->handle, CURLINFO_RESPONSE_CODE, &call->status);

    if (call->on_read && http_is_success(call->status))
        call->on_read(call->context, &(struct http_read){bytes, length, http->read_ns,
                                                         lag_ns(http, http->read_ns)});
    else if (call->reply.length < LONGEST_KEPT_BODY_BYTES)
        text_add_bytes(&call->reply, bytes, length);
    return length;
}

static void release(struct http_call *call) {
    struct http *http = call->http;
    http->curl.easy_getinfo(call->handle, CURLINFO_RESPONSE_CODE, &call->status);
    http->curl.multi_remove_handle(http->multi, call->handle);
    http->curl.easy_cleanup(call->handle);
}

// NULL for a handle of libcurl's own.
static struct http_call *call_of(const struct http *http, CURL *handle) {
    char *call = NULL;
    http->curl.easy_getinfo(handle, CURLINFO_PRIVATE, &call);
    return (void *)call;
}

static void end_call(struct http *http, struct http_call *call, CURLcode code) {
    release(call);
    call->state = code == CURLE_OK ? HTTP_COMPLETE : HTTP_BROKEN;
    // Not the longer message, whose times and counts would make every failure a different one.
    call->reason = http->curl.easy_strerror(code);
    if (call->on_end)
        call->on_end(call->context);
}

static void act(struct http *http, curl_socket_t socket, int events) {
    note_waking(http);
    http->read_ns = 0;
    http->curl.multi_socket_action(http->multi, socket, events, &(int){0});

    for (const CURLMsg *message; (message = http->curl.multi_info_read(http->multi, &(int){0}));)
        end_call(http, call_of(http, message->easy_handle), message->data.result);
}

static void on_socket_ready(uv_poll_t *poll, int status, int events) {
    // After an error, a read or a write tells libcurl what it was.
    int flags = 0;
    if (status < 0 || events & UV_READABLE)
        flags |= CURL_CSELECT_IN;
    if (status < 0 || events & UV_WRITABLE)
        flags |= CURL_CSELECT_OUT;

    struct http *http = poll->loop->data;
    struct watched_socket *watched = (struct watched_socket *)poll;
    note_waking(http);
    if (watched->events++ < URGENT_EVENTS)
        act(http, watched->socket, flags);
    else
        ARRAY_PUSH(&http->postponed, (struct socket_event){watched->socket, flags});
}

static void on_timer(uv_timer_t *timer) {
    struct http *http = timer->loop->data;
    uv_stop(&http->loop); // libuv may run timers before it waits
    if (timer == &http->curl_timer)
        act(http, CURL_SOCKET_TIMEOUT, 0);
}

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

// libcurl waits for something else after each step of connecting and sending. The first step waits
// only for us.
static void note_step(const struct http *http, struct http_call *call) {
    if (!call || call->status)
        return;

    int64_t now_ns = os_now_ns(), waited_ns = now_ns - call->step_ns;
    call->send_lag_ns += call->send_lag_ns ? min_ns(waited_ns, lag_ns(http, now_ns)) : waited_ns;
    call->step_ns = now_ns;
}

static int watch_socket(CURL *handle, curl_socket_t socket, int wanted, void *context,
                        void *assigned) {
    struct http *http = context;
    struct watched_socket *watched = assigned;
    if (wanted == CURL_POLL_REMOVE) {
        if (watched)
            uv_close((uv_handle_t *)watched, free_handle);
        return 0;
    }

    note_step(http, call_of(http, handle));
    if (!watched) {
        watched = alloc_zeroed(1, sizeof *watched);
        watched->socket = socket;
        if (uv_poll_init_socket(&http->loop, &watched->poll, socket) != 0) {
            free(watched);
            return 0; // the call will time out, and the others go on
        }
        http->curl.multi_assign(http->multi, socket, watched);
    }

    int events =
        (wanted & CURL_POLL_IN ? UV_READABLE : 0) | (wanted & CURL_POLL_OUT ? UV_WRITABLE : 0);
    uv_poll_start(&watched->poll, events, on_socket_ready);
    return 0;
}

static int set_curl_timer(CURLM *multi, long timeout_ms, void *context) {
    struct http *http = context;
    (void)multi;

    if (timeout_ms < 0)
        return uv_timer_stop(&http->curl_timer);
    return uv_timer_start(&http->curl_timer, on_timer, (uint64_t)timeout_ms, 0);
}

struct http *http_open(const char *key, bool skips_proxy, struct error *error) {
    struct http *http = alloc_zeroed(1, sizeof *http);
    bool ok = os_curl_load(&http->curl, "--url", error) &&
              (uv_loop_init(&http->loop) == 0 || FAIL(error, "too many files are open"));
    if (!ok) {
        free(http);
        return NULL;
    }

    http->loop.data = http;
    uv_timer_init(&http->loop, &http->curl_timer);
    uv_timer_init(&http->loop, &http->wait_timer);
    http->skips_proxy = skips_proxy;
    http->buffer_bytes = LARGE_BUFFER_BYTES;

    // Without the empty Expect, a long prompt would wait for the server's permission to be sent.
    char *authorization = key ? string_format("Authorization: Bearer %s", key) : NULL;
    const char *const headers[] = {"Content-Type: application/json", "Expect:", authorization};
    for (size_t i = 0; i < COUNT_OF(headers) && headers[i]; i++)
        http->headers = http->curl.slist_append(http->headers, headers[i]);
    free(authorization);

    http->multi = http->curl.multi_init();
    http->curl.multi_setopt(http->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    http->curl.multi_setopt(http->multi, CURLMOPT_SOCKETDATA, http);
    http->curl.multi_setopt(http->multi, CURLMOPT_TIMERFUNCTION, set_curl_timer);
    http->curl.multi_setopt(http->multi, CURLMOPT_TIMERDATA, http);
    return http;
}

// Opening the sockets also makes the kernel grow its table of descriptors now. That takes
// milliseconds in a program with threads, which would otherwise fall into the first requests.
size_t http_reserve(struct http *http, size_t wanted) {
    uv_tcp_t *sockets = alloc_zeroed(wanted + SPARE_DESCRIPTORS, sizeof *sockets);
    size_t opened = 0;
    while (opened < wanted + SPARE_DESCRIPTORS &&
           uv_tcp_init_ex(&http->loop, &sockets[opened], AF_INET) == 0)
        opened++;

    for (size_t i = 0; i < opened; i++)
        uv_close((uv_handle_t *)&sockets[i], NULL);
    uv_run(&http->loop, UV_RUN_NOWAIT);
    free(sockets);

    http->buffer_bytes = SMALL_BUFFER_BYTES;
    http->curl.multi_setopt(http->multi, CURLMOPT_MAXCONNECTS, (long)wanted + 2);
    return opened > SPARE_DESCRIPTORS ? opened - SPARE_DESCRIPTORS : 0;
}

// Each call gets a new handle. llama-server closes its connection just after each stream, libcurl
// then sends the request again on a new one, and some versions do so only five times for a handle.
void http_start(struct http *http, struct http_call *call) {
    CURL *handle = call->handle = http->curl.easy_init();
    call->http = http;
    call->state = HTTP_OPEN;
    call->status = 0;
    text_clear(&call->reply);

    http->curl.easy_setopt(handle, CURLOPT_HTTPHEADER, http->headers);
    http->curl.easy_setopt(handle, CURLOPT_USERAGENT, "infermeter/" INFERMETER_VERSION);
    http->curl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    http->curl.easy_setopt(handle, CURLOPT_BUFFERSIZE, http->buffer_bytes);
    http->curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
    http->curl.easy_setopt(handle, CURLOPT_WRITEDATA, call);
    http->curl.easy_setopt(handle, CURLOPT_PRIVATE, call);
    http->curl.easy_setopt(handle, CURLOPT_URL, call->url);

    if (http->skips_proxy)
        http->curl.easy_setopt(handle, CURLOPT_NOPROXY, "*");
    if (call->body)
        http->curl.easy_setopt(handle, CURLOPT_POSTFIELDS, call->body);

    http->curl.multi_add_handle(http->multi, handle);
    call->step_ns = os_now_ns();
}

void http_cancel(struct http_call *call) {
    if (call->state != HTTP_OPEN)
        return;
    release(call);
    call->state = HTTP_CANCELLED;
}

void http_wait(struct http *http, int64_t timeout_ns) {
    int64_t timeout_ms = max_ns(0, timeout_ns) / MS;
    http->slept_ns = os_now_ns();
    http->alarm_ns = http->slept_ns + timeout_ms * MS;
    http->busy_ns = http->woke_ns ? http->slept_ns - http->woke_ns : 0;
    http->woke_ns = 0;

    uv_update_time(&http->loop);
    uv_timer_start(&http->wait_timer, on_timer, (uint64_t)timeout_ms, 0);
    uv_run(&http->loop, UV_RUN_ONCE);
    note_waking(http);

    for (size_t i = 0; i < http->postponed.count; i++)
        act(http, http->postponed.items[i].socket, http->postponed.items[i].flags);
    http->postponed.count = 0;
}

static void close_handle(uv_handle_t *handle, void *context) {
    (void)context;
    if (!uv_is_closing(handle))
        uv_close(handle, handle->type == UV_POLL ? free_handle : NULL);
}

void http_close(struct http *http) {
    if (!http)
        return;
    http->curl.multi_cleanup(http->multi);
    http->curl.slist_free_all(http->headers);

    uv_walk(&http->loop, close_handle, NULL);
    uv_run(&http->loop, UV_RUN_DEFAULT);
    uv_loop_close(&http->loop);
    free(http->postponed.items);
    free(http);
}
