#include "subject/container_search.h"

#include <uv.h>

static bool is_foreign(const struct os_container *container, const char *sysroot) {
    return container->id[0] &&
           !string_equal(container->id, os_process_container((int)uv_os_getpid(), sysroot).id);
}

static void add_members(const struct os_processes *processes, const char *id, const char *sysroot,
                        struct pids *members) {
    for (size_t i = 0; i < processes->count; i++)
        if (string_equal(os_process_container(processes->items[i].pid, sysroot).id, id))
            pids_add_once(members, processes->items[i].pid);
}

bool container_has_process(int pid, const char *sysroot) {
    const struct os_container container = os_process_container(pid, sysroot);
    return is_foreign(&container, sysroot) || container.is_first;
}

void container_add_members(const struct os_processes *processes, int pid, const char *sysroot,
                           struct pids *members) {
    const struct os_container container = os_process_container(pid, sysroot);
    if (is_foreign(&container, sysroot))
        add_members(processes, container.id, sysroot, members);
}

static bool ends_with_argument(int pid, const char *argument) {
    struct strings arguments = os_process_arguments(pid);
    bool is_same = arguments.count && string_equal(*ARRAY_LAST(&arguments), argument);
    strings_free(&arguments);
    return is_same;
}

// Whether the container itself is new, and not just one of its processes.
static bool has_just_started(const struct container_search *search,
                             const struct os_processes *processes, const struct pids *preexisting,
                             const char *id) {
    for (size_t i = 0; i < processes->count; i++) {
        const struct os_process_info *process = &processes->items[i];
        if ((process->started_s < search->since_s || pids_have(preexisting, process->pid)) &&
            string_equal(os_process_container(process->pid, search->sysroot).id, id))
            return false;
    }
    return true;
}

static void consider(struct container_search *search, const struct os_processes *processes,
                     const struct pids *preexisting, int pid) {
    const struct os_container container = os_process_container(pid, search->sysroot);
    bool has_cgroup = is_foreign(&container, search->sysroot);
    if (!has_cgroup && !container.is_first)
        return;

    bool is_known =
        pid == search->first_pid || (has_cgroup && string_equal(container.id, search->found.id));
    // Rootless Podman starts the container as our own descendant. Browsers have pid namespaces too.
    bool is_certain = ends_with_argument(pid, search->last_argument) ||
                      os_processes_descend(processes, pid, (int)uv_os_getpid());
    if (!is_certain && (is_known || !has_cgroup ||
                        !has_just_started(search, processes, preexisting, container.id)))
        return;

    search->is_certain = is_certain;
    if (!is_known) {
        search->is_ambiguous = search->first_pid && (!is_certain || search->was_given);
        search->found = has_cgroup ? container : (struct os_container){0};
        search->first_pid = pid;
    }
}

void container_search_scan(struct container_search *search, const struct os_processes *processes,
                           const struct pids *preexisting, struct pids *members) {
    for (size_t i = 0; i < processes->count && !search->is_certain; i++) {
        const struct os_process_info *process = &processes->items[i];
        if (process->started_s >= search->since_s && !pids_have(preexisting, process->pid))
            consider(search, processes, preexisting, process->pid);
    }

    search->was_given = search->first_pid;
    if (search->found.id[0])
        add_members(processes, search->found.id, search->sysroot, members);
    else if (os_processes_find(processes, search->first_pid))
        ARRAY_PUSH(members, search->first_pid);
}
