// Accepts connections on a thread of its own, so that none can delay a reading.
#include "watch/net/acceptor.h"

#include <stdlib.h>

#include "base/units.h"
#include "os/clock.h"
#include "os/system.h"

enum { BACKLOG = 511, SWEEP_INTERVAL_MS = 250, READ_BYTES = 1 << 16 };
// Time for a client to send its request, before it may lose its place.
static const int64_t LEAST_IDLE_NS = SECOND;

struct acceptor {
    struct service service;
    uv_thread_t thread;
    uv_loop_t loop;
    uv_tcp_t socket;
    uv_async_t stop;
    uv_timer_t sweep;
    bool has_newcomer; // libuv holds it, and accepts no other until we take it
    struct {
        ARRAY_OF(struct connection *);
    } open;
    char buffer[READ_BYTES];
};

void acceptor_lend_buffer(uv_handle_t *socket, size_t wanted, uv_buf_t *buffer) {
    (void)wanted;
    struct acceptor *acceptor = socket->loop->data;
    *buffer = uv_buf_init(acceptor->buffer, sizeof acceptor->buffer);
}

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

void socket_discard(uv_tcp_t *socket, bool resets) {
    if (!resets || uv_tcp_close_reset(socket, free_handle) != 0)
        uv_close((uv_handle_t *)socket, free_handle);
}

static void sweep(uv_timer_t *timer);

void connection_end(struct connection *connection, bool resets) {
    struct acceptor *acceptor = connection->acceptor;
    size_t index = 0;
    while (acceptor->open.items[index] != connection)
        index++;
    acceptor->open.items[index] = acceptor->open.items[--acceptor->open.count];

    acceptor->service.end(connection);
    socket_discard(&connection->socket, resets);
    if (acceptor->has_newcomer)
        uv_timer_start(&acceptor->sweep, sweep, 0, SWEEP_INTERVAL_MS);
}

// Ends the connection that has been idle longest, if that is at least `least_ns`.
static bool end_idlest(struct acceptor *acceptor, int64_t least_ns) {
    struct connection *idlest = NULL;
    for (size_t i = 0; i < acceptor->open.count; i++) {
        struct connection *other = acceptor->open.items[i];
        if (!other->is_busy && (!idlest || other->idle_since_ns < idlest->idle_since_ns))
            idlest = other;
    }

    if (!idlest || os_now_ns() - idlest->idle_since_ns < least_ns)
        return false;
    connection_end(idlest, false);
    return true;
}

// The recording needs descriptors too.
static bool has_room(const struct acceptor *acceptor) {
    return acceptor->open.count < acceptor->service.most_connections &&
           os_has_spare_descriptors(&(struct error){0});
}

static void admit_newcomer(struct acceptor *acceptor) {
    if (!has_room(acceptor) && !end_idlest(acceptor, LEAST_IDLE_NS))
        return;

    struct connection *connection = alloc_bytes(sizeof *connection);
    *connection = (struct connection){.acceptor = acceptor, .idle_since_ns = os_now_ns()};
    acceptor->has_newcomer = false;
    uv_tcp_init(&acceptor->loop, &connection->socket);
    if (uv_accept((uv_stream_t *)&acceptor->socket, (uv_stream_t *)&connection->socket) != 0) {
        socket_discard(&connection->socket, false);
        return;
    }

    ARRAY_PUSH(&acceptor->open, connection);
    acceptor->service.begin(acceptor->service.context, connection);
}

static bool needs_sweeps(const struct acceptor *acceptor) {
    return acceptor->has_newcomer || (acceptor->service.most_idle_ns && acceptor->open.count);
}

static void sweep(uv_timer_t *timer) {
    struct acceptor *acceptor = timer->loop->data;
    while (acceptor->service.most_idle_ns && end_idlest(acceptor, acceptor->service.most_idle_ns))
        continue;

    if (acceptor->has_newcomer)
        admit_newcomer(acceptor);
    if (!needs_sweeps(acceptor))
        uv_timer_stop(timer);
}

static void on_newcomer(uv_stream_t *socket, int status) {
    struct acceptor *acceptor = socket->loop->data;
    if (status < 0)
        return;

    acceptor->has_newcomer = true;
    admit_newcomer(acceptor);
    if (needs_sweeps(acceptor) && !uv_is_active((uv_handle_t *)&acceptor->sweep))
        uv_timer_start(&acceptor->sweep, sweep, SWEEP_INTERVAL_MS, SWEEP_INTERVAL_MS);
}

// Once these are closed, the loop returns.
static void close_all(uv_async_t *stop) {
    struct acceptor *acceptor = stop->loop->data;
    while (acceptor->open.count)
        connection_end(acceptor->open.items[0], acceptor->open.items[0]->is_busy);
    uv_close((uv_handle_t *)&acceptor->socket, NULL);
    uv_close((uv_handle_t *)&acceptor->sweep, NULL);
    uv_close((uv_handle_t *)&acceptor->stop, NULL);
}

static void run(void *context) {
    struct acceptor *acceptor = context;
    if (acceptor->service.is_urgent)
        os_thread_wake_promptly();
    uv_run(&acceptor->loop, UV_RUN_DEFAULT);
}

static int listen_on(struct acceptor *acceptor, const struct os_address *address) {
    struct sockaddr_storage name = address_for_socket(address);
    int status = uv_tcp_bind(&acceptor->socket, (struct sockaddr *)&name, 0);
    if (status == 0)
        status = uv_listen((uv_stream_t *)&acceptor->socket, BACKLOG, on_newcomer);
    return status == 0 ? uv_thread_create(&acceptor->thread, run, acceptor) : status;
}

static void release(struct acceptor *acceptor) {
    uv_loop_close(&acceptor->loop);
    free(acceptor->open.items);
    free(acceptor);
}

struct acceptor *acceptor_start(const struct os_address *address, struct service service,
                                struct error *error) {
    struct acceptor *acceptor = alloc_zeroed(1, sizeof *acceptor);
    acceptor->service = service;
    int status = uv_loop_init(&acceptor->loop);
    if (status < 0) {
        error_set(error, "%s", uv_strerror(status));
        free(acceptor);
        return NULL;
    }

    acceptor->loop.data = acceptor;
    uv_tcp_init(&acceptor->loop, &acceptor->socket);
    uv_timer_init(&acceptor->loop, &acceptor->sweep);
    uv_async_init(&acceptor->loop, &acceptor->stop, close_all);
    status = listen_on(acceptor, address);
    if (status == 0)
        return acceptor;

    error_set(error, "%s", uv_strerror(status));
    close_all(&acceptor->stop);
    uv_run(&acceptor->loop, UV_RUN_DEFAULT);
    release(acceptor);
    return NULL;
}

void acceptor_stop(struct acceptor *acceptor) {
    if (!acceptor)
        return;
    uv_async_send(&acceptor->stop);
    uv_thread_join(&acceptor->thread);
    release(acceptor);
}
