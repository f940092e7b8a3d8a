// Who listens where, in one listing of the machine's processes and sockets.
#pragma once

#include "os/network.h"
#include "subject/known_servers.h"

struct machine_view {
    struct os_processes processes;
    struct os_sockets sockets;
};

// This is the slow step. It lists sockets only for a port, and their holders only if it is taken.
struct machine_view view_take(int port);
void view_free(struct machine_view *view);
// Changes `network` from the caller's to the one that has the address. False if none here has it.
bool view_route(const struct machine_view *view, const struct os_address *address, int *network);
// The socket that would take a connection to the address, or NULL.
const struct os_socket *view_find_listening(const struct machine_view *view, int network,
                                            const struct os_address *address);
// The one socket in a container that is serving a caller without a socket of its own here, or NULL.
const struct os_socket *view_find_published(const struct machine_view *view);
// Docker's proxy is root's, but its arguments tell anyone where it leads.
bool view_read_docker_proxy(const struct machine_view *view, const struct os_socket *socket,
                            struct os_address *target);

struct listeners {
    struct pids pids; // empty if they are hidden from us
    struct pids tree; // with their descendants
    double rss_bytes; // of the tree
    struct listener known;
    int hidden_network; // theirs alone, if we cannot see which sockets they hold; or 0
};

struct listeners listeners_find(const struct machine_view *view, const struct os_socket *socket);
// The one at the other end of a Unix connection.
struct listeners listeners_find_peer(const struct machine_view *view,
                                     const struct os_socket *caller);
// Whether they opened it, rather than accepted it.
bool listeners_made_connection(const struct machine_view *view, const struct listeners *listeners,
                               const struct os_socket *socket);
void listeners_free(struct listeners *listeners);
