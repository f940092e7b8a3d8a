// The command's job holds all its descendants, and keeps the totals of those that we never saw.
#include "os/tree.h"

#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "os/clock.h"
#include "os/windows/members.h"

struct os_tree {
    uv_mutex_t lock;
    enum { NOT_STARTED, RUNNING, ENDED, END_WAS_READ } state;
    struct {
        ARRAY_OF(struct os_process);
    } commands; // a soak starts its engine again after a failure; none if we only watch
    struct members members;
    int64_t scanned_ns;
    struct os_tree_usage departed, final;
};

struct os_tree *os_tree_create(void) {
    struct os_tree *tree = alloc_zeroed(1, sizeof *tree);
    uv_mutex_init(&tree->lock);
    tree->departed.rss_high_water_bytes = NAN;
    return tree;
}

// No program starts without a page fault, so a job that has none is not being accounted for.
static void add_job_totals(HANDLE job, struct os_tree_usage *usage) {
    JOBOBJECT_BASIC_AND_IO_ACCOUNTING_INFORMATION totals = {0};
    const JOBOBJECT_BASIC_ACCOUNTING_INFORMATION *basic = &totals.BasicInfo;
    bool is_known = QueryInformationJobObject(job, JobObjectBasicAndIoAccountingInformation,
                                              &totals, sizeof totals, NULL) &&
                    basic->TotalPageFaultCount > 0;
    int64_t cpu_ns = (basic->TotalUserTime.QuadPart + basic->TotalKernelTime.QuadPart) * 100;
    usage->cpu_s += is_known ? seconds_of(cpu_ns) : NAN;
    usage->rchar_bytes += is_known ? (double)totals.IoInfo.ReadTransferCount : NAN;
}

static void take_reading(struct os_tree *tree, struct os_tree_usage *usage) {
    for (size_t i = 0; i < tree->commands.count; i++)
        members_add_job(&tree->members, tree->commands.items[i].job);
    if (tree->commands.count == 0 && os_now_ns() - tree->scanned_ns > SECOND) { // it is dear
        members_add_descendants(&tree->members);
        tree->scanned_ns = os_now_ns();
    }
    *usage = (struct os_tree_usage){.major_faults = NAN,
                                    .read_bytes = NAN,
                                    .rss_file_bytes = NAN,
                                    .rss_shared_bytes = NAN,
                                    .rss_high_water_bytes = NAN};
    members_read(&tree->members, usage, &tree->departed);
    usage->rss_high_water_bytes = tree->departed.rss_high_water_bytes =
        fmax(usage->rss_high_water_bytes, tree->departed.rss_high_water_bytes);
    usage->is_foreign = isnan(tree->departed.cpu_s);
    usage->cpu_s = tree->commands.count ? 0 : usage->cpu_s + tree->departed.cpu_s;
    usage->rchar_bytes = tree->commands.count ? 0 : usage->rchar_bytes + tree->departed.rchar_bytes;
    for (size_t i = 0; i < tree->commands.count; i++)
        add_job_totals(tree->commands.items[i].job, usage);
}

void os_tree_prepare(struct os_tree *tree) {
    (void)tree; // a new job is empty
}

void os_tree_start(struct os_tree *tree, const struct os_process *command) {
    uv_mutex_lock(&tree->lock);
    ARRAY_PUSH(&tree->commands, *command);
    members_add(&tree->members, (DWORD)command->pid);
    tree->state = RUNNING;
    uv_mutex_unlock(&tree->lock);
}

void os_tree_watch(struct os_tree *tree, int pid, const struct pids *elders) {
    uv_mutex_lock(&tree->lock);
    size_t known = tree->members.count;
    tree->state = RUNNING;
    members_add(&tree->members, (DWORD)pid);
    members_add_descendants(&tree->members);
    if (tree->members.count == 0) // it is closed to us
        tree->departed.cpu_s = tree->departed.rchar_bytes = NAN;

    for (size_t i = known; i < tree->members.count; i++) {
        struct member *member = &tree->members.items[i];
        if (!pids_have(elders, (int)member->pid))
            continue;
        struct os_tree_usage past = members_usage(member);
        os_tree_discount(&tree->departed, &past);
        member->old_high_water_bytes = past.rss_high_water_bytes;
    }
    uv_mutex_unlock(&tree->lock);
}

bool os_process_exists(int pid) {
    struct members found = {0};
    members_add(&found, (DWORD)pid);
    bool exists = found.count ? !native_has_exited(found.items[0].handle, 0)
                              : GetLastError() == ERROR_ACCESS_DENIED;
    members_free(&found);
    return exists;
}

bool os_tree_read(struct os_tree *tree, struct os_tree_usage *usage) {
    uv_mutex_lock(&tree->lock);
    bool is_running = tree->state == RUNNING, has_just_ended = tree->state == ENDED;
    if (is_running)
        take_reading(tree, usage);
    if (has_just_ended) {
        *usage = tree->final;
        tree->state = END_WAS_READ;
    }
    uv_mutex_unlock(&tree->lock);
    return is_running || has_just_ended;
}

bool os_tree_contains(struct os_tree *tree, int pid) {
    uv_mutex_lock(&tree->lock);
    bool is_member = members_find(&tree->members, (DWORD)pid) != NULL;
    uv_mutex_unlock(&tree->lock);
    return is_member;
}

void os_tree_list(struct os_tree *tree, struct pids *pids) {
    uv_mutex_lock(&tree->lock);
    for (size_t i = 0; i < tree->members.count; i++)
        ARRAY_PUSH(pids, (int)tree->members.items[i].pid);
    uv_mutex_unlock(&tree->lock);
}

// A member's arguments cannot be read, so none is ever known to be a client.
void os_tree_list_changed(struct os_tree *tree, struct pids *pids) {
    (void)tree;
    (void)pids;
}

void os_tree_leave_out(struct os_tree *tree, int pid) {
    (void)tree;
    (void)pid;
}

bool os_tree_reap(struct os_tree *tree, struct os_exit *exit) {
    uv_mutex_lock(&tree->lock);
    bool has_ended = tree->state == RUNNING && tree->commands.count &&
                     native_has_exited(ARRAY_LAST(&tree->commands)->handle, 0);
    if (has_ended) {
        *exit = (struct os_exit){native_exit_code(ARRAY_LAST(&tree->commands)->handle)};
        take_reading(tree, &tree->final);
        tree->state = ENDED;
    }
    uv_mutex_unlock(&tree->lock);
    return has_ended;
}

void os_tree_free(struct os_tree *tree) {
    if (!tree)
        return;
    for (size_t i = 0; i < tree->commands.count; i++) {
        CloseHandle(tree->commands.items[i].handle);
        CloseHandle(tree->commands.items[i].job);
    }
    free(tree->commands.items);
    members_free(&tree->members);
    uv_mutex_destroy(&tree->lock);
    free(tree);
}
