#include "os/windows/native.h"

#include <math.h>

#include "base/units.h"

wchar_t *native_wide(const char *utf8) {
    int count = MultiByteToWideChar(CP_UTF8, 0, utf8, -1, NULL, 0);
    wchar_t *wide = alloc_zeroed((size_t)count + 1, sizeof *wide);
    MultiByteToWideChar(CP_UTF8, 0, utf8, -1, wide, count);
    return wide;
}

char *native_utf8(const wchar_t *wide) {
    int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
    char *utf8 = alloc_zeroed((size_t)size + 1, 1);
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, utf8, size, NULL, NULL);
    return utf8;
}

int native_status(void) {
    DWORD reason = GetLastError();
    // libuv calls the first "operation not permitted", and only newer versions know the second.
    if (reason == ERROR_ACCESS_DENIED)
        return UV_EACCES;
    return reason == ERROR_BAD_EXE_FORMAT ? UV_EFTYPE : uv_translate_sys_error((int)reason);
}

int64_t native_ns(FILETIME time) {
    return (int64_t)((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) * 100;
}

DWORD native_timeout_ms(int64_t timeout_ns) {
    return timeout_ns < 0 ? INFINITE : (DWORD)min_ns((timeout_ns + MS - 1) / MS, INT32_MAX);
}

char *native_setting(const wchar_t *key, const wchar_t *name) {
    wchar_t text[256];
    LSTATUS status = RegGetValueW(HKEY_LOCAL_MACHINE, key, name, RRF_RT_REG_SZ, NULL, text,
                                  &(DWORD){sizeof text});
    return status == ERROR_SUCCESS ? string_trim(native_utf8(text)) : NULL;
}

HANDLE native_open_process(DWORD pid) {
    return OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE, FALSE, pid);
}

void native_list_job(HANDLE job, struct pids *pids) {
    struct { // JOBOBJECT_BASIC_PROCESS_ID_LIST, with room. The job itself ends any beyond that.
        DWORD assigned, listed;
        ULONG_PTR pids[4096];
    } list;
    list.listed = 0;
    QueryInformationJobObject(job, JobObjectBasicProcessIdList, &list, sizeof list, NULL);

    for (DWORD i = 0; i < list.listed; i++)
        ARRAY_PUSH(pids, (int)list.pids[i]);
}

double native_started_s(HANDLE process) {
    FILETIME created = {0}, unused;
    GetProcessTimes(process, &created, &unused, &unused, &unused);
    return (double)((uint64_t)created.dwHighDateTime << 32 | created.dwLowDateTime) / 1e7;
}

double native_cpu_s(HANDLE process) {
    FILETIME created, exited, kernel, user;
    return GetProcessTimes(process, &created, &exited, &kernel, &user)
               ? seconds_of(native_ns(kernel) + native_ns(user))
               : NAN;
}

bool native_has_exited(HANDLE process, DWORD timeout_ms) {
    return WaitForSingleObject(process, timeout_ms) == WAIT_OBJECT_0;
}

int native_exit_code(HANDLE process) {
    DWORD code = 1;
    GetExitCodeProcess(process, &code);
    return code == STATUS_CONTROL_C_EXIT ? 128 + SIGNAL_INTERRUPT : (int)code;
}

// Ctrl-Break to a group that is gone would reach everyone on the console.
void native_end(const struct os_process *process, bool by_force) {
    bool was_asked = !by_force && process->leads_group && !native_has_exited(process->handle, 0) &&
                     GenerateConsoleCtrlEvent(CTRL_BREAK_EVENT, (DWORD)process->pid);
    if (!was_asked)
        TerminateJobObject(process->job, 128 + (by_force ? SIGNAL_KILL : SIGNAL_END));
}
