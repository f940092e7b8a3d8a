// What any user can learn of the machine's processes. It is too slow for every reading.
#pragma once

#include <stdint.h>

#include "base/text.h"

struct pids {
    ARRAY_OF(int);
};

bool pids_have(const struct pids *pids, int pid);
void pids_add_once(struct pids *pids, int pid);

struct os_process_info {
    int pid, parent;
    int user;         // 0 on Windows
    double started_s; // on the system's own clock; 0 where hidden
    double cpu_s;     // with the children that it has waited for, or NaN
    double rss_bytes; // 0 where hidden
    char name[64];    // of its program; Linux and macOS cut it at 15 bytes
    bool is_zombie;
};

struct os_processes {
    ARRAY_OF(struct os_process_info);
};

// Adds the id of each. This alone is cheap.
void os_process_ids(struct pids *pids);
bool os_process_exists(int pid);
// False also for one that has ended and not been waited for.
bool os_process_is_running(int pid);
// False when there is no such process. Windows does not tell its parent here.
bool os_process_describe(int pid, struct os_process_info *info);
// Adds the living ones. Their names have no .exe.
void os_processes_list(struct os_processes *processes);
// NULL if it is not among them.
const struct os_process_info *os_processes_find(const struct os_processes *processes, int pid);
// Whether `pid` is `ancestor`, or descends from it.
bool os_processes_descend(const struct os_processes *processes, int pid, int ancestor);

// Empty on Windows. The caller frees them.
struct strings os_process_arguments(int pid);
// False on Windows, and for another user's process.
bool os_process_environment(int pid, struct strings *environment);

// The rest is Linux's, since other systems run containers in a virtual machine.

struct os_container {
    char id[65];   // from the name of its cgroup, or empty
    bool is_first; // process 1 of a pid namespace below ours
};

// `sysroot` may hold a proc/PID/cgroup that stands in for the kernel's.
struct os_container os_process_container(int pid, const char *sysroot);
