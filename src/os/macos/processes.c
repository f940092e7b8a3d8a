#include "os/processes.h"

#include <libproc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/proc_info.h>
#include <sys/sysctl.h>

static void add_process(struct os_processes *processes, int pid) {
    struct proc_bsdshortinfo brief;
    struct proc_taskallinfo all = {0}; // only of our own user's
    if (proc_pidinfo(pid, PROC_PIDT_SHORTBSDINFO, 0, &brief, sizeof brief) != sizeof brief)
        return;
    proc_pidinfo(pid, PROC_PIDTASKALLINFO, 0, &all, sizeof all);

    struct os_process_facts facts = {pid, (int)brief.pbsi_ppid, (int)(brief.pbsi_uid & INT32_MAX),
                                     (double)all.pbsd.pbi_start_tvsec,
                                     (double)all.ptinfo.pti_resident_size};
    snprintf(facts.name, sizeof facts.name, "%.15s", brief.pbsi_comm);
    ARRAY_PUSH(processes, facts);
}

void os_processes_list(struct os_processes *processes) {
    struct pids pids = {0};
    os_process_ids(&pids);
    for (size_t i = 0; i < pids.count; i++)
        add_process(processes, pids.items[i]);
    free(pids.items);
}

// The kernel gives the number of arguments, the program's path, padding, the arguments and then
// the environment.
static bool read_strings(int pid, struct strings *arguments, struct strings *environment) {
    size_t size = 1 << 20;
    char *bytes = alloc_zeroed(size + 1, 1);
    int count = 0;
    bool was_read = sysctl((int[]){CTL_KERN, KERN_PROCARGS2, pid}, 3, bytes, &size, NULL, 0) == 0 &&
                    size > sizeof count;
    memcpy(&count, bytes, sizeof count);

    size_t at = sizeof count + strlen(bytes + sizeof count);
    while (at < size && !bytes[at])
        at++;
    for (int i = 0; was_read && at < size && (i < count || bytes[at]); i++) {
        struct strings *list = i < count ? arguments : environment;
        if (list)
            strings_add(list, bytes + at);
        at += strlen(bytes + at) + 1;
    }
    free(bytes);
    return was_read;
}

void os_process_arguments(int pid, struct strings *arguments) {
    read_strings(pid, arguments, NULL);
}

// The environment of a protected program is left out without an error.
bool os_process_environment(int pid, struct strings *environment) {
    return read_strings(pid, NULL, environment) && environment->count > 0;
}

struct os_container os_process_container(int pid, const char *sysroot) {
    (void)pid;
    (void)sysroot;
    return (struct os_container){0};
}
