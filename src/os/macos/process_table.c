#include "os/posix/process_table.h"

#include <errno.h>
#include <libproc.h>
#include <mach/mach_time.h>
#include <math.h>
#include <string.h>
#include <sys/proc_info.h>
#include <unistd.h>

#include "os/terminal.h"

void process_table_open(struct process_table *table) {
    *table = (struct process_table){0};
}

void process_table_list(struct process_table *table, struct pids *pids) {
    (void)table;
    int expected = proc_listallpids(NULL, 0);
    pids->items = alloc_reserve(pids->items, (size_t)(expected > 0 ? expected : 0) + 64,
                                &pids->capacity, sizeof(int));
    int count = proc_listallpids(pids->items, (int)(pids->capacity * sizeof(int)));
    pids->count = count > 0 ? (size_t)count : 0;
}

// Nothing tells of a new process, and an orphan must be seen while it still has its parent.
int process_table_newest_pid(struct process_table *table) {
    return (int)(++table->polls % 2);
}

void process_table_close(struct process_table *table) {
    (void)table;
}

int process_table_parent(int pid) {
    enum { ALSO_ZOMBIES = 1 };
    struct proc_bsdshortinfo info;
    return proc_pidinfo(pid, PROC_PIDT_SHORTBSDINFO, ALSO_ZOMBIES, &info, sizeof info) ==
                   sizeof info
               ? (int)info.pbsi_ppid
               : -1;
}

void table_entry_open(struct table_entry *process, int pid, bool keep_files_open) {
    (void)keep_files_open;
    *process = (struct table_entry){.pid = pid};
}

static double seconds_of_ticks(uint64_t ticks) {
    mach_timebase_info_data_t tick_ns;
    mach_timebase_info(&tick_ns);
    return (double)ticks * tick_ns.numer / tick_ns.denom / 1e9;
}

bool table_entry_read(struct table_entry *process, struct process_reading *reading) {
    struct rusage_info_v2 used;
    int parent = process_table_parent(process->pid);
    if (parent < 0)
        return false;

    // Another user's process, as under sudo, is still a member.
    bool is_open = proc_pid_rusage(process->pid, RUSAGE_INFO_V2, (rusage_info_t *)&used) == 0;
    if (!is_open && errno == ESRCH)
        return false;
    if (is_open && process->started_ticks > 0 &&
        process->started_ticks != (double)used.ri_proc_start_abstime)
        return false;

    bool lives = is_open && used.ri_proc_exit_abstime == 0;
    struct os_tree_usage *usage = &reading->usage;
    reading->parent = parent;

    char name[64] = {0};
    proc_name(process->pid, name, sizeof name);
    memcpy(reading->name, name, sizeof reading->name - 1);
    usage->is_foreign = !is_open;
    usage->rchar_bytes = usage->rss_file_bytes = usage->rss_shared_bytes =
        usage->rss_high_water_bytes = NAN;
    usage->rss_bytes = lives ? (double)used.ri_resident_size : NAN;
    usage->rss_anon_bytes = lives ? (double)used.ri_phys_footprint : NAN;

    if (!is_open) {
        if (process->started_ticks == 0) // otherwise our last reading stands
            usage->cpu_s = usage->major_faults = usage->read_bytes = NAN;
        return true;
    }

    process->started_ticks = (double)used.ri_proc_start_abstime;
    usage->cpu_s = seconds_of_ticks(used.ri_user_time + used.ri_system_time +
                                    used.ri_child_user_time + used.ri_child_system_time);
    usage->major_faults = (double)(used.ri_pageins + used.ri_child_pageins);
    usage->read_bytes = (double)used.ri_diskio_bytesread;
    return true;
}

bool table_entry_has_slept(const struct table_entry *process) {
    (void)process;
    return false;
}

void table_entry_close(struct table_entry *process) {
    (void)process;
}

void process_table_complete(const struct process_table *table, const struct rusage *used,
                            struct os_tree_usage *usage) {
    (void)table;
    usage->rss_high_water_bytes = (double)used->ru_maxrss; // in bytes here
}

static bool is_our_ancestor(int pid) {
    int ancestor = getppid();
    while (ancestor > 1 && ancestor != pid)
        ancestor = process_table_parent(ancestor);
    return ancestor == pid;
}

// macOS gives a key the sender that wrote it to the terminal, and the same code as `kill`. That
// writer is outside our session, and unlike another shell it started us or has no terminal itself.
bool process_signal_was_typed(const siginfo_t *signal) {
    int sender = signal->si_pid;
    struct proc_bsdshortinfo info;
    if (sender == 0) // the kernel, for a serial line
        return os_can_prompt();
    return os_can_prompt() && getsid(sender) != getsid(0) &&
           proc_pidinfo(sender, PROC_PIDT_SHORTBSDINFO, 0, &info, sizeof info) == sizeof info &&
           (!(info.pbsi_flags & PROC_FLAG_CONTROLT) || is_our_ancestor(sender));
}

void process_adopt_orphans(void) {
}

void process_end_with_parent(int signal) {
    (void)signal;
}
