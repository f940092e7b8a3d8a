// A server or container that is not our descendant: finding it, following it, and saying why it
// cannot be found. For subject.c, which locks it.
#pragma once

#include "base/json.h"
#include "devices/remote_command.h"
#include "os/tree.h"
#include "subject/container_search.h"
#include "subject/server_search.h"

struct external {
    // The caller sets these.
    struct os_tree *own;     // what is in it is measured already; or NULL
    struct pids preexisting; // the processes that ran before the measured time
    const char *sysroot;
    bool is_lasting; // followed for months: restarts are expected, and searching must cost little

    // What is searched for. A soak of `docker run` has both an address and a container.
    struct client client;
    int port;
    struct server_search server;
    struct container_search container;
    int64_t search_began_ns, scanned_ns, next_scan_ns, pause_ns;

    enum external_state {
        EXTERNAL_NOT_NEEDED,
        EXTERNAL_MISSING,
        EXTERNAL_REMOTE,
        EXTERNAL_AMBIGUOUS, // several could be it
        EXTERNAL_FOUND,
    } state;
    enum server_outcome why_missing;
    const char *through;

    struct os_tree *tree; // NULL until there is something to watch
    int pid, changes;
    bool is_container, is_settled;
    int64_t changed_ns; // when the last one turned out to be the wrong one, or 0
    int64_t missed_ns;  // for how long it may have worked before we found it
    char program[64];
    json_t *environment;
};

// For a client that is the whole command, `pid` is 0.
void external_search(struct external *external, const struct client *client, int pid,
                     const struct strings *arguments);
void external_take_pid(struct external *external, int pid);
// When, by os_now_ns, the next scan is due.
int64_t external_due_ns(const struct external *external);
// `cost_ns` is the CPU time that it took to get the view.
void external_scan(struct external *external, const struct machine_view *view, int64_t cost_ns);
// Its processes have all ended, so a new one may take its port.
void external_note_exit(struct external *external);
// Forgets the process, which has ended, and searches for the server at this address.
void external_start_over(struct external *external, const struct client *address);
// Counts from now, as if it had been searched for and found only now.
void external_restart(struct external *external);
// Adds `kind` and its facts, or `reason` and `fix`.
void external_describe(const struct external *external, json_t *json);
void external_free(struct external *external);
