// Finding and signalling a family. process_posix.c starts it.
#include "os/job.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/posix/job_tag.h"
#include "os/posix/process_table.h"

bool os_family_has_exited(const struct os_family *family, struct os_exit *exit) {
    siginfo_t info = {0};
    waitid(P_PID, (id_t)family->first.pid, &info, WEXITED | WNOHANG | WNOWAIT);
    if (!info.si_pid || info.si_code == CLD_STOPPED) // macOS reports that too, unasked
        return false;

    exit->signal = info.si_code == CLD_EXITED ? 0 : info.si_status;
    exit->code = exit->signal ? 128 + exit->signal : info.si_status & 0xff;
    return true;
}

static bool describe(const struct os_family *family, int pid, struct lineage_entry *entry) {
    if (!lineage_describe(pid, entry))
        return false;
    entry->relative.started_s -= family->started_s;
    return true;
}

// A family's group is the first process's id, which is free for reuse once the group is empty.
static int find_group(const struct os_family *family) {
    struct lineage_entry holder;
    bool is_reused = describe(family, family->first.pid, &holder) && holder.relative.started_s != 0;
    return family->first.leads_group && !is_reused ? family->first.pid : 0;
}

// Adds those that we know, that bear the tag or that are in the group. None of that needs a file
// read, so a command that left nothing costs little. Returns whether an orphan was collected.
static bool find_marked(const struct os_family *family, const struct pids *pids,
                        struct os_relatives *found) {
    int first = family->first.pid, group = find_group(family);
    bool has_collected = false;
    for (size_t i = 0; i < pids->count; i++) {
        int pid = pids->items[i];
        const struct os_relative *known = os_relatives_find(&family->living, pid);
        bool is_marked = (group && getpgid(pid) == group) || lineage_has_tag(pid, family->tag);
        struct lineage_entry entry;
        if (!(is_marked || known || pid == first) || !describe(family, pid, &entry))
            continue;
        if (!is_marked && entry.relative.started_s != (known ? known->started_s : 0))
            continue;

        if (!entry.is_dead)
            ARRAY_PUSH(found, entry.relative);
        else if (pid != first && process_has_exited(first) != 0) // until then, a tree wants it
            has_collected |= waitpid(pid, NULL, WNOHANG) == pid;
    }
    return has_collected;
}

// A descendant loses the tag to sudo, or to another infermeter.
static void add_descendants(const struct os_family *family, const struct pids *pids,
                            struct os_relatives *found) {
    struct {
        ARRAY_OF(struct lineage_entry);
    } others = {0};
    for (size_t i = 0; found->count && i < pids->count; i++) {
        struct lineage_entry entry;
        if (!os_relatives_find(found, pids->items[i]) && describe(family, pids->items[i], &entry) &&
            !entry.is_dead && entry.relative.started_s >= 0)
            ARRAY_PUSH(&others, entry);
    }

    for (size_t parent = 0; parent < found->count; parent++)
        for (size_t i = 0; i < others.count; i++)
            if (others.items[i].parent == found->items[parent].pid)
                ARRAY_PUSH(found, others.items[i].relative);
    free(others.items);
}

void os_family_refresh(struct os_family *family) {
    struct process_table table;
    struct pids pids = {0};
    struct os_relatives found = {0};
    process_table_open(&table);
    // An orphan that has just died may have started a daemon after the list was made.
    do {
        pids.count = 0;
        process_table_list(&table, &pids);
    } while (find_marked(family, &pids, &found) && found.count == 0);
    process_table_close(&table);

    add_descendants(family, &pids, &found);
    if (!os_relatives_find(&found, family->first.pid) && process_has_exited(family->first.pid) == 0)
        ARRAY_PUSH(&found, (struct os_relative){family->first.pid}); // the system hides it

    free(pids.items);
    free(family->living.items);
    family->living = found;
}

void os_family_signal(struct os_family *family, int signal, bool whole_group) {
    int first = family->first.pid, group = getpgid(first);
    if (!whole_group || group != getpgrp()) {
        kill(whole_group && group == first ? -group : first, signal);
        return;
    }

    os_family_refresh(family);
    for (size_t i = 0; i < family->living.count; i++)
        if (getpgid(family->living.items[i].pid) == group)
            kill(family->living.items[i].pid, signal);
}

bool os_family_end(const struct os_family *family, bool by_force) {
    bool may_end = false;
    for (size_t i = 0; i < family->living.count; i++) {
        const struct os_relative *relative = &family->living.items[i];
        may_end |= relative->is_spared || kill(relative->pid, by_force ? SIGKILL : SIGTERM) == 0;
        if (!relative->is_spared && !by_force)
            kill(relative->pid, SIGCONT); // a stopped one could not act on it
    }
    return may_end;
}

void os_family_release(struct os_family *family, bool has_tree) {
    family->is_over = true;
    os_reaper_tell(family);
    if (!has_tree)
        waitpid(family->first.pid, NULL, WNOHANG);
}
