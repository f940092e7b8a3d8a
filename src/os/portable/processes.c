#include "os/processes.h"

bool pids_have(const struct pids *pids, int pid) {
    for (size_t i = 0; i < pids->count; i++)
        if (pids->items[i] == pid)
            return true;
    return false;
}

void pids_add_once(struct pids *pids, int pid) {
    if (!pids_have(pids, pid))
        ARRAY_PUSH(pids, pid);
}

const struct os_process_info *os_processes_find(const struct os_processes *processes, int pid) {
    for (size_t i = 0; i < processes->count; i++)
        if (processes->items[i].pid == pid)
            return &processes->items[i];
    return NULL;
}

bool os_processes_descend(const struct os_processes *processes, int pid, int ancestor) {
    enum { DEEPEST = 64 }; // on Windows, a dead parent's id can go to its own descendant
    const struct os_process_info *process = os_processes_find(processes, pid);
    for (int depth = 0; process && process->pid != ancestor && depth < DEEPEST; depth++) {
        const struct os_process_info *parent = os_processes_find(processes, process->parent);
        process = parent && parent->started_s <= process->started_s ? parent : NULL;
    }
    return process && process->pid == ancestor;
}

bool os_process_is_running(int pid) {
    struct os_process_info process;
    return os_process_describe(pid, &process) && !process.is_zombie;
}
