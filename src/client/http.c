#include "client/http.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/units.h"
#include "os/clock.h"
#include "os/system.h"

enum { LONGEST_KEPT_BODY_BYTES = 1 << 22 };

// clang-format off
#define CURL_FUNCTIONS(X) \
    X(easy_init) X(easy_setopt) X(easy_getinfo) X(easy_strerror) X(easy_cleanup) \
    X(slist_append) X(slist_free_all) X(multi_init) X(multi_add_handle) X(multi_perform) \
    X(multi_poll) X(multi_info_read) X(multi_remove_handle) X(multi_cleanup)
// clang-format on

struct http {
    struct {
#define DECLARE(name) __typeof__(curl_##name) *(name);
        CURL_FUNCTIONS(DECLARE)
    } curl;
    CURLM *multi; // holds the connection
    CURL *easy;
    struct curl_slist *headers;
    bool skips_proxy;

    const struct http_call *call;
    struct http_result result;
    int64_t read_ns;
};

static bool find_function(uv_lib_t *library, const char *name, void *function) {
    void *address = NULL;
    bool found = uv_dlsym(library, name, &address) == 0;
    memcpy(function, &address, sizeof address);
    return found;
}

static bool load_curl(struct http *http, struct error *error) {
    uv_lib_t library;
    bool ok = uv_dlopen(OS_CURL_LIBRARY, &library) == 0;
#define FIND(name) ok = ok && find_function(&library, "curl_" #name, &http->curl.name);
    CURL_FUNCTIONS(FIND)
    if (!ok)
        error_set(error, "--url needs libcurl 7.66 or later (%s): %s", OS_CURL_ADVICE,
                  uv_dlerror(&library));
    library.handle = NULL; // so that this frees only libuv's last message
    uv_dlclose(&library);
    return ok;
}

static size_t on_body(const char *bytes, size_t size, size_t length, void *context) {
    struct http *http = context;
    (void)size;
    // What one read brings arrived at one time, however long we take over it.
    http->read_ns = http->read_ns ? http->read_ns : os_now_ns();
    http->curl.easy_getinfo(http->easy, CURLINFO_RESPONSE_CODE, &http->result.status);
    if (http->call->on_bytes && http_is_success(http->result.status))
        http->call->on_bytes(http->call->context, http->read_ns, bytes, length);
    else if (http->result.body.length < LONGEST_KEPT_BODY_BYTES)
        text_add_bytes(&http->result.body, bytes, length);
    return length;
}

struct http *http_open(const char *key, bool skips_proxy, struct error *error) {
    struct http *http = alloc_zeroed(1, sizeof *http);
    if (!load_curl(http, error)) {
        free(http);
        return NULL;
    }
    char *authorization = key ? string_format("Authorization: Bearer %s", key) : NULL;
    // Without the empty Expect, a long prompt would wait for the server's leave to be sent.
    const char *const headers[] = {"Content-Type: application/json", "Expect:", authorization};
    for (size_t i = 0; i < COUNT_OF(headers) && headers[i]; i++)
        http->headers = http->curl.slist_append(http->headers, headers[i]);
    free(authorization);
    http->multi = http->curl.multi_init();
    http->skips_proxy = skips_proxy;
    return http;
}

// llama-server closes its connection just after each stream, and libcurl then sends the request
// again on a new one. But some versions do so only five times in a handle's life.
static void make_handle(struct http *http, const struct http_call *call) {
    http->easy = http->curl.easy_init();
    http->curl.easy_setopt(http->easy, CURLOPT_HTTPHEADER, http->headers);
    http->curl.easy_setopt(http->easy, CURLOPT_USERAGENT, "infermeter/" INFERMETER_VERSION);
    http->curl.easy_setopt(http->easy, CURLOPT_NOSIGNAL, 1L);
    http->curl.easy_setopt(http->easy, CURLOPT_BUFFERSIZE, 1L << 18);
    http->curl.easy_setopt(http->easy, CURLOPT_WRITEFUNCTION, on_body);
    http->curl.easy_setopt(http->easy, CURLOPT_WRITEDATA, http);
    if (http->skips_proxy)
        http->curl.easy_setopt(http->easy, CURLOPT_NOPROXY, "*");
    http->curl.easy_setopt(http->easy, CURLOPT_URL, call->url);
    if (call->body)
        http->curl.easy_setopt(http->easy, CURLOPT_POSTFIELDS, call->body);
}

static void transfer(struct http *http) {
    for (int running = 1;;) {
        http->read_ns = 0;
        if (http->curl.multi_perform(http->multi, &running) != CURLM_OK || !running)
            break;
        int64_t timeout_ns = http->call->timeout_ns(http->call->context);
        if (timeout_ns <= 0) {
            http->result.end = HTTP_GIVEN_UP;
            return;
        }
        http->curl.multi_poll(http->multi, NULL, 0, (int)((timeout_ns + MS - 1) / MS), NULL);
    }
    const CURLMsg *message = http->curl.multi_info_read(http->multi, &(int){0});
    CURLcode code = message ? message->data.result : CURLE_FAILED_INIT;
    http->result.end = code == CURLE_OK ? HTTP_COMPLETE : HTTP_BROKEN;
    // Not the longer message, whose times and counts would make every failure a different one.
    http->result.reason = http->curl.easy_strerror(code);
}

struct http_result http_perform(struct http *http, const struct http_call *call) {
    http->call = call;
    http->result = (struct http_result){0};
    text_clear(&http->result.body);
    make_handle(http, call);
    http->curl.multi_add_handle(http->multi, http->easy);
    transfer(http);
    http->curl.easy_getinfo(http->easy, CURLINFO_RESPONSE_CODE, &http->result.status);
    http->curl.multi_remove_handle(http->multi, http->easy);
    http->curl.easy_cleanup(http->easy);
    return http->result;
}

void http_close(struct http *http) {
    if (!http)
        return;
    http->curl.multi_cleanup(http->multi);
    http->curl.slist_free_all(http->headers);
    free(http);
}
