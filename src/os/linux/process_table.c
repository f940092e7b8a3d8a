#include "os/posix/process_table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <uv.h>

#include "base/parse/proc.h"
#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"

enum { FORKED_WITHOUT_EXEC = 0x40 }; // among the flags in stat

// ThreadSanitizer sees closedir() but not opendir(), and takes the reused descriptor for a race.
void process_table_open(struct process_table *table) {
    *table = (struct process_table){fdopendir(os_open_read("/proc")), os_open_read("/proc/loadavg"),
                                    os_exists("/proc/self/io"), .passes_reads_to_parent = true};
}

void process_table_list(struct process_table *table, struct pids *pids) {
    if (!table->folder)
        return;
    rewinddir(table->folder);
    for (const struct dirent *entry; (entry = readdir(table->folder));) {
        int pid = (int)strtol(entry->d_name, NULL, 10);
        if (pid > 0)
            ARRAY_PUSH(pids, pid);
    }
}

int process_table_newest_pid(struct process_table *table) {
    char text[128];
    const char *last =
        os_read_text(table->loadavg_fd, text, sizeof text) ? strrchr(text, ' ') : NULL;
    return last ? (int)strtol(last, NULL, 10) : 0;
}

void process_table_close(struct process_table *table) {
    if (table->folder)
        closedir(table->folder);
    os_close(table->loadavg_fd);
}

static int open_file(int pid, const char *name) {
    return os_open_read(proc_path(pid, name).text);
}

static bool read_file(int kept_fd, int pid, const char *name, char *text, size_t size) {
    if (kept_fd >= 0)
        return os_read_text(kept_fd, text, size);
    return os_read_small_file(proc_path(pid, name).text, text, size);
}

static bool read_stat(int kept_fd, int pid, struct proc_stat *stat) {
    char text[1024];
    return read_file(kept_fd, pid, "stat", text, sizeof text) && proc_parse_stat(text, stat);
}

int process_table_parent(int pid) {
    struct proc_stat stat;
    return read_stat(-1, pid, &stat) ? (int)stat.fields[STAT_PARENT] : -1;
}

void table_entry_open(struct table_entry *process, int pid, bool keep_files_open) {
    *process = (struct table_entry){.pid = pid,
                                    .stat_fd = keep_files_open ? open_file(pid, "stat") : -1,
                                    .status_fd = keep_files_open ? open_file(pid, "status") : -1,
                                    .io_fd = keep_files_open ? open_file(pid, "io") : -1};
    process->has_cpu_clock = clock_getcpuclockid(pid, &process->cpu_clock) == 0;
}

// 0 if unknown.
static int64_t read_cpu_clock(const struct table_entry *process) {
    struct timespec used;
    bool is_known = process->has_cpu_clock && clock_gettime(process->cpu_clock, &used) == 0;
    return is_known ? used.tv_sec * SECOND + used.tv_nsec : 0;
}

bool table_entry_has_slept(const struct table_entry *process) {
    return process->own_cpu_ns > 0 && process->own_cpu_ns == read_cpu_clock(process);
}

// stat counts in 10 ms ticks, too coarse for a short phase; the process's clock does not.
static double cpu_seconds(const struct table_entry *process, const double stat[STAT_FIELDS]) {
    double tick_s = 1 / (double)sysconf(_SC_CLK_TCK);
    double own_s = (stat[STAT_USER] + stat[STAT_SYSTEM]) * tick_s;
    if (process->own_cpu_ns > 0)
        own_s = seconds_of(process->own_cpu_ns);
    return own_s + (stat[STAT_CHILD_USER] + stat[STAT_CHILD_SYSTEM]) * tick_s;
}

// status is the slowest file, and its memory moves only with a fault or a change in stat's count
// of pages. That count is rounded to batches of pages, so it is not trusted for long.
static void read_memory(struct table_entry *process, const double stat[STAT_FIELDS],
                        struct os_tree_usage *usage) {
    double faults = stat[STAT_MINOR_FAULTS] + stat[STAT_MAJOR_FAULTS];
    int64_t now_ns = os_now_ns();
    if (faults == process->faults && stat[STAT_RESIDENT] == process->resident_pages &&
        now_ns < process->memory_stale_ns)
        return;

    process->faults = faults;
    process->resident_pages = stat[STAT_RESIDENT];
    process->memory_stale_ns = now_ns + SECOND;

    char status[8192];
    read_file(process->status_fd, process->pid, "status", status, sizeof status);
    usage->rss_anon_bytes = field_number(status, "RssAnon:") * KIB;
    usage->rss_file_bytes = field_number(status, "RssFile:") * KIB;
    usage->rss_shared_bytes = field_number(status, "RssShmem:") * KIB;
    usage->rss_high_water_bytes = field_number(status, "VmHWM:") * KIB;
    usage->rss_bytes = usage->rss_anon_bytes + usage->rss_file_bytes + usage->rss_shared_bytes;
}

bool table_entry_read(struct table_entry *process, struct process_reading *reading) {
    struct proc_stat line;
    const double *stat = line.fields;
    char io[512];

    // The clock comes first, so that whatever it does during this reading shows in the next.
    int64_t own_cpu_ns = read_cpu_clock(process);
    // stat comes second: if it answers, io was read from a process that still existed.
    read_file(process->io_fd, process->pid, "io", io, sizeof io);
    if (!read_stat(process->stat_fd, process->pid, &line) ||
        (process->started_ticks > 0 && process->started_ticks != stat[STAT_STARTED]))
        return false;

    process->started_ticks = stat[STAT_STARTED];
    process->own_cpu_ns = own_cpu_ns;
    reading->parent = (int)stat[STAT_PARENT];
    reading->ignores_children = (uint64_t)stat[STAT_IGNORED_SIGNALS] >> (SIGCHLD - 1) & 1;
    reading->is_fork = (uint64_t)stat[STAT_FLAGS] & FORKED_WITHOUT_EXEC;
    reading->faults = stat[STAT_MINOR_FAULTS];
    memcpy(reading->name, line.name, sizeof reading->name);

    reading->usage.cpu_s = cpu_seconds(process, stat);
    reading->usage.major_faults = stat[STAT_MAJOR_FAULTS] + stat[STAT_CHILD_MAJOR_FAULTS];
    reading->usage.read_bytes = field_number(io, "read_bytes:");
    reading->usage.rchar_bytes = field_number(io, "rchar:");
    read_memory(process, stat, &reading->usage);
    reading->usage.is_foreign =
        !*io && !isnan(reading->usage.rss_bytes) && process->io_fd != UV_ENOENT;
    return true;
}

void table_entry_close(struct table_entry *process) {
    os_close(process->stat_fd);
    os_close(process->status_fd);
    os_close(process->io_fd);
}

// A zombie's io file may be closed to us.
void process_table_complete(const struct process_table *table, const struct rusage *used,
                            struct os_tree_usage *usage) {
    usage->read_bytes = table->counts_io ? (double)used->ru_inblock * 512 : NAN;
    usage->rss_high_water_bytes = (double)used->ru_maxrss * KIB;
}

bool process_signal_was_typed(const siginfo_t *signal) {
    // A sender outside our container has no pid either.
    return signal->si_pid == 0 && signal->si_code != SI_USER;
}

void process_adopt_orphans(void) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void process_end_with_parent(int signal) {
    prctl(PR_SET_PDEATHSIG, signal);
}
