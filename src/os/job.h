// A process that we started and all that descend from it, whatever their parent, group or session
// has become. For the supervisor and the reaper.
#pragma once

#include "os/tree.h"

struct os_relative {
    int pid;
    double started_s; // after the first process; tells it from a later process with the same id
    double cpu_s;     // with the children that it has waited for, or NaN
    bool is_spared;   // the reaper or guardian of another infermeter, which ends by itself
    char name[64];
};

struct os_relatives {
    ARRAY_OF(struct os_relative);
};

struct os_family {
    struct os_process first;
    unsigned long tag; // see lineage.h
    double started_s;  // on the system's own clock
    void *exit_watch;  // Windows'
    struct os_relatives living;
    int64_t asked_ns; // when it was first told to end, or 0
    bool is_over;
};

const struct os_relative *os_relatives_find(const struct os_relatives *relatives, int pid);
// The first call sends TERM to all, and calls after the grace period send KILL. True once none
// lives, or those that do cannot be killed.
bool os_family_try_end(struct os_family *family, int64_t grace_ns);

// Each system supplies the rest.

// OS_EVENT_CHILD follows the first process's exit.
int os_family_start(const struct os_launch *launch, struct os_family *family);
// Of the first process. Leaves it to be collected.
bool os_family_has_exited(const struct os_family *family, struct os_exit *exit);
// Updates `living`.
void os_family_refresh(struct os_family *family);
// Signals the first process, or its group without us and our pipeline if we share that.
void os_family_signal(struct os_family *family, int signal, bool whole_group);
// Sends TERM, or KILL, to `living`. False if none of them is ours to signal.
bool os_family_end(const struct os_family *family, bool by_force);
// Collects the first process, unless a tree has taken that over.
void os_family_release(struct os_family *family, bool has_tree);

// A process that does nothing until we are killed, and then ends all that we had started. Windows
// needs none, since its jobs end with the process that holds them.

// Call before any thread starts. Under sudo it gives up root, unless `keeps_root`.
int os_reaper_start(bool keeps_root);
// Call before a family starts, once it has, and when it is over.
void os_reaper_tell(const struct os_family *family);
void os_reaper_finish(void);
