// Finds the container that a client such as `docker run` or `docker exec` works in, without asking
// its daemon: the container is the one in which a process has just started.
#pragma once

#include "os/processes.h"

struct container_search {
    const char *sysroot;
    char *last_argument; // the client's, which the container's command usually ends with too
    double since_s;      // when the client started, as os_process_info counts; or 0
    struct os_container found;
    int first_pid;     // the process that gave it away, or 0 while there is none
    bool is_certain;   // by its arguments
    bool was_given;    // to the caller, who has measured it since
    bool is_ambiguous; // several started, and more than one could be the client's
};

// `preexisting` ran before the recording did. Adds the container's processes to `members`.
void container_search_scan(struct container_search *search, const struct os_processes *processes,
                           const struct pids *preexisting, struct pids *members);
// Whether it is in a container that we are not in.
bool container_has_process(int pid, const char *sysroot);
// Adds the processes of the container that `pid` is in, unless that is none or is ours too.
void container_add_members(const struct os_processes *processes, int pid, const char *sysroot,
                           struct pids *members);
