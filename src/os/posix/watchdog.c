#include "os/watchdog.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#include "os/file.h"
#include "os/posix/job_tag.h"

// It would keep another watchdog's socket open, or a pipe that we were given.
static void close_all_but(int kept_fd) {
    struct strings names = {0};
    os_list_folder("/dev/fd", &names);
    for (size_t i = 0; i < names.count; i++) {
        int fd = (int)strtol(names.items[i], NULL, 10);
        if (fd > 2 && fd != kept_fd)
            close(fd);
    }
    strings_free(&names);
}

int os_watchdog_start(const char *name, void (*serve)(void *context, int fd), void *context,
                      struct os_watchdog *watchdog) {
    int ends[2];
    int status = uv_socketpair(SOCK_STREAM, 0, ends, 0, 0);
    if (status < 0)
        return status;

    sigset_t all, mask;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &mask);

    int pid = fork();
    if (pid == 0) { // and keeps them all blocked
        setsid();
        job_spare_self(name);
        close(ends[0]);
        int nowhere = open("/dev/null", O_RDWR);
        dup2(nowhere, 0);
        dup2(nowhere, 1);
        close_all_but(ends[1]);
        serve(context, ends[1]);
        _exit(0);
    }

    status = pid < 0 ? uv_translate_sys_error(errno) : 0;
    sigprocmask(SIG_SETMASK, &mask, NULL);
    close(ends[1]);
    if (status < 0)
        close(ends[0]);
    else
        *watchdog = (struct os_watchdog){pid, ends[0]};
    return status;
}

void os_watchdog_finish(struct os_watchdog *watchdog) {
    close(watchdog->fd);
    waitpid(watchdog->pid, NULL, 0);
    *watchdog = (struct os_watchdog){0};
}
