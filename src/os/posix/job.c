// Finding and signalling a job. process.c starts it.
#include "os/job.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/posix/job_tag.h"
#include "os/posix/process_table.h"

bool os_job_has_exited(const struct os_job *job, struct os_exit *exit) {
    return process_has_exited(job->first.pid, exit) > 0;
}

// Its start counts from the job's. A process whose start is hidden is not ours to signal either.
static bool describe(const struct os_job *job, int pid, struct os_process_info *info) {
    if (!os_process_describe(pid, info) || info->started_s == 0)
        return false;
    info->started_s -= job->started_s;
    return true;
}

// A job's group is the first process's id, which is free for reuse once the group is empty.
static int find_group(const struct os_job *job) {
    struct os_process_info holder;
    bool is_reused = describe(job, job->first.pid, &holder) && holder.started_s != 0;
    return job->first.leads_group && !is_reused ? job->first.pid : 0;
}

// Adds those that we know, that bear the tag or that are in the group. None of that needs a file
// read, so a command that left nothing costs little. Returns whether an orphan was collected.
static bool find_marked(const struct os_job *job, const struct pids *pids,
                        struct os_processes *found) {
    int first = job->first.pid, group = find_group(job);
    bool has_collected = false;
    for (size_t i = 0; i < pids->count; i++) {
        int pid = pids->items[i];
        const struct os_process_info *known = os_processes_find(&job->living, pid);
        bool is_marked = (group && getpgid(pid) == group) || job_has_tag(pid, job->tag);

        struct os_process_info info;
        if (!(is_marked || known || pid == first) || !describe(job, pid, &info))
            continue;
        if (!is_marked && info.started_s != (known ? known->started_s : 0)) // its id was reused
            continue;

        if (!info.is_zombie)
            ARRAY_PUSH(found, info);
        else if (pid != first &&
                 process_has_exited(first, NULL) != 0) // until then, a tree wants it
            has_collected |= waitpid(pid, NULL, WNOHANG) == pid;
    }
    return has_collected;
}

// A descendant loses the tag to sudo, or to another infermeter.
static void add_descendants(const struct os_job *job, const struct pids *pids,
                            struct os_processes *found) {
    struct os_processes others = {0};
    for (size_t i = 0; found->count && i < pids->count; i++) {
        struct os_process_info info;
        if (!os_processes_find(found, pids->items[i]) && describe(job, pids->items[i], &info) &&
            !info.is_zombie && info.started_s >= 0)
            ARRAY_PUSH(&others, info);
    }

    for (size_t parent = 0; parent < found->count; parent++)
        for (size_t i = 0; i < others.count; i++)
            if (others.items[i].parent == found->items[parent].pid)
                ARRAY_PUSH(found, others.items[i]);
    free(others.items);
}

void os_job_refresh(struct os_job *job) {
    struct pids pids = {0};
    struct os_processes found = {0};
    // An orphan that has just died may have started a daemon after the list was made.
    do {
        pids.count = 0;
        os_process_ids(&pids);
    } while (find_marked(job, &pids, &found) && found.count == 0);

    add_descendants(job, &pids, &found);
    if (!os_processes_find(&found, job->first.pid) && process_has_exited(job->first.pid, NULL) == 0)
        ARRAY_PUSH(&found, (struct os_process_info){job->first.pid}); // the system hides it

    free(pids.items);
    free(job->living.items);
    job->living = found;
}

void os_job_signal(struct os_job *job, int signal, bool whole_group) {
    int first = job->first.pid, group = getpgid(first);
    if (!whole_group || group != getpgrp()) {
        kill(whole_group && group == first ? -group : first, signal);
        return;
    }

    os_job_refresh(job);
    for (size_t i = 0; i < job->living.count; i++)
        if (getpgid(job->living.items[i].pid) == group)
            kill(job->living.items[i].pid, signal);
}

bool os_job_end(const struct os_job *job, bool by_force) {
    bool may_end = false;
    for (size_t i = 0; i < job->living.count; i++) {
        int pid = job->living.items[i].pid;
        bool is_spared = job_is_spared(pid);
        may_end |= is_spared || kill(pid, by_force ? SIGKILL : SIGTERM) == 0;
        if (!is_spared && !by_force)
            kill(pid, SIGCONT); // a stopped one could not act on it
    }
    return may_end;
}

void os_job_release(struct os_job *job, bool has_tree) {
    job->is_over = true;
    os_reaper_tell(job);
    if (!has_tree)
        waitpid(job->first.pid, NULL, WNOHANG);
}
