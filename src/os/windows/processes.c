#include "os/processes.h"

#include <stdio.h>
#include <stdlib.h>

#include "os/windows/native.h"

#include <psapi.h>
#include <tlhelp32.h>

bool os_process_describe(int pid, struct os_process_info *info) {
    HANDLE process = native_open_process((DWORD)pid);
    *info = (struct os_process_info){pid};
    if (!process)
        return false;

    PROCESS_MEMORY_COUNTERS memory = {0};
    GetProcessMemoryInfo(process, &memory, sizeof memory);
    info->rss_bytes = (double)memory.WorkingSetSize;
    info->started_s = native_started_s(process);
    info->cpu_s = native_cpu_s(process);
    info->is_zombie = native_has_exited(process, 0);

    wchar_t wide[1024] = L"";
    QueryFullProcessImageNameW(process, 0, wide, &(DWORD){COUNT_OF(wide)});
    char *path = native_utf8(wide);
    snprintf(info->name, sizeof info->name, "%.63s", path_basename(path));

    free(path);
    CloseHandle(process);
    return true;
}

bool os_process_exists(int pid) {
    struct os_process_info info;
    return os_process_describe(pid, &info) ? !info.is_zombie
                                           : GetLastError() == ERROR_ACCESS_DENIED;
}

// The snapshot has the name even of a process that is closed to us.
static void add_process(struct os_processes *processes, const PROCESSENTRY32W *entry) {
    struct os_process_info info;
    os_process_describe((int)entry->th32ProcessID, &info);
    info.parent = (int)entry->th32ParentProcessID;

    char *file = native_utf8(entry->szExeFile);
    snprintf(info.name, sizeof info.name, "%.63s", program_name(file).text);
    free(file);
    ARRAY_PUSH(processes, info);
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
