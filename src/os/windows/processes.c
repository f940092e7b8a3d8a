#include "os/processes.h"

#include <stdio.h>
#include <stdlib.h>

#include "os/windows/native.h"

#include <psapi.h>
#include <tlhelp32.h>

static void add_process(struct os_processes *processes, const PROCESSENTRY32W *entry) {
    struct os_process_facts facts = {(int)entry->th32ProcessID, (int)entry->th32ParentProcessID};
    char *file = native_utf8(entry->szExeFile);
    snprintf(facts.name, sizeof facts.name, "%.63s", program_name(file).text);
    free(file);

    HANDLE handle = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, entry->th32ProcessID);
    PROCESS_MEMORY_COUNTERS memory;
    FILETIME created, unused;
    if (handle && GetProcessTimes(handle, &created, &unused, &unused, &unused))
        facts.started = (double)created.dwHighDateTime * 0x1p32 + created.dwLowDateTime;
    if (handle && GetProcessMemoryInfo(handle, &memory, sizeof memory))
        facts.rss_bytes = (double)memory.WorkingSetSize;
    if (handle)
        CloseHandle(handle);
    ARRAY_PUSH(processes, facts);
}

void os_processes_list(struct os_processes *processes) {
    HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
    if (snapshot == INVALID_HANDLE_VALUE)
        return;
    PROCESSENTRY32W entry = {.dwSize = sizeof entry};
    for (BOOL more = Process32FirstW(snapshot, &entry); more;
         more = Process32NextW(snapshot, &entry))
        add_process(processes, &entry);
    CloseHandle(snapshot);
}

void os_process_ids(struct pids *pids) {
    enum { MOST = 1 << 16 };
    DWORD *ids = alloc_zeroed(MOST, sizeof *ids), size = 0;
    EnumProcesses(ids, MOST * sizeof *ids, &size);
    for (size_t i = 0; i < size / sizeof *ids; i++)
        ARRAY_PUSH(pids, (int)ids[i]);
    free(ids);
}

// Windows documents no way to read these of another process.
void os_process_arguments(int pid, struct strings *arguments) {
    (void)pid;
    (void)arguments;
}

bool os_process_environment(int pid, struct strings *environment) {
    (void)pid;
    (void)environment;
    return false;
}

struct os_container os_process_container(int pid, const char *sysroot) {
    (void)pid;
    (void)sysroot;
    return (struct os_container){0};
}
