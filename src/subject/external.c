#include "subject/external.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "os/clock.h"
#include "recording/recording.h"

// Scans come quickly at first, and then take at most 2% of a core, or 0.01% for a lasting subject.
enum { BUDGET_FACTOR = 50, LASTING_BUDGET_FACTOR = 10000, MOST_CHANGES = 2 };
static const int64_t FIRST_PAUSE_NS = 20 * MS, MISSING_PAUSE_NS = 200 * MS,
                     FOUND_PAUSE_NS = 30 * SECOND;

static void scan_soon(struct external *external) {
    external->next_scan_ns = 0;
    external->pause_ns = FIRST_PAUSE_NS;
}

static void search_container(struct external *external, int pid, const struct strings *arguments) {
    struct os_processes processes = {0};
    if (pid)
        os_processes_list(&processes);
    const struct os_process_info *client = os_processes_find(&processes, pid);
    free(external->container.last_argument);
    external->container = (struct container_search){
        external->sysroot, string_copy(*ARRAY_LAST(arguments)), client ? client->started_s : 0};
    free(processes.items);
}

void external_search(struct external *external, const struct client *client, int pid,
                     const struct strings *arguments) {
    bool is_same = client->kind == CLIENT_SERVER && client->port == external->port &&
                   string_equal(client->host, external->client.host);
    if ((is_same && external->state == EXTERNAL_FOUND) || external->state == EXTERNAL_REMOTE ||
        external->state == EXTERNAL_AMBIGUOUS)
        return;

    external->client = *client;
    external->state = client->kind == CLIENT_REMOTE ? EXTERNAL_REMOTE : EXTERNAL_MISSING;
    external->through = client->name;
    external->is_settled = client->kind == CLIENT_REMOTE;
    external->search_began_ns = os_now_ns();
    scan_soon(external);

    if (client->kind == CLIENT_CONTAINER && arguments)
        search_container(external, pid, arguments);
    if (client->kind == CLIENT_SERVER) {
        external->port = client->port;
        external->server.addresses.count = 0;
        os_address_resolve(client->host, client->port, &external->server.addresses);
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

static void watch(struct external *external, const struct pids *pids) {
    for (size_t i = 0; i < pids->count; i++) {
        if (external->own && os_tree_contains(external->own, pids->items[i]))
            continue;
        if (!external->tree)
            external->tree = os_tree_create();
        os_tree_watch(external->tree, pids->items[i], &external->preexisting);
    }
}

// The first of `pids` stands for them all.
static void adopt(struct external *external, const struct os_processes *processes,
                  const struct pids *pids, bool is_container) {
    int pid = pids->items[0];
    watch(external, pids);
    external->state = EXTERNAL_FOUND;
    if (pid != external->pid)
        external->pause_ns = FIRST_PAUSE_NS;

    // A command that enters a container had not started at the last scan.
    int64_t idle_until_ns =
        max_ns(external->search_began_ns, external->container.first_pid ? external->scanned_ns : 0);
    if (pid != external->pid && external->tree && pids_have(&external->preexisting, pid))
        external->missed_ns = os_now_ns() - idle_until_ns;

    // A container's first process is its runtime's, until that starts the program.
    const struct os_process_info *process = os_processes_find(processes, pid);
    external->pid = pid;
    external->is_container = is_container;
    snprintf(external->program, sizeof external->program, "%s", process ? process->name : "");
    json_decref(external->environment);
    external->environment = read_gpu_variables(pid);
}

void external_take_pid(struct external *external, int pid) {
    struct os_processes processes = {0};
    os_processes_list(&processes);
    adopt(external, &processes, &(struct pids){&pid, 1, 1}, false);
    external->is_settled = true;
    free(processes.items);
}

static void drop(struct external *external) {
    os_tree_free(external->tree);
    external->tree = NULL;
    external->pid = 0;
}

static void give_up(struct external *external) {
    drop(external);
    external->state = EXTERNAL_AMBIGUOUS;
    external->is_settled = true;
}

// Whether what we watch still runs, and yet is not the server.
static bool is_wrong(const struct external *external, const struct os_processes *processes,
                     const struct server *server) {
    if (!external->tree || !os_processes_find(processes, external->pid) ||
        pids_have(&server->pids, external->pid))
        return false;
    if (server_search_saw_proxy(&external->server, external->pid))
        return true;
    return server->outcome == SERVER_FOUND &&
           !os_tree_contains(external->tree, server->pids.items[0]);
}

// A cloud machine's public address is on none of its interfaces, so our own command may be meant.
static struct server search(struct external *external, const struct machine_view *view) {
    struct server server = server_search_scan(&external->server, view);
    if (server.outcome != SERVER_REMOTE || server.through || !external->own)
        return server;

    struct server_search here = {0};
    ARRAY_PUSH(&here.addresses, os_address_of_ipv4((uint8_t[4]){0}, external->port));
    struct server local = server_search_scan(&here, view);
    server_search_free(&here);
    if (local.outcome == SERVER_FOUND && os_tree_contains(external->own, local.pids.items[0]))
        return local;
    free(local.pids.items);
    return server;
}

static void scan_for_server(struct external *external, const struct machine_view *view) {
    const struct os_processes *processes = &view->processes;
    struct server server = search(external, view);
    if (is_wrong(external, processes, &server)) {
        drop(external);
        external->state = EXTERNAL_MISSING;
        external->changed_ns = os_now_ns();
        external->changes++;
    }

    // A proxy between two requests, or a server between two starts, changes nothing.
    bool is_in_own_tree = external->state == EXTERNAL_FOUND && !external->tree &&
                          server_search_saw_proxy(&external->server, external->pid);

    if (external->changes > MOST_CHANGES && !external->is_lasting) {
        give_up(external);
    } else if (server.outcome == SERVER_FOUND) {
        container_add_members(processes, server.pids.items[0], external->sysroot, &server.pids);
        adopt(external, processes, &server.pids,
              container_has_process(server.pids.items[0], external->sysroot));
        external->is_settled = server.is_engine && !server.through;
    } else if (external->state == EXTERNAL_MISSING || is_in_own_tree) {
        external->state = server.outcome == SERVER_REMOTE ? EXTERNAL_REMOTE : EXTERNAL_MISSING;
        external->why_missing = server.outcome;
        external->through = server.through ? server.through : external->client.name;
        external->is_settled = server.outcome == SERVER_REMOTE && !server.through && !external->own;
    }

    free(server.pids.items);
}

static bool scan_for_container(struct external *external, const struct os_processes *processes) {
    struct pids members = {0};
    container_search_scan(&external->container, processes, &external->preexisting, &members);
    if (external->container.is_ambiguous)
        give_up(external);
    else if (members.count)
        adopt(external, processes, &members, true);
    free(members.items);
    return external->container.first_pid;
}

int64_t external_due_ns(const struct external *external) {
    bool has_target = external->port || external->container.last_argument;
    return has_target && !external->is_settled ? external->next_scan_ns : INT64_MAX;
}

void external_scan(struct external *external, const struct machine_view *view, int64_t cost_ns) {
    if (external_due_ns(external) == INT64_MAX)
        return;
    bool has_container =
        external->container.last_argument && scan_for_container(external, &view->processes);
    if (external->port && !has_container)
        scan_for_server(external, view);

    bool may_appear = external->state == EXTERNAL_MISSING ||
                      (external->state == EXTERNAL_REMOTE && external->own);
    int64_t longest_ns = may_appear ? MISSING_PAUSE_NS : FOUND_PAUSE_NS;
    if (external->is_lasting) // its user asks for a scan when the server answers again
        external->pause_ns = longest_ns = max_ns(FOUND_PAUSE_NS, cost_ns * LASTING_BUDGET_FACTOR);
    external->pause_ns = min_ns(external->pause_ns, max_ns(longest_ns, cost_ns * BUDGET_FACTOR));
    external->scanned_ns = os_now_ns();
    external->next_scan_ns = external->scanned_ns + external->pause_ns;
    external->pause_ns *= 2;
}

void external_note_exit(struct external *external) {
    if (!external->port || !external->pid)
        return;
    external->is_settled = false;
    external->next_scan_ns = min_ns(external->next_scan_ns, os_now_ns() + 5 * MISSING_PAUSE_NS);
}

void external_start_over(struct external *external, const struct client *address) {
    drop(external);
    external->state = EXTERNAL_MISSING;
    external->preexisting.count = 0;
    external->server.proxies.count = 0;
    external_search(external, address, 0, NULL);
}

void external_restart(struct external *external) {
    struct pids members = {0};
    if (external->tree)
        os_tree_list(external->tree, &members);
    os_tree_free(external->tree);
    external->tree = NULL;
    external->preexisting.count = 0;
    os_process_ids(&external->preexisting);
    watch(external, &members);
    free(members.items);

    external->missed_ns = 0;
    external->search_began_ns = os_now_ns();
    scan_soon(external);
}

static char *explain_missing(const struct external *external, const char **fix) {
    *fix = "measure the server with infermeter soak --url, and name its process with --pid";
    if (external->state == EXTERNAL_AMBIGUOUS)
        return string_copy("Several servers or containers could have done the work");

    if (external->client.kind == CLIENT_CONTAINER) {
        *fix = "run infermeter inside the container";
        return string_format("The container that %s works in was not found", external->client.name);
    }

    if (!external->port)
        return string_format(
            "The command, %s, is only a client, and the server that does its work was not found",
            external->client.name);

    if (external->why_missing == SERVER_FORWARDED)
        return string_format("Port %d is forwarded by %s to a server that cannot be seen",
                             external->port, external->through);

    if (external->why_missing == SERVER_HIDDEN) {
        *fix = "give its process id to infermeter soak with --pid, or use sudo with --as-root";
        return string_format("The server on port %d belongs to another user", external->port);
    }
    return string_format("No process was seen to listen on port %d", external->port);
}

void external_describe(const struct external *external, json_t *json) {
    if (external->state == EXTERNAL_REMOTE) {
        subject_describe_remote(json, external->through);
    } else if (external->state != EXTERNAL_FOUND) {
        const char *fix;
        char *reason = explain_missing(external, &fix);

        json_put_text(json, "kind", "unknown");
        json_put_text(json, "reason", reason);
        json_put_text(json, "fix", fix);
        free(reason);
    } else if (external->tree) {
        json_put_text(json, "kind", external->is_container ? "cgroup" : "pid");
        json_put_text(json, "program", external->program);
        json_put(json, "environment",
                 external->environment ? json_deep_copy(external->environment) : json_null());
    }
}

void external_free(struct external *external) {
    os_tree_free(external->tree);
    server_search_free(&external->server);
    json_decref(external->environment);
    free(external->container.last_argument);
    free(external->preexisting.items);
}
