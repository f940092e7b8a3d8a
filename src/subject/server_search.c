#include "subject/server_search.h"

#include <stdlib.h>
#include <uv.h>

#include "base/units.h"

enum { MOST_HOPS = 5 };
// A program of unknown name that is smaller than this, and talks to another, is taken for a proxy.
static const double SMALL_BYTES = 256.0 * MIB;

struct scan {
    struct server_search *search;
    const struct machine_view *view;
    struct pids path; // the listeners that led to the one at hand
};

// What a listener's own connections lead to.
struct upstream {
    struct server server;
    bool has_remote, has_unseen, has_several;
};

// NOLINTBEGIN(misc-no-recursion): `hops` bounds it
static struct server resolve(struct scan *scan, int network, struct os_address address, int hops);
static struct server judge(struct scan *scan, struct listeners front, int hops);

static const struct seen_proxy *find_proxy(const struct server_search *search, int pid) {
    for (size_t i = 0; i < search->proxies.count; i++)
        if (search->proxies.items[i].pid == pid)
            return &search->proxies.items[i];
    return NULL;
}

bool server_search_saw_proxy(const struct server_search *search, int pid) {
    return find_proxy(search, pid) != NULL;
}

// A server is small too, while it downloads its model.
static bool is_proxy(const struct scan *scan, const struct listeners *front) {
    const struct seen_proxy *seen = find_proxy(scan->search, front->pids.items[0]);
    return front->known.role != LISTENER_UNKNOWN ||
           (seen && (front->rss_bytes < SMALL_BYTES || front->rss_bytes < 2 * seen->rss_bytes));
}

// A real server also talks to databases and to those who collect its metrics.
static bool is_behind(const struct scan *scan, const struct listeners *front,
                      const struct server *back) {
    if (is_proxy(scan, front))
        return true;
    if (pids_have(&front->tree, back->pids.items[0])) // its own runner
        return false;
    return back->is_engine ||
           back->rss_bytes > front->rss_bytes * (front->rss_bytes < SMALL_BYTES ? 0.5 : 2);
}

// Takes over `back`. Of several, an engine or else a much larger one is the server.
static void add_upstream(const struct scan *scan, const struct listeners *front, struct server back,
                         struct upstream *upstream) {
    struct server *best = &upstream->server;
    upstream->has_remote |= back.outcome == SERVER_REMOTE;
    upstream->has_unseen |= back.outcome == SERVER_HIDDEN || back.outcome == SERVER_FORWARDED;
    if (back.outcome != SERVER_FOUND || !is_behind(scan, front, &back) ||
        pids_have(&best->pids, back.pids.items[0])) {
        free(back.pids.items);
        return;
    }

    bool is_same_kind = best->pids.count && best->is_engine == back.is_engine;
    bool is_better = is_same_kind ? back.rss_bytes > best->rss_bytes : !best->is_engine;
    upstream->has_several |= is_same_kind && back.rss_bytes < 4 * best->rss_bytes &&
                             best->rss_bytes < 4 * back.rss_bytes;
    free(is_better ? best->pids.items : back.pids.items);
    if (is_better)
        *best = back;
}

static bool was_followed(const struct os_sockets *followed, const struct os_socket *socket) {
    for (size_t i = 0; i < followed->count; i++)
        if (followed->items[i].network == socket->network &&
            followed->items[i].accepted_inode == socket->accepted_inode &&
            os_address_equal(&followed->items[i].peer, &socket->peer))
            return true;
    return false;
}

static struct upstream follow(struct scan *scan, const struct listeners *front, int hops) {
    struct upstream upstream = {0};
    struct os_sockets followed = {0};
    for (size_t i = 0; i < scan->view->sockets.count; i++) {
        const struct os_socket *socket = &scan->view->sockets.items[i];
        if (!listeners_made_connection(scan->view, front, socket) ||
            was_followed(&followed, socket))
            continue;
        ARRAY_PUSH(&followed, *socket);
        struct server back = socket->accepted_inode
                                 ? judge(scan, listeners_find_peer(scan->view, socket), hops + 1)
                                 : resolve(scan, socket->network, socket->peer, hops + 1);
        add_upstream(scan, front, back, &upstream);
    }

    free(followed.items);
    return upstream;
}

static struct server server_of(const struct listeners *listeners) {
    struct server server = {SERVER_FOUND, .is_engine = listeners->known.role == LISTENER_ENGINE,
                            .rss_bytes = listeners->rss_bytes};
    for (size_t i = 0; i < listeners->pids.count; i++)
        ARRAY_PUSH(&server.pids, listeners->pids.items[i]);
    return server;
}

// For a listener whose name does not settle it.
static struct server find_upstream(struct scan *scan, const struct listeners *front, int hops) {
    struct upstream upstream = follow(scan, front, hops);
    struct server server = upstream.server;
    bool may_forward = is_proxy(scan, front) || front->rss_bytes < SMALL_BYTES;
    if (server.outcome == SERVER_FOUND && !upstream.has_several)
        return server;

    free(server.pids.items);
    if (may_forward && upstream.has_remote && !upstream.has_several)
        return (struct server){SERVER_REMOTE};

    if (front->known.role == LISTENER_PUBLISHER && !upstream.has_unseen) {
        const struct os_socket *inner = view_find_published(scan->view);
        if (inner)
            return resolve(scan, inner->network, inner->local, hops + 1);
    }

    if (is_proxy(scan, front) || upstream.has_several || (may_forward && upstream.has_unseen))
        return (struct server){SERVER_FORWARDED};
    return server_of(front);
}

static struct server judge_role(struct scan *scan, const struct listeners *front, int hops) {
    struct server server;
    if (front->known.role == LISTENER_ENGINE)
        server = server_of(front);
    else if (front->known.role == LISTENER_TUNNEL)
        server = (struct server){SERVER_REMOTE};
    else if (front->known.role == LISTENER_MACHINE)
        server = (struct server){SERVER_FORWARDED};
    else
        server = find_upstream(scan, front, hops);

    int pid = front->pids.items[0];
    if (pids_have(&server.pids, pid))
        return server;
    if (!find_proxy(scan->search, pid))
        ARRAY_PUSH(&scan->search->proxies, (struct seen_proxy){pid, front->rss_bytes});
    if (!server.through)
        server.through = front->known.name ? front->known.name : "a proxy";
    return server;
}

// Takes over `front`.
static struct server judge(struct scan *scan, struct listeners front, int hops) {
    struct server server = {SERVER_HIDDEN};
    // A program that calls itself, or two that call each other, would lead us in a circle.
    if (front.pids.count && (hops > MOST_HOPS || pids_have(&scan->path, front.pids.items[0]))) {
        server.outcome = SERVER_NOT_LISTENING;
    } else if (front.pids.count) {
        ARRAY_PUSH(&scan->path, front.pids.items[0]);
        server = judge_role(scan, &front, hops);
        scan->path.count--;
    }

    listeners_free(&front);
    return server;
}

// `network` is the one from which the address is called.
static struct server resolve(struct scan *scan, int network, struct os_address address, int hops) {
    if (!view_route(scan->view, &address, &network))
        return (struct server){SERVER_REMOTE};
    const struct os_socket *socket = view_find_listening(scan->view, network, &address);
    if (!socket || hops > MOST_HOPS)
        return (struct server){SERVER_NOT_LISTENING};

    struct os_address published;
    if (view_read_docker_proxy(scan->view, socket, &published)) {
        struct server inner = resolve(scan, network, published, hops + 1);
        return inner.outcome == SERVER_FOUND
                   ? inner
                   : (struct server){SERVER_FORWARDED, .through = "docker-proxy"};
    }

    return judge(scan, listeners_find(scan->view, socket), hops);
}

// NOLINTEND(misc-no-recursion)

// Of a name's several addresses, each of which may have its own server, keeps the one that we use.
static void keep_address_in_use(struct server_search *search, const struct os_sockets *sockets) {
    struct os_addresses *addresses = &search->addresses;
    for (size_t i = 0; i < sockets->count; i++) {
        const struct os_socket *socket = &sockets->items[i];
        for (size_t j = 0; j < addresses->count && socket->pid == uv_os_getpid(); j++)
            if (os_address_equal(&socket->peer, &addresses->items[j])) {
                addresses->items[0] = socket->peer;
                addresses->count = 1;
            }
    }
}

struct server server_search_scan(struct server_search *search, const struct machine_view *view) {
    struct scan scan = {search, view};
    keep_address_in_use(search, &view->sockets);

    struct server server = {SERVER_REMOTE};
    for (size_t i = 0; i < search->addresses.count && !server.through; i++) {
        struct server next = resolve(&scan, OS_OUR_NETWORK, search->addresses.items[i], 0);
        if (next.outcome != SERVER_REMOTE || next.through)
            server = next;
        if (next.outcome == SERVER_FOUND || next.outcome == SERVER_HIDDEN)
            break;
    }

    free(scan.path.items);
    return server;
}

void server_search_free(struct server_search *search) {
    free(search->addresses.items);
    free(search->proxies.items);
    *search = (struct server_search){0};
}
