// The kernel adds a process's totals to its parent's when the parent reaps it. So the tree's total
// is the sum over its living members, plus the members that we reaped. On Linux we inherit every
// orphan, so none escapes, however short its life; on macOS one counts once it has been seen.
#include "os/tree.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#include "base/units.h"
#include "os/clock.h"
#include "os/posix/job_tag.h"
#include "os/posix/process_table.h"
#include "os/shared_pages.h"
#include "os/system.h"

// Members past this reopen their files on each reading, so that we do not run out of descriptors.
enum { MEMBERS_KEPT_OPEN = 64 };

// A sleeping member can change only by losing pages or its parent. If it holds less than this share
// of the tree's memory, it is read only this often.
static const double SMALL_MEMORY_SHARE = 0.05;
static const int64_t SLEEPER_PERIOD_NS = 2 * SECOND;

struct member {
    struct table_entry process;
    struct process_reading last;
    double old_high_water_bytes; // from before we watched it
    int64_t stale_ns;            // when it must be read again, even if it sleeps
    int listings_due;            // by os_tree_list_changed
    bool is_left_out;
};

struct os_tree {
    uv_mutex_t lock;
    enum { NOT_STARTED, RUNNING, ENDED, END_WAS_READ } state;
    struct os_process command;
    bool is_only_watched;
    struct {
        ARRAY_OF(struct member);
    } members; // parents before their children
    struct process_table table;
    struct pids outsiders, listed, spare;
    int newest_pid;
    bool trusts_newest_pid, is_settled;
    int64_t scanned_ns;
    struct os_tree_usage departed, latest;
    double summed_rss_bytes; // at the last reading, with shared pages repeated
    struct sharing sharing;
};

struct os_tree *os_tree_create(void) {
    struct os_tree *tree = alloc_zeroed(1, sizeof *tree);
    uv_mutex_init(&tree->lock);
    tree->departed.rss_high_water_bytes = NAN;
    process_table_open(&tree->table);
    return tree;
}

static int compare_pids(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

// `pids` are in ascending order.
static bool pids_contain(const struct pids *pids, int pid) {
    return pids->count && bsearch(&pid, pids->items, pids->count, sizeof pid, compare_pids);
}

static void list_processes(struct os_tree *tree, struct pids *pids) {
    pids->count = 0;
    process_table_list(&tree->table, pids);
    if (pids->count)
        qsort(pids->items, pids->count, sizeof(int), compare_pids);
}

static struct member *find_member(struct os_tree *tree, int pid) {
    for (size_t i = 0; i < tree->members.count; i++)
        if (tree->members.items[i].process.pid == pid)
            return &tree->members.items[i];
    return NULL;
}

static struct member *add_member(struct os_tree *tree, int pid) {
    struct member member = {0};
    table_entry_open(&member.process, pid,
                     tree->members.count < MEMBERS_KEPT_OPEN &&
                         os_has_spare_descriptors(&(struct error){""}));
    ARRAY_PUSH(&tree->members, member);
    return ARRAY_LAST(&tree->members);
}

static void remove_member(struct os_tree *tree, struct member *member) {
    int pid = member->process.pid;
    table_entry_close(&member->process);
    for (; member < ARRAY_LAST(&tree->members); member++) {
        member[0] = member[1];
        if (member->last.parent == pid)
            member->stale_ns = 0;
    }
    tree->members.count--;
}

// Looks at each new process once. One whose parent is unknown waits for the next scan.
static void scan(struct os_tree *tree) {
    struct pids *outsiders = &tree->spare;
    list_processes(tree, &tree->listed);
    outsiders->count = 0;
    for (size_t i = 0; i < tree->listed.count; i++) {
        int pid = tree->listed.items[i];

        if (pids_contain(&tree->outsiders, pid)) {
            ARRAY_PUSH(outsiders, pid);
        } else if (!find_member(tree, pid)) {
            int parent = process_table_parent(pid);
            bool is_ours = parent == getpid() && !tree->is_only_watched;
            if (is_ours && job_is_of_helper(pid))
                waitpid(pid, NULL, WNOHANG); // a meter's orphan is only ours to collect
            else if (is_ours || find_member(tree, parent))
                add_member(tree, pid);
            else if (parent == 0 || pids_contain(&tree->outsiders, parent))
                ARRAY_PUSH(outsiders, pid);
        }
    }

    struct pids previous = tree->outsiders;
    tree->outsiders = *outsiders;
    tree->spare = previous;
    tree->scanned_ns = os_now_ns();
}

// Listing the processes is slow, so it waits for a new one. It is repeated a second later, since a
// process has its id before it is listed, and every second where the newest id is not to be
// trusted.
static void scan_if_due(struct os_tree *tree) {
    int newest_pid = process_table_newest_pid(&tree->table);
    bool has_changed = newest_pid != tree->newest_pid;
    tree->newest_pid = newest_pid;
    if (has_changed || (!tree->is_settled && os_now_ns() - tree->scanned_ns > SECOND)) {
        scan(tree);
        tree->is_settled = !has_changed && tree->trusts_newest_pid;
    }
}

// A process has its new name a moment before its new arguments, so it is listed twice.
static bool read_member(struct member *member) {
    struct process_reading *last = &member->last;
    char name[sizeof last->name];
    memcpy(name, last->name, sizeof name);
    if (!table_entry_read(&member->process, last))
        return false;

    if (!string_equal(name, last->name) && !member->is_left_out)
        member->listings_due = 2;
    if (last->usage.rss_high_water_bytes <= member->old_high_water_bytes)
        last->usage.rss_high_water_bytes = last->usage.rss_bytes;
    last->usage.count = 1;
    return true;
}

// False once it has been reaped.
static bool refresh_member(const struct os_tree *tree, struct member *member, int64_t now_ns) {
    bool is_small = member->last.usage.rss_bytes < SMALL_MEMORY_SHARE * tree->summed_rss_bytes;
    if (is_small && now_ns < member->stale_ns && table_entry_has_slept(&member->process))
        return true;

    member->stale_ns = now_ns + SLEEPER_PERIOD_NS;
    return read_member(member);
}

static void add_member_usage(struct os_tree *tree, const struct member *member,
                             struct os_tree_usage *sum) {
    const struct process_reading *last = &member->last;
    os_tree_add_totals(sum, &last->usage);
    if (!isnan(last->usage.rss_bytes) && !member->is_left_out) // a zombie has none
        sharing_add(&tree->sharing,
                    (struct sharer){member->process.pid, last->parent, last->is_fork, last->faults},
                    &last->usage, sum);
}

// A child reaped between our reading of its parent and of itself is missed for one reading. Parents
// come first so that the error is a dip, never a double count, and this hides the dip.
static void keep_rising(double *latest, double *now) {
    if (!isnan(*now))
        *now = *latest = fmax(*latest, *now);
}

// Of a member that another process has reaped. No member gets its totals if its parent is an
// outsider, or ignores SIGCHLD, so our last reading is all that is left.
static void keep_what_is_lost(struct os_tree *tree, const struct process_reading *last) {
    const struct member *parent = find_member(tree, last->parent);
    if (parent ? parent->last.ignores_children : pids_contain(&tree->outsiders, last->parent))
        os_tree_add_totals(&tree->departed, &last->usage);
    else if (!tree->table.passes_reads_to_parent)
        tree->departed.read_bytes += last->usage.read_bytes;
}

static void take_reading(struct os_tree *tree, struct os_tree_usage *usage) {
    int64_t now_ns = os_now_ns();
    scan_if_due(tree);
    *usage = (struct os_tree_usage){.rss_high_water_bytes = NAN};
    for (size_t i = 0; i < tree->members.count;) {
        struct member *member = &tree->members.items[i];
        if (refresh_member(tree, member, now_ns)) {
            add_member_usage(tree, member, usage);
            i++;
            continue;
        }
        keep_what_is_lost(tree, &member->last);
        remove_member(tree, member);
    }

    tree->summed_rss_bytes = usage->rss_bytes;
    os_tree_add_totals(usage, &tree->departed);
    sharing_subtract(&tree->sharing, usage);
    keep_rising(&tree->latest.cpu_s, &usage->cpu_s);
    keep_rising(&tree->latest.major_faults, &usage->major_faults);
    keep_rising(&tree->latest.read_bytes, &usage->read_bytes);
    keep_rising(&tree->latest.rchar_bytes, &usage->rchar_bytes);
    keep_rising(&tree->latest.rss_high_water_bytes, &usage->rss_high_water_bytes);
}

void os_tree_prepare(struct os_tree *tree) {
    process_adopt_orphans();
    uv_mutex_lock(&tree->lock);
    list_processes(tree, &tree->outsiders);
    uv_mutex_unlock(&tree->lock);
}

void os_tree_start(struct os_tree *tree, const struct os_process *command) {
    uv_mutex_lock(&tree->lock);
    tree->command = *command;
    // Containers may fake it.
    tree->trusts_newest_pid = process_table_newest_pid(&tree->table) >= command->pid;
    tree->state = RUNNING;
    if (!find_member(tree, command->pid))
        add_member(tree, command->pid);
    uv_mutex_unlock(&tree->lock);
}

// Its descendants may have been taken for outsiders.
static void add_with_descendants(struct os_tree *tree, int pid) {
    add_member(tree, pid);
    tree->outsiders.count = 0;
    ARRAY_PUSH(&tree->outsiders, getpid()); // in case it is our ancestor
    for (size_t known = 0; known != tree->members.count; scan(tree))
        known = tree->members.count;
}

void os_tree_watch(struct os_tree *tree, int pid, const struct pids *preexisting) {
    uv_mutex_lock(&tree->lock);
    size_t known = tree->members.count;
    tree->is_only_watched = true;
    tree->state = RUNNING;
    if (!find_member(tree, pid))
        add_with_descendants(tree, pid);

    for (size_t i = known; i < tree->members.count; i++) {
        struct member *member = &tree->members.items[i];
        if (!pids_have(preexisting, member->process.pid) || !read_member(member))
            continue;
        os_tree_discount(&tree->departed, &member->last.usage);
        member->old_high_water_bytes = member->last.usage.rss_high_water_bytes;
    }
    uv_mutex_unlock(&tree->lock);
}

bool os_process_exists(int pid) {
    return process_table_parent(pid) >= 0;
}

bool os_tree_read(struct os_tree *tree, struct os_tree_usage *usage) {
    uv_mutex_lock(&tree->lock);
    bool has_reading = tree->state == RUNNING || tree->state == ENDED;
    if (tree->state == RUNNING) {
        take_reading(tree, usage);
    } else if (tree->state == ENDED) {
        *usage = tree->latest;
        tree->state = END_WAS_READ;
    }

    uv_mutex_unlock(&tree->lock);
    return has_reading;
}

bool os_tree_contains(struct os_tree *tree, int pid) {
    uv_mutex_lock(&tree->lock);
    bool found = find_member(tree, pid) != NULL;
    uv_mutex_unlock(&tree->lock);
    return found;
}

void os_tree_list(struct os_tree *tree, struct pids *pids) {
    uv_mutex_lock(&tree->lock);
    for (size_t i = 0; i < tree->members.count; i++)
        ARRAY_PUSH(pids, tree->members.items[i].process.pid);
    uv_mutex_unlock(&tree->lock);
}

void os_tree_list_changed(struct os_tree *tree, struct pids *pids) {
    uv_mutex_lock(&tree->lock);
    for (size_t i = 0; i < tree->members.count; i++) {
        struct member *member = &tree->members.items[i];
        if (member->listings_due == 0)
            continue;
        member->listings_due--;
        ARRAY_PUSH(pids, member->process.pid);
    }
    uv_mutex_unlock(&tree->lock);
}

void os_tree_leave_out(struct os_tree *tree, int pid) {
    uv_mutex_lock(&tree->lock);
    struct member *member = find_member(tree, pid);
    if (member) {
        member->is_left_out = true;
        member->listings_due = 0;
    }
    uv_mutex_unlock(&tree->lock);
}

static double seconds_of_timeval(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int process_has_exited(int pid, struct os_exit *exit) {
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0)
        return -1;
    if (!info.si_pid || info.si_code == CLD_STOPPED) // macOS reports that too, unasked
        return 0;

    if (exit) {
        exit->signal = info.si_code == CLD_EXITED ? 0 : info.si_status;
        exit->code = exit->signal ? 128 + exit->signal : info.si_status & 0xff;
    }
    return 1;
}

static void reap_member(struct os_tree *tree, struct member *member) {
    table_entry_read(&member->process, &member->last); // rchar goes with the zombie
    struct rusage used = {0};
    wait4(member->process.pid, NULL, 0, &used);

    struct os_tree_usage final = {.cpu_s = seconds_of_timeval(used.ru_utime) +
                                           seconds_of_timeval(used.ru_stime),
                                  .major_faults = (double)used.ru_majflt,
                                  .read_bytes = member->last.usage.read_bytes,
                                  .rchar_bytes = member->last.usage.rchar_bytes};
    process_table_complete(&tree->table, &used, &final);
    os_tree_add_totals(&tree->departed, &final);
    remove_member(tree, member);
}

bool os_tree_reap(struct os_tree *tree, struct os_exit *exit) {
    uv_mutex_lock(&tree->lock);
    bool ended = false;
    if (tree->state == RUNNING)
        scan(tree);

    for (size_t i = 0; tree->state == RUNNING && i < tree->members.count;) {
        struct member *member = &tree->members.items[i];
        bool is_command = member->process.pid == tree->command.pid;
        if (process_has_exited(member->process.pid, is_command ? exit : NULL) > 0) {
            reap_member(tree, member);
            ended |= is_command;
        } else {
            i++;
        }
    }

    if (ended) {
        struct os_tree_usage final;
        take_reading(tree, &final);
        tree->latest = final;
        tree->state = ENDED;
    }
    uv_mutex_unlock(&tree->lock);
    return ended;
}

void os_tree_free(struct os_tree *tree) {
    if (!tree)
        return;

    for (size_t i = 0; i < tree->members.count; i++)
        table_entry_close(&tree->members.items[i].process);
    process_table_close(&tree->table);
    sharing_free(&tree->sharing);
    free(tree->members.items);
    free(tree->outsiders.items);
    free(tree->listed.items);
    free(tree->spare.items);
    uv_mutex_destroy(&tree->lock);
    free(tree);
}
