// Joins each client to a connection of its own to the server. Bytes are passed on before they are
// looked at, and a side is not read while the other has yet to take its last bytes.
#include "watch/net/http_relay.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "os/clock.h"
#include "watch/net/acceptor.h"

// Each takes two descriptors, of which a process usually has 1024.
enum { MOST_CONNECTIONS = 400, KEEPALIVE_S = 60 };

const double HISTOGRAM_BOUNDS_S[] = {0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1,       2.5,
                                     5,    10,    25,   60,  150,  600, INFINITY};

struct http_relay {
    struct acceptor *acceptor;
    struct os_addresses server;
    struct live *live;
    uv_mutex_t lock;
    struct relay_counts counts;
};

// A client and its server. It is the `data` of both sockets.
struct pair {
    struct http_relay *relay;
    struct connection *client;
    uv_tcp_t *server;
    size_t tried_addresses;
    struct tap *tap;
    bool is_over[2]; // nothing more will pass from this side
    bool has_broken; // a socket failed, which its peer should learn
};

struct held_bytes {
    uv_write_t write;
    char bytes[];
};

static void histogram_add(struct histogram *histogram, double seconds) {
    if (isnan(seconds))
        return;
    histogram->sum_s += seconds;
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        histogram->at_most[i] += seconds <= HISTOGRAM_BOUNDS_S[i];
}

static void on_request_begin(void *context) {
    const struct http_relay *relay = context;
    live_begin_request(relay->live);
}

static void on_request_end(void *context, const struct tapped_request *request) {
    struct http_relay *relay = context;
    bool has_failed = request->outcome == OUTCOME_FAILED;
    live_end_request(relay->live, &(struct live_request){request->output_tokens,
                                                         request->prompt_tokens, has_failed});

    uv_mutex_lock(&relay->lock);
    relay->counts.requests[request->outcome]++;
    histogram_add(&relay->counts.first_token, request->first_token_s);
    histogram_add(&relay->counts.duration, has_failed ? NAN : request->duration_s);
    uv_mutex_unlock(&relay->lock);
}

static bool runs_elsewhere(void *context, const char *model) {
    const struct http_relay *relay = context;
    return live_is_remote_model(relay->live, model);
}

static uv_stream_t *socket_of(const struct pair *pair, enum side side) {
    return (uv_stream_t *)(side == SIDE_CLIENT ? &pair->client->socket : pair->server);
}

static enum side side_of(const struct pair *pair, const uv_stream_t *socket) {
    return socket == socket_of(pair, SIDE_CLIENT) ? SIDE_CLIENT : SIDE_SERVER;
}

static enum side opposite(enum side side) {
    return side == SIDE_CLIENT ? SIDE_SERVER : SIDE_CLIENT;
}

// Frees a request that has been called back. NULL if its socket has been closed since.
static struct pair *pair_after(void *request, const uv_stream_t *socket) {
    free(request);
    return uv_is_closing((const uv_handle_t *)socket) ? NULL : socket->data;
}

static void break_off(struct pair *pair) {
    pair->has_broken = true;
    connection_end(pair->client, true);
}

// The other direction goes on. A server may refuse a request before it has read all of it, and that
// refusal must still arrive.
static void end_direction(struct pair *pair, enum side from) {
    pair->is_over[from] = true;
    uv_read_stop(socket_of(pair, from));
    if (pair->is_over[opposite(from)])
        connection_end(pair->client, false);
}

static void on_shut_down(uv_shutdown_t *request, int status) {
    (void)status;
    uv_stream_t *socket = request->handle;
    struct pair *pair = pair_after(request, socket);
    if (pair)
        end_direction(pair, opposite(side_of(pair, socket)));
}

static bool pass_end(uv_stream_t *to) {
    uv_shutdown_t *request = alloc_bytes(sizeof *request);
    if (uv_shutdown(request, to, on_shut_down) == 0)
        return true;
    free(request);
    return false;
}

static void on_read(uv_stream_t *socket, ssize_t count, const uv_buf_t *buffer);

static void on_written(uv_write_t *request, int status) {
    uv_stream_t *socket = request->handle;
    struct pair *pair = pair_after(request, socket);
    if (!pair)
        return;

    enum side from = opposite(side_of(pair, socket));
    if (status < 0 || uv_read_start(socket_of(pair, from), acceptor_lend_buffer, on_read) != 0)
        end_direction(pair, from);
}

static bool pass_bytes(uv_stream_t *from, uv_stream_t *to, uv_buf_t bytes) {
    int written = uv_try_write(to, &bytes, 1);
    if (written < 0 && written != UV_EAGAIN)
        return false;

    size_t rest = bytes.len - (written < 0 ? 0 : (size_t)written);
    if (rest == 0)
        return true;

    struct held_bytes *held = alloc_bytes(sizeof *held + rest);
    memcpy(held->bytes, bytes.base + bytes.len - rest, rest);
    bytes = uv_buf_init(held->bytes, (unsigned)rest);
    uv_read_stop(from);
    if (uv_write(&held->write, to, &bytes, 1, on_written) == 0)
        return true;
    free(held);
    return false;
}

static void on_read(uv_stream_t *socket, ssize_t count, const uv_buf_t *buffer) {
    struct pair *pair = socket->data;
    if (count == 0)
        return;
    if (count < 0 && count != UV_EOF) {
        break_off(pair);
        return;
    }

    int64_t now_ns = os_now_ns();
    enum side from = side_of(pair, socket);
    uv_stream_t *to = socket_of(pair, opposite(from));
    unsigned length = count == UV_EOF ? 0 : (unsigned)count;
    bool has_passed =
        length ? pass_bytes(socket, to, uv_buf_init(buffer->base, length)) : pass_end(to);

    tap_feed(pair->tap, from, now_ns, buffer->base, length);
    pair->client->is_busy = tap_is_busy(pair->tap);
    pair->client->idle_since_ns = now_ns;
    if (!has_passed)
        end_direction(pair, from);
}

static void connect_to_next_address(struct pair *pair);

static void on_connected(uv_connect_t *request, int status) {
    struct pair *pair = pair_after(request, request->handle);
    if (!pair)
        return;
    if (status < 0) {
        connect_to_next_address(pair);
        return;
    }

    for (enum side side = SIDE_CLIENT; side <= SIDE_SERVER; side++) {
        uv_stream_t *socket = socket_of(pair, side);
        uv_tcp_nodelay((uv_tcp_t *)socket, true);
        uv_tcp_keepalive((uv_tcp_t *)socket, true, KEEPALIVE_S);
        uv_read_start(socket, acceptor_lend_buffer, on_read);
    }
}

// If the server is away, the client's connection is reset. We never answer in its place.
static void connect_to_next_address(struct pair *pair) {
    const struct os_addresses *addresses = &pair->relay->server;
    while (pair->tried_addresses < addresses->count) {
        if (pair->server)
            socket_discard(pair->server, false);
        pair->server = alloc_bytes(sizeof *pair->server);
        uv_tcp_init(pair->client->socket.loop, pair->server);
        pair->server->data = pair;

        struct sockaddr_storage name =
            address_for_socket(&addresses->items[pair->tried_addresses++]);
        uv_connect_t *request = alloc_bytes(sizeof *request);
        if (uv_tcp_connect(request, pair->server, (struct sockaddr *)&name, on_connected) == 0)
            return;
        free(request);
    }
    break_off(pair);
}

static void begin_pair(void *context, struct connection *client) {
    struct pair *pair = alloc_bytes(sizeof *pair);
    struct tap_events events = {on_request_begin, on_request_end, runs_elsewhere, context};
    *pair = (struct pair){context, client, .tap = tap_create(events)};
    client->socket.data = pair;
    connect_to_next_address(pair);
}

static void end_pair(struct connection *client) {
    struct pair *pair = client->socket.data;
    tap_free(pair->tap, os_now_ns());
    socket_discard(pair->server, pair->has_broken);
    free(pair);
}

static bool leads_back(const struct os_address *own, const struct os_address *server) {
    if (own->port != server->port)
        return false;
    if (os_address_is_wildcard(own))
        return os_address_is_loopback(server) || os_address_is_wildcard(server) ||
               os_address_is_ours(server);
    return os_address_same_host(own, server) ||
           (os_address_is_wildcard(server) && os_address_is_loopback(own));
}

static bool find_server(struct http_relay *relay, const struct os_address *own, const char *url,
                        struct error *error) {
    if (!address_of_server(url, &relay->server, error))
        return false;
    for (size_t i = 0; i < relay->server.count; i++)
        if (leads_back(own, &relay->server.items[i]))
            return FAIL(error, "that is the server's own address; the relay needs another port");
    return true;
}

struct http_relay *http_relay_start(const struct os_address *address, const char *server_url,
                                    struct live *live, struct error *error) {
    struct http_relay *relay = alloc_zeroed(1, sizeof *relay);
    relay->live = live;
    uv_mutex_init(&relay->lock);

    struct service service = {relay, MOST_CONNECTIONS, .begin = begin_pair, .end = end_pair,
                              .is_urgent = true};
    if (find_server(relay, address, server_url, error))
        relay->acceptor = acceptor_start(address, service, error);
    if (relay->acceptor)
        return relay;

    http_relay_stop(relay);
    return NULL;
}

struct relay_counts http_relay_counts(struct http_relay *relay) {
    uv_mutex_lock(&relay->lock);
    struct relay_counts counts = relay->counts;
    uv_mutex_unlock(&relay->lock);
    return counts;
}

void http_relay_stop(struct http_relay *relay) {
    if (!relay)
        return;
    acceptor_stop(relay->acceptor);
    uv_mutex_destroy(&relay->lock);
    free(relay->server.items);
    free(relay);
}
