#include "os/processes.h"

#include <libproc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/proc_info.h>
#include <sys/sysctl.h>

#include "os/posix/process_table.h"

bool os_process_describe(int pid, struct os_process_info *info) {
    enum { ALSO_ZOMBIES = 1, STATUS_ZOMBIE = 5 };
    struct proc_bsdshortinfo brief;
    if (proc_pidinfo(pid, PROC_PIDT_SHORTBSDINFO, ALSO_ZOMBIES, &brief, sizeof brief) !=
        sizeof brief)
        return false;
    *info = (struct os_process_info){pid, (int)brief.pbsi_ppid, (int)(brief.pbsi_uid & INT32_MAX),
                                     .is_zombie = brief.pbsi_status == STATUS_ZOMBIE};
    snprintf(info->name, sizeof info->name, "%.15s", brief.pbsi_comm);

    // The rest is told only of our own user's processes.
    struct proc_bsdinfo full;
    if (proc_pidinfo(pid, PROC_PIDTBSDINFO, ALSO_ZOMBIES, &full, sizeof full) == sizeof full)
        info->started_s = (double)full.pbi_start_tvsec + (double)full.pbi_start_tvusec / 1e6;

    struct process_reading reading = {.usage.cpu_s = NAN};
    table_entry_read(&(struct table_entry){.pid = pid}, &reading);
    info->cpu_s = reading.usage.cpu_s;
    info->rss_bytes = fmax(0, reading.usage.rss_bytes);
    return true;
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

struct strings os_process_arguments(int pid) {
    struct strings arguments = {0};
    read_strings(pid, &arguments, NULL);
    return arguments;
}

// The environment of a protected program is left out without an error.
bool os_process_environment(int pid, struct strings *environment) {
    return read_strings(pid, NULL, environment) && environment->count > 0;
}
