// The tag is a variable's name, so that those of several infermeters add up. macOS hides the
// environment of its own programs, which are then found by their parent or their group alone.
#include "os/posix/job_tag.h"

#include <libproc.h>
#include <mach/mach_time.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/proc_info.h>
#include <sys/resource.h>
#include <sys/sysctl.h>

#define TAG_VARIABLE "INFERMETER_CHILD_%lx=1"

enum { MOST_ARGUMENT_BYTES = 1 << 20, ALSO_ZOMBIES = 1, STATUS_ZOMBIE = 5 };

void lineage_tag_environment(unsigned long tag, struct strings *environment) {
    strings_add_owned(environment, string_format(TAG_VARIABLE, tag));
}

void lineage_tag_self(unsigned long tag) {
    (void)tag;
}

bool lineage_has_tag(int pid, unsigned long tag) {
    char *variable = string_format(TAG_VARIABLE, tag), *bytes = alloc_bytes(MOST_ARGUMENT_BYTES);
    size_t size = MOST_ARGUMENT_BYTES;
    bool has_tag = sysctl((int[]){CTL_KERN, KERN_PROCARGS2, pid}, 3, bytes, &size, NULL, 0) == 0 &&
                   memmem(bytes, size, variable, strlen(variable) + 1);
    free(bytes);
    free(variable);
    return has_tag;
}

// A process cannot be renamed here, and no clocks are locked.
bool lineage_is_of_helper(int pid) {
    (void)pid;
    return false; // orphans go to launchd
}

void lineage_spare_self(const char *name) {
    (void)name;
}

static double cpu_seconds(int pid) {
    struct rusage_info_v2 used;
    if (proc_pid_rusage(pid, RUSAGE_INFO_V2, (rusage_info_t *)&used) != 0)
        return NAN;

    mach_timebase_info_data_t tick_ns;
    mach_timebase_info(&tick_ns);
    uint64_t ticks = used.ri_user_time + used.ri_system_time + used.ri_child_user_time +
                     used.ri_child_system_time;
    return (double)ticks * tick_ns.numer / tick_ns.denom / 1e9;
}

// Another user's process is closed to us, and is not ours to signal either.
bool lineage_describe(int pid, struct lineage_entry *entry) {
    struct proc_bsdinfo info;
    if (proc_pidinfo(pid, PROC_PIDTBSDINFO, ALSO_ZOMBIES, &info, sizeof info) != sizeof info)
        return false;

    double started_s = (double)info.pbi_start_tvsec + (double)info.pbi_start_tvusec / 1e6;
    *entry = (struct lineage_entry){
        {pid, started_s, cpu_seconds(pid)}, (int)info.pbi_ppid, info.pbi_status == STATUS_ZOMBIE};
    snprintf(entry->relative.name, sizeof entry->relative.name, "%.32s",
             *info.pbi_name ? info.pbi_name : info.pbi_comm);
    return true;
}
