#include "subject/listeners.h"

#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

#include "devices/remote_command.h"

struct machine_view view_take(int port) {
    struct machine_view view = {0};
    os_processes_list(&view.processes);
    if (port)
        os_sockets_list(&view.processes, &view.sockets);

    bool is_taken = false;
    for (size_t i = 0; i < view.sockets.count; i++)
        is_taken |= view.sockets.items[i].is_listening && view.sockets.items[i].local.port == port;
    if (is_taken)
        os_sockets_find_holders(&view.processes, &view.sockets);
    return view;
}

void view_free(struct machine_view *view) {
    free(view->processes.items);
    free(view->sockets.items);
}

bool view_route(const struct machine_view *view, const struct os_address *address, int *network) {
    if (os_address_is_loopback(address) || os_address_is_wildcard(address) ||
        (*network != OS_OUR_NETWORK && os_network_has_address(*network, address)))
        return true;
    if (os_address_is_ours(address)) {
        *network = OS_OUR_NETWORK;
        return true;
    }

    for (size_t i = 0; i < view->sockets.count; i++) {
        const struct os_socket *socket = &view->sockets.items[i];
        if (socket->network != OS_OUR_NETWORK && socket->local.port == address->port &&
            (os_address_same_host(&socket->local, address) ||
             (socket->is_listening && os_network_has_address(socket->network, address)))) {
            *network = socket->network;
            return true;
        }
    }
    return false;
}

// The kernel prefers the address itself, then its family's wildcard. IPv6's also takes IPv4.
static int rank_listener(const struct os_address *bound, const struct os_address *called) {
    bool is_same_family = os_address_is_ipv4(bound) == os_address_is_ipv4(called);
    if (bound->port != called->port)
        return 0;
    if (os_address_same_host(bound, called) ||
        (is_same_family && os_address_is_wildcard(called) && os_address_is_loopback(bound)))
        return 3;
    if (!os_address_is_wildcard(bound))
        return 0;
    return is_same_family ? 2 : os_address_is_ipv4(called);
}

const struct os_socket *view_find_listening(const struct machine_view *view, int network,
                                            const struct os_address *address) {
    const struct os_socket *best = NULL;
    int best_rank = 0;
    for (size_t i = 0; i < view->sockets.count; i++) {
        const struct os_socket *socket = &view->sockets.items[i];
        int rank = socket->is_listening ? rank_listener(&socket->local, address) : 0;
        if (socket->network == network && rank > best_rank) {
            best = socket;
            best_rank = rank;
        }
    }
    return best;
}

static bool has_socket_at(const struct machine_view *view, const struct os_address *address) {
    for (size_t i = 0; i < view->sockets.count; i++)
        if (os_address_equal(&view->sockets.items[i].local, address))
            return true;
    return false;
}

const struct os_socket *view_find_published(const struct machine_view *view) {
    const struct os_socket *found = NULL;
    for (size_t i = 0; i < view->sockets.count; i++) {
        const struct os_socket *socket = &view->sockets.items[i];
        if (socket->is_listening || socket->network == OS_OUR_NETWORK ||
            has_socket_at(view, &socket->peer))
            continue;

        const struct os_socket *listening =
            view_find_listening(view, socket->network, &socket->local);
        if (listening && found && listening != found)
            return NULL;

        if (listening)
            found = listening;
    }
    return found;
}

static const char *value_of(const struct strings *arguments, const char *option) {
    for (size_t i = 0; i + 1 < arguments->count; i++)
        if (string_equal(arguments->items[i], option))
            return arguments->items[i + 1];
    return "";
}

static bool read_address(const struct strings *arguments, const char *host_option,
                         const char *port_option, struct os_address *address) {
    const char *host = value_of(arguments, host_option);
    int port = (int)(strtol(value_of(arguments, port_option), NULL, 10) & 0xffff);
    uint8_t bytes[16];
    if (uv_inet_pton(AF_INET, host, bytes) == 0)
        *address = os_address_of_ipv4(bytes, port);
    else if (uv_inet_pton(AF_INET6, host, bytes) == 0)
        *address = os_address_of_ipv6(bytes, port);
    else
        return false;
    return true;
}

bool view_read_docker_proxy(const struct machine_view *view, const struct os_socket *socket,
                            struct os_address *target) {
    bool is_found = false;
    for (size_t i = 0; i < view->processes.count && !is_found; i++) {
        const struct os_process_info *process = &view->processes.items[i];
        if (!string_equal(process->name, "docker-proxy") ||
            !os_network_has_process(socket->network, process->pid))
            continue;

        struct strings arguments = os_process_arguments(process->pid);
        struct os_address bound;
        is_found = string_equal(value_of(&arguments, "-proto"), "tcp") &&
                   read_address(&arguments, "-host-ip", "-host-port", &bound) &&
                   rank_listener(&bound, &socket->local) > 0 &&
                   read_address(&arguments, "-container-ip", "-container-port", target);
        strings_free(&arguments);
    }
    return is_found;
}

static struct listener role_of(const struct machine_view *view, int pid) {
    const struct os_process_info *process = os_processes_find(&view->processes, pid);
    struct strings arguments = os_process_arguments(pid);
    struct listener listener = listener_of(process ? process->name : "", &arguments);
    strings_free(&arguments);
    return listener;
}

static bool is_our_ancestor(const struct machine_view *view, int pid) {
    return os_processes_descend(&view->processes, (int)uv_os_getpid(), pid);
}

static char *command_line_of(int pid) {
    struct strings arguments = os_process_arguments(pid);
    char *line = arguments.count ? strings_join(&arguments, "\n") : NULL;
    strings_free(&arguments);
    return line;
}

// Forked workers that each open the port have their parent's arguments, and it has the model.
static int first_of_fork(const struct machine_view *view, int pid) {
    const struct os_process_info *process = os_processes_find(&view->processes, pid);
    if (!process || is_our_ancestor(view, process->parent))
        return pid;
    char *own = command_line_of(pid), *parents = command_line_of(process->parent);
    bool is_fork = string_equal(own, parents);
    free(own);
    free(parents);
    return is_fork ? process->parent : pid;
}

// Whoever opened the socket for the server, as systemd does, may still hold it.
static void add_holders(const struct machine_view *view, const struct os_socket *socket,
                        struct pids *pids) {
    int opener = 0;
    for (size_t i = 0; i < view->sockets.count; i++) {
        const struct os_socket *held = &view->sockets.items[i];
        bool is_same = held->is_listening && held->network == socket->network &&
                       os_address_equal(&held->local, &socket->local);
        if (!is_same || !held->pid || held->pid == uv_os_getpid())
            continue;

        if (is_our_ancestor(view, held->pid) ||
            string_equal(role_of(view, held->pid).name, "systemd"))
            opener = held->pid;
        else
            pids_add_once(pids, first_of_fork(view, held->pid));
    }

    if (opener && pids->count == 0)
        ARRAY_PUSH(pids, opener);
}

static bool has_port_argument(int pid, int port) {
    char number[16];
    snprintf(number, sizeof number, "%d", port);
    struct strings arguments = os_process_arguments(pid);
    bool has_port = string_equal(value_of(&arguments, "--port"), number) ||
                    (port == OLLAMA_PORT && strings_contain(&arguments, "serve"));
    strings_free(&arguments);
    return has_port;
}

// We cannot see which of another user's processes holds a socket. But a service is often all that
// its user runs, or is the one engine that was given the port.
static void add_engine_of_user(const struct machine_view *view, const struct os_socket *socket,
                               struct pids *pids) {
    struct pids owned = {0};
    for (size_t i = 0; i < view->processes.count; i++)
        if (view->processes.items[i].user == socket->user &&
            os_network_has_process(socket->network, view->processes.items[i].pid))
            ARRAY_PUSH(&owned, view->processes.items[i].pid);

    for (size_t i = 0; i < owned.count; i++) {
        int pid = owned.items[i];
        if (role_of(view, pid).role != LISTENER_ENGINE)
            continue;

        bool is_all = true;
        for (size_t j = 0; j < owned.count && is_all; j++)
            is_all = os_processes_descend(&view->processes, owned.items[j], pid);
        if (is_all || has_port_argument(pid, socket->local.port))
            ARRAY_PUSH(pids, pid);
    }

    if (pids->count > 1)
        pids->count = 0;
    free(owned.items);
}

// A network that the machine's first process is not in belongs to a container.
static void add_container(const struct machine_view *view, int network, struct pids *pids) {
    if (network == OS_OUR_NETWORK || os_network_has_process(network, 1))
        return;
    for (size_t i = 0; i < view->processes.count; i++)
        if (os_network_has_process(network, view->processes.items[i].pid))
            ARRAY_PUSH(pids, view->processes.items[i].pid);
}

// The other children of a process that started us may be anything, so they are not its tree.
static void add_tree(const struct machine_view *view, int root, struct listeners *listeners) {
    bool has_children = !is_our_ancestor(view, root);
    for (size_t i = 0; i < view->processes.count; i++) {
        const struct os_process_info *process = &view->processes.items[i];
        bool is_member = has_children ? os_processes_descend(&view->processes, process->pid, root)
                                      : process->pid == root;
        if (!is_member || pids_have(&listeners->tree, process->pid))
            continue;

        ARRAY_PUSH(&listeners->tree, process->pid);
        listeners->rss_bytes += process->rss_bytes;
    }
}

static void describe(const struct machine_view *view, struct listeners *listeners) {
    for (size_t i = 0; i < listeners->pids.count; i++) {
        struct listener known = role_of(view, listeners->pids.items[i]);
        // A container often has an sshd or an init beside its server.
        bool counts = !listeners->hidden_network || known.role == LISTENER_ENGINE;
        if (counts && listeners->known.role == LISTENER_UNKNOWN)
            listeners->known = known;
        add_tree(view, listeners->pids.items[i], listeners);
    }
}

struct listeners listeners_find(const struct machine_view *view, const struct os_socket *socket) {
    struct listeners listeners = {0};
    add_holders(view, socket, &listeners.pids);
    if (listeners.pids.count == 0)
        add_engine_of_user(view, socket, &listeners.pids);

    if (listeners.pids.count == 0) {
        add_container(view, socket->network, &listeners.pids);
        listeners.hidden_network = socket->network;
    }

    describe(view, &listeners);
    return listeners;
}

struct listeners listeners_find_peer(const struct machine_view *view,
                                     const struct os_socket *caller) {
    struct listeners listeners = {0};
    for (size_t i = 0; i < view->sockets.count; i++) {
        const struct os_socket *socket = &view->sockets.items[i];
        if (socket->inode == caller->accepted_inode && socket->pid)
            pids_add_once(&listeners.pids, first_of_fork(view, socket->pid));
    }
    describe(view, &listeners);
    return listeners;
}

bool listeners_made_connection(const struct machine_view *view, const struct listeners *listeners,
                               const struct os_socket *socket) {
    bool is_theirs = pids_have(&listeners->tree, socket->pid) ||
                     (listeners->hidden_network && socket->network == listeners->hidden_network);
    return is_theirs && !socket->is_listening && (socket->peer.port || socket->accepted_inode) &&
           !view_find_listening(view, socket->network, &socket->local);
}

void listeners_free(struct listeners *listeners) {
    free(listeners->pids.items);
    free(listeners->tree.items);
}
