// The command's job holds all its descendants, and keeps the totals of those that we never saw.
#include "os/tree.h"

#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "os/clock.h"
#include "os/shared_pages.h"
#include "os/windows/native.h"

#include <psapi.h>
#include <tlhelp32.h>

// An open handle keeps the id from being reused, and answers even after the exit.
struct member {
    int pid;
    HANDLE handle;
    double old_high_water_bytes; // from before we watched it
};

struct os_tree {
    uv_mutex_t lock;
    enum { NOT_STARTED, RUNNING, ENDED, END_WAS_READ } state;
    struct {
        ARRAY_OF(struct os_process);
    } commands; // a soak starts its engine again after a failure; none if we only watch
    struct {
        ARRAY_OF(struct member);
    } members; // the living ones
    struct pids listed;
    struct sharing sharing;
    int64_t scanned_ns;
    struct os_tree_usage departed, final;
};

struct os_tree *os_tree_create(void) {
    struct os_tree *tree = alloc_zeroed(1, sizeof *tree);
    uv_mutex_init(&tree->lock);
    tree->departed.rss_high_water_bytes = NAN;
    return tree;
}

static const struct member *find_member(const struct os_tree *tree, int pid) {
    for (size_t i = 0; i < tree->members.count; i++)
        if (tree->members.items[i].pid == pid)
            return &tree->members.items[i];
    return NULL;
}

// Does nothing if it is known, gone or closed to us.
static void add_member(struct os_tree *tree, int pid) {
    HANDLE handle = find_member(tree, pid) ? NULL : native_open_process((DWORD)pid);
    if (handle)
        ARRAY_PUSH(&tree->members, (struct member){pid, handle});
}

// An orphan keeps its parent's id, which may since have gone to a member.
static void add_if_child(struct os_tree *tree, int pid, int parent_pid) {
    const struct member *parent = find_member(tree, parent_pid);
    struct os_process_info info;
    if (parent && pid != uv_os_getpid() && os_process_describe(pid, &info) && !info.is_zombie &&
        info.started_s >= native_started_s(parent->handle))
        add_member(tree, pid);
}

// By their parents' ids, for a tree that has no job of ours.
static void add_descendants(struct os_tree *tree) {
    HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
    if (snapshot == INVALID_HANDLE_VALUE)
        return;

    PROCESSENTRY32W entry = {.dwSize = sizeof entry};
    for (size_t known = 0; known != tree->members.count;) {
        known = tree->members.count;
        for (BOOL more = Process32FirstW(snapshot, &entry); more;
             more = Process32NextW(snapshot, &entry))
            add_if_child(tree, (int)entry.th32ProcessID, (int)entry.th32ParentProcessID);
    }
    CloseHandle(snapshot);
}

static void add_new_members(struct os_tree *tree) {
    tree->listed.count = 0;
    for (size_t i = 0; i < tree->commands.count; i++)
        native_list_job(tree->commands.items[i].job, &tree->listed);
    for (size_t i = 0; i < tree->listed.count; i++)
        add_member(tree, tree->listed.items[i]);

    if (tree->commands.count == 0 && os_now_ns() - tree->scanned_ns > SECOND) { // it is slow
        add_descendants(tree);
        tree->scanned_ns = os_now_ns();
    }
}

static double known_bytes(SIZE_T bytes) {
    return bytes ? (double)bytes : NAN;
}

static struct os_tree_usage read_member(const struct member *member) {
    HANDLE process = member->handle;
    struct { // PROCESS_MEMORY_COUNTERS_EX2, whose last two only a Windows of 2023 or later fills
        PROCESS_MEMORY_COUNTERS basic;
        SIZE_T private_commit_bytes, private_resident_bytes;
        ULONG64 shared_commit_bytes;
    } memory = {0};
    IO_COUNTERS io = {0};
    if (!GetProcessMemoryInfo(process, &memory.basic, sizeof memory))
        GetProcessMemoryInfo(process, &memory.basic, sizeof memory.basic);

    struct os_tree_usage usage = {
        .cpu_s = native_cpu_s(process),
        .rchar_bytes = GetProcessIoCounters(process, &io) ? (double)io.ReadTransferCount : NAN,
        .rss_bytes = known_bytes(memory.basic.WorkingSetSize),
        .rss_anon_bytes = known_bytes(memory.private_resident_bytes),
        .rss_high_water_bytes = known_bytes(memory.basic.PeakWorkingSetSize),
        .count = 1};

    if (usage.rss_high_water_bytes <= member->old_high_water_bytes)
        usage.rss_high_water_bytes = usage.rss_bytes;
    return usage;
}

// Sums up the living, and moves the totals of the dead to `departed`.
static void read_members(struct os_tree *tree, struct os_tree_usage *living) {
    size_t kept = 0;
    for (size_t i = 0; i < tree->members.count; i++) {
        struct member member = tree->members.items[i];
        bool is_alive = !native_has_exited(member.handle, 0);
        struct os_tree_usage usage = read_member(&member);
        os_tree_add_totals(is_alive ? living : &tree->departed, &usage);

        if (is_alive) {
            sharing_add(&tree->sharing, (struct sharer){member.pid}, &usage, living);
            tree->members.items[kept++] = member;
        } else {
            CloseHandle(member.handle);
        }
    }

    tree->members.count = kept;
    sharing_subtract(&tree->sharing, living);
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
    add_new_members(tree);
    *usage = (struct os_tree_usage){.major_faults = NAN,
                                    .read_bytes = NAN,
                                    .rss_file_bytes = NAN,
                                    .rss_shared_bytes = NAN,
                                    .rss_high_water_bytes = NAN};
    read_members(tree, usage);

    usage->rss_high_water_bytes = tree->departed.rss_high_water_bytes =
        fmax(usage->rss_high_water_bytes, tree->departed.rss_high_water_bytes);
    usage->is_foreign = isnan(tree->departed.cpu_s);
    usage->cpu_s += tree->departed.cpu_s;
    usage->rchar_bytes += tree->departed.rchar_bytes;

    if (tree->commands.count) // then the jobs have the totals, of all their processes
        usage->cpu_s = usage->rchar_bytes = 0;
    for (size_t i = 0; i < tree->commands.count; i++)
        add_job_totals(tree->commands.items[i].job, usage);
}

void os_tree_prepare(struct os_tree *tree) {
    (void)tree; // a new job is empty
}

void os_tree_start(struct os_tree *tree, const struct os_process *command) {
    uv_mutex_lock(&tree->lock);
    ARRAY_PUSH(&tree->commands, *command);
    add_member(tree, command->pid);
    tree->state = RUNNING;
    uv_mutex_unlock(&tree->lock);
}

void os_tree_watch(struct os_tree *tree, int pid, const struct pids *preexisting) {
    uv_mutex_lock(&tree->lock);
    size_t known = tree->members.count;
    tree->state = RUNNING;
    add_member(tree, pid);
    add_descendants(tree);
    if (tree->members.count == 0) // it is closed to us
        tree->departed.cpu_s = tree->departed.rchar_bytes = NAN;

    for (size_t i = known; i < tree->members.count; i++) {
        struct member *member = &tree->members.items[i];
        if (!pids_have(preexisting, member->pid))
            continue;
        struct os_tree_usage past = read_member(member);
        os_tree_discount(&tree->departed, &past);
        member->old_high_water_bytes = past.rss_high_water_bytes;
    }
    uv_mutex_unlock(&tree->lock);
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
    bool is_member = find_member(tree, pid) != NULL;
    uv_mutex_unlock(&tree->lock);
    return is_member;
}

void os_tree_list(struct os_tree *tree, struct pids *pids) {
    uv_mutex_lock(&tree->lock);
    for (size_t i = 0; i < tree->members.count; i++)
        ARRAY_PUSH(pids, tree->members.items[i].pid);
    uv_mutex_unlock(&tree->lock);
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
    for (size_t i = 0; i < tree->members.count; i++)
        CloseHandle(tree->members.items[i].handle);

    free(tree->commands.items);
    free(tree->members.items);
    free(tree->listed.items);
    sharing_free(&tree->sharing);
    uv_mutex_destroy(&tree->lock);
    free(tree);
}
