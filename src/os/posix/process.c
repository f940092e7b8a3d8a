// Finding and starting programs.
// Not uv_spawn: that clears supplementary groups, reaps without resource usage, and hands out
// sockets, on which `>/dev/stderr` fails.
#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#include "os/file.h"
#include "os/job.h"
#include "os/posix/job_tag.h"
#include "os/posix/process_table.h"
#include "os/signals.h"

extern char **environ; // NOLINT(readability-redundant-declaration): only glibc declares it

void os_environment(struct strings *environment) {
    for (char **entry = environ; *entry; entry++)
        strings_add(environment, *entry);
}

bool os_is_same_variable(const char *a, const char *b, size_t name_length) {
    return strncmp(a, b, name_length) == 0;
}

void os_shell_command(const char *line, struct strings *arguments) {
    strings_add(arguments, "/bin/sh");
    strings_add(arguments, "-c");
    strings_add(arguments, line);
}

static int check_runnable(const char *path) {
    struct os_file_info info;
    int status = os_file_info(path, &info);
    if (status < 0)
        return status == UV_ENOTDIR ? UV_ENOENT : status;
    if (info.is_folder)
        return UV_EISDIR;
    return access(path, X_OK) == 0 ? 0 : UV_EACCES;
}

int os_find_program(const char *name, const struct strings *environment, char **path) {
    *path = NULL;
    if (strchr(name, '/')) {
        int status = check_runnable(name);
        *path = status == 0 ? string_copy(name) : NULL;
        return status;
    }

    const char *folders = "/usr/local/bin:/usr/bin:/bin";
    for (char **pair = environment ? environment->items : environ; pair && *pair; pair++)
        if (string_starts(*pair, "PATH="))
            folders = *pair + strlen("PATH=");

    int status = UV_ENOENT;
    for (bool more = *name; more && !*path; folders++) {
        int length = (int)strcspn(folders, ":");
        char *candidate =
            string_format("%.*s/%s", length ? length : 1, length ? folders : ".", name);
        int found = check_runnable(candidate);
        if (found == UV_EACCES && os_exists(candidate))
            status = found;

        if (found == 0)
            *path = candidate;
        else
            free(candidate);

        folders += length;
        more = *folders;
    }
    return *path ? 0 : status;
}

static bool has_terminal(void) {
    int fd = os_open_read("/dev/tty");
    os_close(fd);
    return fd >= 0;
}

static bool connect_stream(int fd, int target_fd) {
    return dup2(fd < 0 ? open("/dev/null", O_RDWR | O_CLOEXEC) : fd, target_fd) >= 0;
}

// Other threads may hold locks here, so nothing allocates.
static _Noreturn void become(const struct os_launch *launch, const struct os_job *job,
                             const sigset_t *mask, int report_fd) {
    job_tag_self(job->tag);
    if (job->first.leads_group)
        setpgid(0, 0);
    process_end_with_parent(SIGTERM); // in case the reaper is killed with us

    os_signals_reset();
    if (launch->role == OS_HELPER) // even if we inherited it ignored: it ends one that is root's
        signal(SIGPIPE, SIG_DFL);
    sigprocmask(SIG_SETMASK, mask, NULL);

    if (connect_stream(os_launch_input_fd(launch), 0) && connect_stream(launch->stdout_fd, 1) &&
        connect_stream(launch->stderr_fd, 2)) {
        char *nothing[] = {NULL};
        environ = launch->environment->count ? launch->environment->items : nothing;
        execvp(launch->path, launch->arguments->items); // the p: scripts without #! run too
    }
    int reason = errno;
    _exit(write(report_fd, &reason, sizeof reason) < 0 ? 125 : 126);
}

static int fork_and_exec(const struct os_launch *launch, struct os_job *job) {
    uv_file report[2];
    int status = uv_pipe(report, 0, 0);
    if (status < 0)
        return status;

    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    int pid = fork();
    if (pid == 0)
        become(launch, job, &mask, report[1]);
    int reason = pid < 0 ? errno : 0;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);

    struct os_process_info info = {0};
    os_process_describe(pid, &info); // before a program such as sudo can hide itself
    job->first.pid = pid;
    job->started_s = info.started_s;

    close(report[1]);
    if (pid > 0 && read(report[0], &reason, sizeof reason) > 0)
        waitpid(pid, NULL, 0);
    close(report[0]);
    return reason ? uv_translate_sys_error(reason) : 0;
}

int os_job_start(const struct os_launch *launch, struct os_job *job) {
    unsigned long random;
    int status = uv_random(NULL, NULL, &random, sizeof random, 0, NULL);
    if (status < 0)
        return status;
    job->tag = (TAG_BASE + random % TAG_BASE) & ~(TAG_SPARED | TAG_HELPER);
    job->tag |= launch->role == OS_HELPER ? TAG_HELPER : 0;
    job->first.leads_group = launch->role == OS_HELPER || !has_terminal();
    os_reaper_tell(job);

    struct strings environment = {0};
    strings_add_all(&environment, launch->environment);
    job_tag_environment(job->tag, &environment);
    struct os_launch tagged = *launch;
    tagged.environment = &environment;
    status = fork_and_exec(&tagged, job);
    strings_free(&environment);

    job->is_over = status < 0;
    os_reaper_tell(job);
    return status;
}
