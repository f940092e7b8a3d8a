// A listening port with a thread of its own, which holds a bounded number of connections. When it
// is full, a newcomer waits in the kernel's queue, or takes the place of a connection that is idle.
#pragma once

#include "watch/net/address.h"

struct acceptor;

struct connection {
    uv_tcp_t socket; // its `data` is the service's
    struct acceptor *acceptor;
    int64_t idle_since_ns; // when it was accepted, unless the service moves it
    bool is_busy;          // so it keeps its place
};

// The two functions run on the acceptor's thread.
struct service {
    void *context;
    size_t most_connections;
    int64_t most_idle_ns; // or 0 for no limit while there is room
    bool is_urgent;       // its thread should run at once, also on a busy machine
    void (*begin)(void *context, struct connection *connection);
    // Frees what `begin` made. Writes that are still under way are called back after it.
    void (*end)(struct connection *connection);
};

// NULL for a failure.
struct acceptor *acceptor_start(const struct os_address *address, struct service service,
                                struct error *error);
// Ends every connection and the thread. Takes NULL.
void acceptor_stop(struct acceptor *acceptor);

// With `resets`, the peer sees an error instead of a clean end.
void connection_end(struct connection *connection, bool resets);
// For uv_read_start. A thread's sockets share one buffer, whose bytes last until its next read.
void acceptor_lend_buffer(uv_handle_t *socket, size_t wanted, uv_buf_t *buffer);
// Closes a socket that is at the start of its own allocation, and then frees that.
void socket_discard(uv_tcp_t *socket, bool resets);
