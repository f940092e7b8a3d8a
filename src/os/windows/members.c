#include "os/windows/members.h"

#include <math.h>
#include <stdlib.h>

#include <psapi.h>
#include <tlhelp32.h>

enum { MOST_MEMBERS = 4096 };

const struct member *members_find(const struct members *members, DWORD pid) {
    for (size_t i = 0; i < members->count; i++)
        if (members->items[i].pid == pid)
            return &members->items[i];
    return NULL;
}

static HANDLE open_process(DWORD pid) {
    return OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE, FALSE, pid);
}

void members_add(struct members *members, DWORD pid) {
    HANDLE handle = members_find(members, pid) ? NULL : open_process(pid);
    if (handle)
        ARRAY_PUSH(members, (struct member){pid, handle});
}

void members_add_job(struct members *members, HANDLE job) {
    struct { // JOBOBJECT_BASIC_PROCESS_ID_LIST, with room
        DWORD assigned, listed;
        ULONG_PTR pids[MOST_MEMBERS];
    } list;
    if (QueryInformationJobObject(job, JobObjectBasicProcessIdList, &list, sizeof list, NULL))
        for (DWORD i = 0; i < list.listed; i++)
            members_add(members, (DWORD)list.pids[i]);
}

static bool is_younger(HANDLE process, HANDLE other) {
    FILETIME created, other_created, unused;
    return GetProcessTimes(process, &created, &unused, &unused, &unused) &&
           GetProcessTimes(other, &other_created, &unused, &unused, &unused) &&
           CompareFileTime(&created, &other_created) >= 0;
}

// An orphan keeps its parent's id, which may since have gone to a member.
static void add_if_child(struct members *members, const PROCESSENTRY32W *entry) {
    const struct member *parent = members_find(members, entry->th32ParentProcessID);
    DWORD pid = entry->th32ProcessID;
    HANDLE handle = parent && pid != GetCurrentProcessId() ? open_process(pid) : NULL;
    if (handle && is_younger(handle, parent->handle) && !native_has_exited(handle, 0))
        members_add(members, pid);
    if (handle)
        CloseHandle(handle);
}

void members_add_descendants(struct members *members) {
    HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
    if (snapshot == INVALID_HANDLE_VALUE)
        return;
    PROCESSENTRY32W entry = {.dwSize = sizeof entry};
    for (size_t known = 0; known != members->count;) {
        known = members->count;
        for (BOOL more = Process32FirstW(snapshot, &entry); more;
             more = Process32NextW(snapshot, &entry))
            add_if_child(members, &entry);
    }
    CloseHandle(snapshot);
}

static double known_bytes(SIZE_T bytes) {
    return bytes ? (double)bytes : NAN;
}

struct os_tree_usage members_usage(const struct member *member) {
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
        .members = 1};
    if (usage.rss_high_water_bytes <= member->old_high_water_bytes)
        usage.rss_high_water_bytes = usage.rss_bytes;
    return usage;
}

void members_read(struct members *members, struct os_tree_usage *living,
                  struct os_tree_usage *departed) {
    size_t kept = 0;
    for (size_t i = 0; i < members->count; i++) {
        struct member member = members->items[i];
        bool is_alive = !native_has_exited(member.handle, 0);
        struct os_tree_usage usage = members_usage(&member);
        os_tree_add_totals(is_alive ? living : departed, &usage);
        if (is_alive) {
            sharing_add(&members->sharing, (struct sharer){(int)member.pid}, &usage, living);
            members->items[kept++] = member;
        } else {
            CloseHandle(member.handle);
        }
    }
    sharing_subtract(&members->sharing, living);
    members->count = kept;
}

void members_free(struct members *members) {
    for (size_t i = 0; i < members->count; i++)
        CloseHandle(members->items[i].handle);
    sharing_free(&members->sharing);
    free(members->items);
}
