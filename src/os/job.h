// A job is a process that we started and all that descend from it, whatever their parent, group or
// session has become. For the supervisor and the reaper.
#pragma once

#include "os/tree.h"

struct os_job {
    struct os_process first;
    unsigned long tag;          // see posix/job_tag.h
    double started_s;           // on the system's own clock
    void *exit_watch;           // Windows'
    struct os_processes living; // their starts count from the first process's
    int64_t asked_ns;           // when it was first told to end, or 0
    bool is_over;
};

// The first call sends TERM to all, and calls after the grace period send KILL. True once none
// lives, or those that do cannot be killed.
bool os_job_try_end(struct os_job *job, int64_t grace_ns);

// Each system supplies the rest.

// OS_EVENT_CHILD follows the first process's exit.
int os_job_start(const struct os_launch *launch, struct os_job *job);
// Of the first process. Leaves it to be collected.
bool os_job_has_exited(const struct os_job *job, struct os_exit *exit);
// Updates `living`.
void os_job_refresh(struct os_job *job);
// Signals the first process, or its group without us and our pipeline if we share that.
void os_job_signal(struct os_job *job, int signal, bool whole_group);
// Sends TERM, or KILL, to `living`. False if none of them is ours to signal.
bool os_job_end(const struct os_job *job, bool by_force);
// Collects the first process, unless a tree has taken that over.
void os_job_release(struct os_job *job, bool has_tree);

// The reaper is a process that does nothing until we are killed, and then ends all our jobs.
// Windows needs none, since its jobs end with the process that holds them.

// Call before any thread starts. Under sudo it gives up root, unless `keeps_root`.
int os_reaper_start(bool keeps_root);
// Call before a job starts, once it has, and when it is over.
void os_reaper_tell(const struct os_job *job);
void os_reaper_finish(void);
