// Answers one request on each connection.
#include "watch/net/web.h"

#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "os/clock.h"
#include "redact/values.h"
#include "watch/net/acceptor.h"
#include "watch/net/content.h"
#include "watch/net/head.h"

enum { MOST_CONNECTIONS = 64, MOST_HEAD_BYTES = 1 << 14, MOST_SECONDS = 10 };
// A flood of requests must not take a core from the server. So we rest after each answer, and a
// page that was drawn is served again for a while.
enum { REST_MS = 2, PAGE_LIFE_MS = 500 };

#define TEXT_TYPE "text/plain; charset=utf-8"
#define METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"
#define PAGE_TYPE "text/html; charset=utf-8"

struct web {
    struct acceptor *acceptor;
    struct live *live;
    struct http_relay *relay;
    bool is_on_loopback;
    struct strings own_names;
    struct text page;
    int64_t page_expires_ns;
};

// One request. It is the `data` of its socket.
struct visit {
    struct web *web;
    struct connection *connection;
    struct head head;
    size_t head_bytes;
};

struct answer {
    uv_write_t write;
    struct text bytes;
};

// A web site can point a name of its own at this machine, and then read our answers in its
// visitor's browser. It cannot do that with a number. Prometheus may know us by any name, so the
// metrics of a listener that was opened to the network are for all.
static bool may_serve(const struct web *web, const struct head *head) {
    struct authority host;
    struct os_address number;
    if (!web->is_on_loopback && string_equal(head->path.text, "/metrics"))
        return true;
    if (!authority_parse(head->value.text, head->value.length, &host))
        return false;
    if (authority_as_number(&host, &number))
        return !web->is_on_loopback || os_address_is_loopback(&number);
    return strings_contain(&web->own_names, host.host);
}

static llhttp_status_t judge(const struct visit *visit) {
    const struct head *head = &visit->head;
    if (!may_serve(visit->web, head))
        return HTTP_STATUS_FORBIDDEN;
    if (head->parser.method != HTTP_GET && head->parser.method != HTTP_HEAD)
        return HTTP_STATUS_METHOD_NOT_ALLOWED;
    bool exists = string_equal(head->path.text, "/") || string_equal(head->path.text, "/metrics");
    return exists ? HTTP_STATUS_OK : HTTP_STATUS_NOT_FOUND;
}

static struct live_snapshot public_snapshot(struct live *live) {
    struct live_snapshot now = live_snapshot(live);
    struct strings models = {0};
    for (size_t i = 0; i < now.models.count; i++) {
        char *name = redact_model(now.models.items[i]);
        strings_add_once(&models, name);
        free(name);
    }

    strings_free(&now.models);
    now.models = models;
    return now;
}

static void write_content(const struct web *web, bool is_page, struct text *out) {
    struct live_snapshot now = public_snapshot(web->live);
    struct relay_counts counts, *relayed = NULL;
    if (web->relay) {
        counts = http_relay_counts(web->relay);
        relayed = &counts;
    }

    if (is_page) {
        struct watch_summary summary = live_summary(web->live);
        live_page_write(&now, &summary, relayed, out);
        watch_summary_free(&summary);
    } else {
        metrics_write(&now, relayed, out);
    }
    live_snapshot_free(&now);
}

static void add_page(struct web *web, struct text *out) {
    if (os_now_ns() >= web->page_expires_ns) {
        text_clear(&web->page);
        write_content(web, true, &web->page);
        web->page_expires_ns = os_now_ns() + PAGE_LIFE_MS * MS;
    }
    text_add(out, web->page.data);
}

static const char *explain(llhttp_status_t status) {
    switch (status) {
    case HTTP_STATUS_FORBIDDEN:
        return "Open this page by the address that the watch listens on. Other names are refused.";
    case HTTP_STATUS_METHOD_NOT_ALLOWED:
        return "This page can only be read.";
    case HTTP_STATUS_NOT_FOUND:
        return "The live page is at /, and the metrics are at /metrics.";
    case HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE:
        return "The request's headers are over 16 KiB.";
    default:
        return "That is not an HTTP request.";
    }
}

static void write_answer(const struct visit *visit, llhttp_status_t status, struct text *out) {
    struct text body = {0};
    const char *type = TEXT_TYPE;
    if (status != HTTP_STATUS_OK) {
        text_addf(&body, "%s\n", explain(status));
    } else if (string_equal(visit->head.path.text, "/")) {
        type = PAGE_TYPE;
        add_page(visit->web, &body);
    } else {
        type = METRICS_TYPE;
        write_content(visit->web, false, &body);
    }

    text_addf(out,
              "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\nConnection: close\r\n"
              "Allow: GET, HEAD\r\nCache-Control: no-store\r\n"
              "X-Content-Type-Options: nosniff\r\n\r\n",
              (int)status, llhttp_status_name(status), type, body.length);
    if (visit->head.parser.method != HTTP_HEAD)
        text_add_bytes(out, body.data, body.length);
    free(body.data);
}

static void on_written(uv_write_t *write, int status) {
    (void)status;
    struct answer *answer = (struct answer *)write;
    uv_stream_t *socket = write->handle;
    free(answer->bytes.data);
    free(answer);
    if (!uv_is_closing((uv_handle_t *)socket))
        connection_end(((struct visit *)socket->data)->connection, false);
}

static void answer(struct visit *visit, llhttp_status_t status) {
    uv_stream_t *socket = (uv_stream_t *)&visit->connection->socket;
    struct answer *answer = alloc_zeroed(1, sizeof *answer);
    write_answer(visit, status, &answer->bytes);

    uv_buf_t bytes = uv_buf_init(answer->bytes.data, (unsigned)answer->bytes.length);
    uv_read_stop(socket);
    answer->write.handle = socket;
    if (uv_write(&answer->write, socket, &bytes, 1, on_written) != 0)
        on_written(&answer->write, 0);

    uv_sleep(REST_MS);
}

// Nothing after the head is read.
static int on_head(llhttp_t *parser) {
    (void)parser;
    return HPE_PAUSED;
}

static void on_read(uv_stream_t *socket, ssize_t count, const uv_buf_t *buffer) {
    struct visit *visit = socket->data;
    if (count < 0) {
        connection_end(visit->connection, false);
        return;
    }

    size_t length = min_size((size_t)count, MOST_HEAD_BYTES - visit->head_bytes);
    visit->head_bytes += length;
    llhttp_errno_t status = llhttp_execute(&visit->head.parser, buffer->base, length);
    if (status == HPE_PAUSED)
        answer(visit, judge(visit));
    else if (status != HPE_OK)
        answer(visit, HTTP_STATUS_BAD_REQUEST);
    else if (visit->head_bytes == MOST_HEAD_BYTES)
        answer(visit, HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE);
}

static void begin_visit(void *context, struct connection *connection) {
    static const llhttp_settings_t settings = {HEAD_CALLBACKS, .on_headers_complete = on_head};
    struct visit *visit = alloc_bytes(sizeof *visit);
    *visit = (struct visit){context, connection};
    head_init(&visit->head, &settings, "Host", visit);
    connection->socket.data = visit;
    uv_read_start((uv_stream_t *)&connection->socket, acceptor_lend_buffer, on_read);
}

static void end_visit(struct connection *connection) {
    free(connection->socket.data);
}

static void list_own_names(struct web *web, const struct authority *given) {
    strings_add(&web->own_names, "localhost");
    if (*given->host)
        strings_add(&web->own_names, given->host);

    char name[UV_MAXHOSTNAMESIZE];
    if (web->is_on_loopback || uv_os_gethostname(name, &(size_t){sizeof name}) != 0)
        return;
    string_lower(name);
    strings_add(&web->own_names, name);
    strings_add_owned(&web->own_names, string_format("%.*s.local", (int)strcspn(name, "."), name));
}

struct web *web_start(const struct authority *given, const struct os_address *address,
                      struct live *live, struct http_relay *relay, struct error *error) {
    struct web *web = alloc_bytes(sizeof *web);
    *web = (struct web){NULL, live, relay, os_address_is_loopback(address)};
    list_own_names(web, given);

    struct service service = {web, MOST_CONNECTIONS, MOST_SECONDS * SECOND, .begin = begin_visit,
                              .end = end_visit};
    web->acceptor = acceptor_start(address, service, error);
    if (web->acceptor)
        return web;

    web_stop(web);
    return NULL;
}

void web_stop(struct web *web) {
    if (!web)
        return;
    acceptor_stop(web->acceptor);
    strings_free(&web->own_names);
    free(web->page.data);
    free(web);
}
