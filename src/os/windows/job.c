// Starting and ending a job, which is a job object here.
// Not uv_spawn: a process must be in its job before it runs, or its first children would escape.
#include "os/process.h"

#include <stdlib.h>
#include <string.h>

#include "base/parse/parse.h"
#include "os/file.h"
#include "os/job.h"
#include "os/windows/native.h"

static int compare_names(const void *a, const void *b) {
    const char *left = *(char *const *)a, *right = *(char *const *)b;
    int order = _strnicmp(left, right, (size_t)min(strcspn(left, "="), strcspn(right, "=")));
    return order ? order : (int)strcspn(left, "=") - (int)strcspn(right, "=");
}

// Windows wants it sorted by name, each entry ended by a NUL and the whole by another.
static wchar_t *make_environment_block(const struct strings *environment) {
    struct strings sorted = {0};
    strings_add_all(&sorted, environment);
    if (sorted.count)
        qsort(sorted.items, sorted.count, sizeof *sorted.items, compare_names);

    size_t room = 2, length = 0;
    for (size_t i = 0; i < sorted.count; i++)
        room += strlen(sorted.items[i]) + 1;
    wchar_t *block = alloc_zeroed(room, sizeof *block);

    for (size_t i = 0; i < sorted.count; i++)
        length += (size_t)MultiByteToWideChar(CP_UTF8, 0, sorted.items[i], -1, block + length,
                                              (int)(room - length));

    strings_free(&sorted);
    return block;
}

// A copy that the child may inherit. A stream that is closed, or -1, becomes the null device.
static HANDLE lend(int fd) {
    HANDLE self = GetCurrentProcess(), copy;
    HANDLE handle = fd < 0 ? NULL : uv_get_osfhandle(fd);
    if ((intptr_t)handle > 0 &&
        DuplicateHandle(self, handle, self, &copy, 0, TRUE, DUPLICATE_SAME_ACCESS))
        return copy;
    SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
    return CreateFileW(L"NUL", GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE,
                       &inherited, OPEN_EXISTING, 0, NULL);
}

// Only its three streams are inherited: a stray end would keep another child's pipe open.
static int create_suspended(const struct os_launch *launch, const char *path, const char *line,
                            DWORD flags, PROCESS_INFORMATION *created) {
    HANDLE streams[] = {lend(os_launch_input_fd(launch)), lend(launch->stdout_fd),
                        lend(launch->stderr_fd)};
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(NULL, 1, 0, &size);

    STARTUPINFOEXW startup = {{.cb = sizeof startup,
                               .dwFlags = STARTF_USESTDHANDLES,
                               .hStdInput = streams[0],
                               .hStdOutput = streams[1],
                               .hStdError = streams[2]},
                              alloc_zeroed(1, size)};
    wchar_t *wide_path = native_wide(path), *wide_line = native_wide(line),
            *environment = make_environment_block(launch->environment);

    flags |= CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT;
    bool ok =
        InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size) &&
        UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                  streams, sizeof streams, NULL, NULL) &&
        CreateProcessW(wide_path, wide_line, NULL, NULL, TRUE, flags, environment, NULL,
                       &startup.StartupInfo, created);
    int status = ok ? 0 : native_status();

    DeleteProcThreadAttributeList(startup.lpAttributeList);
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        CloseHandle(streams[i]);
    free(startup.lpAttributeList);
    free(environment);
    free(wide_line);
    free(wide_path);
    return status;
}

static int run_in_job(const PROCESS_INFORMATION *created, bool leads_group,
                      struct os_process *process) {
    HANDLE job = CreateJobObjectW(NULL, NULL);
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE};
    bool ok =
        job &&
        SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits) &&
        AssignProcessToJobObject(job, created->hProcess) &&
        ResumeThread(created->hThread) != (DWORD)-1;
    int status = ok ? 0 : native_status();

    CloseHandle(created->hThread);
    if (ok) {
        *process =
            (struct os_process){(int)created->dwProcessId, leads_group, created->hProcess, job};
    } else {
        TerminateProcess(created->hProcess, 128 + SIGNAL_KILL);
        CloseHandle(created->hProcess);
        CloseHandle(job);
    }
    return status;
}

static void CALLBACK on_exit_of_child(void *context, BOOLEAN timed_out) {
    (void)context, (void)timed_out;
    native_post_child_event();
}

// What we must end ourselves gets a group of its own: Ctrl-C spares it, and Ctrl-Break can be sent
// to it alone.
int os_job_start(const struct os_launch *launch, struct os_job *job) {
    char *line = command_line_make(launch->path, launch->arguments);
    if (!line)
        return OS_UNSAFE_ARGUMENT;

    struct strings shell = {0};
    os_shell_command("", &shell);
    const char *path = command_line_is_batch_file(launch->path) ? shell.items[0] : launch->path;
    bool is_ours = launch->role == OS_HELPER || launch->role == OS_ENGINE;
    PROCESS_INFORMATION created = {0};
    int status =
        create_suspended(launch, path, line, is_ours ? CREATE_NEW_PROCESS_GROUP : 0, &created);

    strings_free(&shell);
    free(line);
    if (status == 0)
        status = run_in_job(&created, is_ours, &job->first);

    if (status < 0)
        return status;

    job->started_s = native_started_s(created.hProcess);
    if (!RegisterWaitForSingleObject(&job->exit_watch, created.hProcess, on_exit_of_child, NULL,
                                     INFINITE, WT_EXECUTEONLYONCE | WT_EXECUTEINWAITTHREAD))
        abort(); // out of memory
    return 0;
}

bool os_job_has_exited(const struct os_job *job, struct os_exit *exit) {
    if (!native_has_exited(job->first.handle, 0))
        return false;
    *exit = (struct os_exit){native_exit_code(job->first.handle)};
    return true;
}

void os_job_refresh(struct os_job *job) {
    struct pids pids = {0};
    native_list_job(job->first.job, &pids);

    job->living.count = 0;
    for (size_t i = 0; i < pids.count; i++) {
        struct os_process_info info;
        if (os_process_describe(pids.items[i], &info) && !info.is_zombie) {
            info.started_s -= job->started_s;
            ARRAY_PUSH(&job->living, info);
        }
    }
    free(pids.items);
}

// Our only events are the console's, which the child gets from it.
void os_job_signal(struct os_job *job, int signal, bool whole_group) {
    (void)job, (void)signal, (void)whole_group;
}

bool os_job_end(const struct os_job *job, bool by_force) {
    native_end(&job->first, by_force);
    return true;
}

void os_job_release(struct os_job *job, bool has_tree) {
    UnregisterWaitEx(job->exit_watch, INVALID_HANDLE_VALUE);
    if (has_tree)
        return;
    CloseHandle(job->first.handle);
    CloseHandle(job->first.job);
}
