// Processes as /proc or libproc shows them. For the POSIX files of os/ alone.
#pragma once

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>

#include "os/tree.h"

struct process_table {
    DIR *folder; // these three are Linux's
    int loadavg_fd;
    bool counts_io;              // false on kernels built without I/O accounting
    unsigned polls;              // macOS's
    bool passes_reads_to_parent; // when it reaps, as every system does with CPU time
};

void process_table_open(struct process_table *table);
// Adds them, in any order.
void process_table_list(struct process_table *table, struct pids *pids);
// Changes whenever a process is created, and perhaps more often.
int process_table_newest_pid(struct process_table *table);
void process_table_close(struct process_table *table);
// -1 when the process is gone.
int process_table_parent(int pid);

struct table_entry {
    int pid, stat_fd, status_fd, io_fd;
    clockid_t cpu_clock;
    bool has_cpu_clock;
    double started_ticks;          // tells it from a later process with the same id
    double faults, resident_pages; // when Linux last read its memory
    int64_t memory_stale_ns;
    int64_t own_cpu_ns; // when Linux last read it
};

struct process_reading {
    struct os_tree_usage usage; // with the children that it has reaped
    int parent;
    bool ignores_children;
    bool is_fork; // it has not started a program of its own
    double faults;
    char name[16];
};

void table_entry_open(struct table_entry *process, int pid, bool keep_files_open);
// Updates the previous reading. False, leaving it as it was, once the process has been reaped.
bool table_entry_read(struct table_entry *process, struct process_reading *reading);
// Whether it surely has not run since its last reading. This costs far less than a reading.
bool table_entry_has_slept(const struct table_entry *process);
void table_entry_close(struct table_entry *process);
// Fills in what only wait4 tells of a child that we have reaped.
void process_table_complete(const struct process_table *table, const struct rusage *used,
                            struct os_tree_usage *usage);

// Whether a terminal raised it for a key. Safe in a signal handler.
bool process_signal_was_typed(const siginfo_t *signal);
// Whether a child of ours can be reaped, which this leaves undone. -1 if it is not our child.
// `exit` may be NULL.
int process_has_exited(int pid, struct os_exit *exit);

// Linux only: /proc/PID/NAME, by value.
struct proc_path {
    char text[64];
};

static inline struct proc_path proc_path(int pid, const char *name) {
    struct proc_path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/%s", pid, name);
    return path;
}

// These two do nothing on macOS. The second is for a child between fork and exec: it gets `signal`
// when the thread that started it ends.
void process_adopt_orphans(void);
void process_end_with_parent(int signal);
