// A process tree. Its members are the measured command and all its descendants, living or not.
// Safe to call from any thread.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "os/process.h"
#include "os/processes.h"

// NaN where unknown.
struct os_tree_usage {
    // Since the start, the dead included.
    double cpu_s, major_faults, read_bytes, rchar_bytes;
    // Of the living, with the pages that they share counted once.
    double rss_bytes, rss_anon_bytes, rss_file_bytes, rss_shared_bytes;
    double rss_doubt_bytes; // how much more it may be, where the system hides what they share
    // The most that any one member has held, as the kernel tracks it between our readings.
    double rss_high_water_bytes;
    double count;    // of living members
    bool is_foreign; // a member is another user's, so its reads are hidden
};

void os_tree_add_totals(struct os_tree_usage *sum, const struct os_tree_usage *more);
void os_tree_add_memory(struct os_tree_usage *sum, const struct os_tree_usage *more);
// Subtracts the totals.
void os_tree_discount(struct os_tree_usage *sum, const struct os_tree_usage *past);

struct os_exit {
    int code;   // 128 + N after signal N
    int signal; // or 0
};

struct os_tree;

struct os_tree *os_tree_create(void);
// Call just before the command starts: nothing that exists now is a member.
void os_tree_prepare(struct os_tree *tree);
// May follow the exit of an earlier command; the totals then go on.
void os_tree_start(struct os_tree *tree, const struct os_process *command);
// Instead of those two, and as often as needed: follows a process that is not ours, and its
// descendants. Those among `preexisting` count from now, and the others from their start.
void os_tree_watch(struct os_tree *tree, int pid, const struct pids *preexisting);
// False before the start, and after the one reading that follows the command's exit.
bool os_tree_read(struct os_tree *tree, struct os_tree_usage *usage);
bool os_tree_contains(struct os_tree *tree, int pid);
// These add the members, and those of them that have started a program since the last such call.
void os_tree_list(struct os_tree *tree, struct pids *pids);
void os_tree_list_changed(struct os_tree *tree, struct pids *pids);
// The member's memory no longer counts.
void os_tree_leave_out(struct os_tree *tree, int pid);
// Collects the members that ended in our care. True when the command was one; the totals then
// stand.
bool os_tree_reap(struct os_tree *tree, struct os_exit *exit);
void os_tree_free(struct os_tree *tree);
