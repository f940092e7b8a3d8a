#include "subject/external.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "os/clock.h"
#include "recording/subject.h"

// Looks come quickly at first, and then take at most 2% of a core.
enum { BUDGET_FACTOR = 50, MOST_CHANGES = 2 };
static const int64_t FIRST_PAUSE_NS = 25 * MS, MISSING_PAUSE_NS = 200 * MS,
                     FOUND_PAUSE_NS = 30 * SECOND;

static void look_soon(struct outsider *outsider) {
    outsider->next_look_ns = 0;
    outsider->pause_ns = FIRST_PAUSE_NS;
}

static void seek_container(struct outsider *outsider, int pid, const struct strings *arguments) {
    struct os_processes processes = {0};
    if (pid)
        os_processes_list(&processes);
    const struct os_process_facts *client = os_processes_find(&processes, pid);
    free(outsider->container.last_argument);
    outsider->container = (struct container_search){
        outsider->sysroot, string_copy(*ARRAY_LAST(arguments)), client ? client->started : 0};
    free(processes.items);
}

void outsider_seek(struct outsider *outsider, const struct client *client, int pid,
                   const struct strings *arguments) {
    bool is_same = client->kind == CLIENT_SERVER && client->port == outsider->port &&
                   string_equal(client->host, outsider->client.host);
    if ((is_same && outsider->state == OUTSIDER_FOUND) || outsider->state == OUTSIDER_REMOTE ||
        outsider->state == OUTSIDER_CONFUSED)
        return;
    outsider->client = *client;
    outsider->state = client->kind == CLIENT_REMOTE ? OUTSIDER_REMOTE : OUTSIDER_MISSING;
    outsider->through = client->name;
    outsider->is_settled = client->kind == CLIENT_REMOTE;
    outsider->sought_ns = os_now_ns();
    look_soon(outsider);

    if (client->kind == CLIENT_CONTAINER)
        seek_container(outsider, pid, arguments);
    if (client->kind == CLIENT_SERVER) {
        outsider->port = client->port;
        outsider->server.addresses.count = 0;
        os_address_resolve(client->host, client->port, &outsider->server.addresses);
    }
}

static json_t *read_gpu_variables(int pid) {
    static const char *const others[] = {"CUDA_DEVICE_ORDER", "GPU_DEVICE_ORDINAL",
                                         "ONEAPI_DEVICE_SELECTOR", "ZE_AFFINITY_MASK", NULL};
    struct strings pairs = {0};
    json_t *variables = os_process_environment(pid, &pairs) ? json_object() : NULL;
    for (size_t i = 0; variables && i < pairs.count; i++) {
        char *name = pairs.items[i], *equals = strchr(name, '=');
        if (!equals)
            continue;
        *equals = '\0';
        if (string_ends(name, "_VISIBLE_DEVICES") || string_among(name, others))
            json_put_text(variables, name, equals + 1);
    }
    strings_free(&pairs);
    return variables;
}

static void watch(struct outsider *outsider, const struct pids *pids) {
    for (size_t i = 0; i < pids->count; i++) {
        if (outsider->own && os_tree_contains(outsider->own, pids->items[i]))
            continue;
        if (!outsider->tree)
            outsider->tree = os_tree_create();
        os_tree_watch(outsider->tree, pids->items[i], &outsider->elders);
    }
}

// The first of `pids` stands for them all.
static void adopt(struct outsider *outsider, const struct os_processes *processes,
                  const struct pids *pids, bool is_container) {
    int pid = pids->items[0];
    watch(outsider, pids);
    outsider->state = OUTSIDER_FOUND;
    if (pid != outsider->pid)
        outsider->pause_ns = FIRST_PAUSE_NS;

    // A command that enters a container had not started at the last look.
    int64_t idle_until_ns =
        max_ns(outsider->sought_ns, outsider->container.first_pid ? outsider->looked_ns : 0);
    if (pid != outsider->pid && outsider->tree && pids_have(&outsider->elders, pid))
        outsider->missed_ns = os_now_ns() - idle_until_ns;

    // A container's first process is its runtime's, until that starts the program.
    const struct os_process_facts *process = os_processes_find(processes, pid);
    outsider->pid = pid;
    outsider->is_container = is_container;
    snprintf(outsider->program, sizeof outsider->program, "%s", process ? process->name : "");
    json_decref(outsider->environment);
    outsider->environment = read_gpu_variables(pid);
}

void outsider_take_pid(struct outsider *outsider, int pid) {
    struct os_processes processes = {0};
    os_processes_list(&processes);
    adopt(outsider, &processes, &(struct pids){&pid, 1, 1}, false);
    outsider->is_settled = true;
    free(processes.items);
}

static void drop(struct outsider *outsider) {
    os_tree_free(outsider->tree);
    outsider->tree = NULL;
    outsider->pid = 0;
}

static void give_up(struct outsider *outsider) {
    drop(outsider);
    outsider->state = OUTSIDER_CONFUSED;
    outsider->is_settled = true;
}

// Whether what we watch still runs, and yet is not the server.
static bool is_wrong(const struct outsider *outsider, const struct os_processes *processes,
                     const struct server *server) {
    if (!outsider->tree || !os_processes_find(processes, outsider->pid) ||
        pids_have(&server->pids, outsider->pid))
        return false;
    if (server_search_saw_proxy(&outsider->server, outsider->pid))
        return true;
    return server->outcome == SERVER_FOUND &&
           !os_tree_contains(outsider->tree, server->pids.items[0]);
}

// A cloud machine's public address is on none of its interfaces, so our own command may be meant.
static struct server search(struct outsider *outsider, const struct machine_view *view) {
    struct server server = server_search_look(&outsider->server, view);
    if (server.outcome != SERVER_REMOTE || server.through || !outsider->own)
        return server;

    struct server_search here = {0};
    ARRAY_PUSH(&here.addresses, os_address_of_ipv4((uint8_t[4]){0}, outsider->port));
    struct server local = server_search_look(&here, view);
    server_search_free(&here);
    if (local.outcome == SERVER_FOUND && os_tree_contains(outsider->own, local.pids.items[0]))
        return local;
    free(local.pids.items);
    return server;
}

static void look_for_server(struct outsider *outsider, const struct machine_view *view) {
    const struct os_processes *processes = &view->processes;
    struct server server = search(outsider, view);
    if (is_wrong(outsider, processes, &server)) {
        drop(outsider);
        outsider->state = OUTSIDER_MISSING;
        outsider->changed_ns = os_now_ns();
        outsider->changes++;
    }

    // A proxy between two requests, or a server between two starts, changes nothing.
    bool is_in_own_tree = outsider->state == OUTSIDER_FOUND && !outsider->tree &&
                          server_search_saw_proxy(&outsider->server, outsider->pid);
    if (outsider->changes > MOST_CHANGES) {
        give_up(outsider);
    } else if (server.outcome == SERVER_FOUND) {
        container_add_members(processes, server.pids.items[0], outsider->sysroot, &server.pids);
        adopt(outsider, processes, &server.pids,
              container_has_process(server.pids.items[0], outsider->sysroot));
        outsider->is_settled = server.is_engine && !server.through;
    } else if (outsider->state == OUTSIDER_MISSING || is_in_own_tree) {
        outsider->state = server.outcome == SERVER_REMOTE ? OUTSIDER_REMOTE : OUTSIDER_MISSING;
        outsider->why_missing = server.outcome;
        outsider->through = server.through ? server.through : outsider->client.name;
        outsider->is_settled = server.outcome == SERVER_REMOTE && !server.through && !outsider->own;
    }
    free(server.pids.items);
}

static bool look_for_container(struct outsider *outsider, const struct os_processes *processes) {
    struct pids members = {0};
    container_search_look(&outsider->container, processes, &outsider->elders, &members);
    if (outsider->container.is_ambiguous)
        give_up(outsider);
    else if (members.count)
        adopt(outsider, processes, &members, true);
    free(members.items);
    return outsider->container.first_pid;
}

int64_t outsider_due_ns(const struct outsider *outsider) {
    bool is_sought = outsider->port || outsider->container.last_argument;
    return is_sought && !outsider->is_settled ? outsider->next_look_ns : INT64_MAX;
}

void outsider_look(struct outsider *outsider, const struct machine_view *view, int64_t cost_ns) {
    if (outsider_due_ns(outsider) == INT64_MAX)
        return;
    bool has_container =
        outsider->container.last_argument && look_for_container(outsider, &view->processes);
    if (outsider->port && !has_container)
        look_for_server(outsider, view);

    bool may_appear = outsider->state == OUTSIDER_MISSING ||
                      (outsider->state == OUTSIDER_REMOTE && outsider->own);
    int64_t longest_ns = may_appear ? MISSING_PAUSE_NS : FOUND_PAUSE_NS;
    outsider->pause_ns = min_ns(outsider->pause_ns, max_ns(longest_ns, cost_ns * BUDGET_FACTOR));
    outsider->looked_ns = os_now_ns();
    outsider->next_look_ns = outsider->looked_ns + outsider->pause_ns;
    outsider->pause_ns *= 2;
}

void outsider_lose(struct outsider *outsider) {
    if (!outsider->port || !outsider->pid)
        return;
    outsider->is_settled = false;
    outsider->next_look_ns = min_ns(outsider->next_look_ns, os_now_ns() + 5 * MISSING_PAUSE_NS);
}

void outsider_restart(struct outsider *outsider) {
    struct pids members = {0};
    if (outsider->tree)
        os_tree_list(outsider->tree, &members);
    os_tree_free(outsider->tree);
    outsider->tree = NULL;
    outsider->elders.count = 0;
    os_process_ids(&outsider->elders);
    watch(outsider, &members);
    free(members.items);

    outsider->missed_ns = 0;
    outsider->sought_ns = os_now_ns();
    look_soon(outsider);
}

static char *explain_missing(const struct outsider *outsider, const char **fix) {
    *fix = "soak the server with --url, and name its process with --pid";
    if (outsider->state == OUTSIDER_CONFUSED)
        return string_copy("Several servers or containers could have done the work");
    if (outsider->client.kind == CLIENT_CONTAINER) {
        *fix = "run infermeter inside the container";
        return string_format("The container that %s works in was not found", outsider->client.name);
    }
    if (!outsider->port)
        return string_format("The command, %s, is only a client of what does the work",
                             outsider->client.name);
    if (outsider->why_missing == SERVER_FORWARDED)
        return string_format("Port %d is forwarded by %s to a server that cannot be seen",
                             outsider->port, outsider->through);
    if (outsider->why_missing == SERVER_HIDDEN) {
        *fix = "name its process with --pid in a soak, or use sudo with --as-root";
        return string_format("The server on port %d belongs to another user", outsider->port);
    }
    return string_format("No process was seen to listen on port %d", outsider->port);
}

void outsider_describe(const struct outsider *outsider, json_t *json) {
    if (outsider->state == OUTSIDER_REMOTE) {
        subject_describe_remote(json, outsider->through);
    } else if (outsider->state != OUTSIDER_FOUND) {
        const char *fix;
        char *reason = explain_missing(outsider, &fix);
        json_put_text(json, "kind", "unknown");
        json_put_text(json, "reason", reason);
        json_put_text(json, "fix", fix);
        free(reason);
    } else if (outsider->tree) {
        json_put_text(json, "kind", outsider->is_container ? "cgroup" : "pid");
        json_put_text(json, "program", outsider->program);
        json_put(json, "environment",
                 outsider->environment ? json_deep_copy(outsider->environment) : json_null());
    }
}

void outsider_free(struct outsider *outsider) {
    os_tree_free(outsider->tree);
    server_search_free(&outsider->server);
    json_decref(outsider->environment);
    free(outsider->container.last_argument);
    free(outsider->elders.items);
}
