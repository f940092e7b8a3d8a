// macOS's poll does not work on every kind of terminal.
#include <errno.h>
#include <sys/select.h>

#include "base/units.h"
#include "os/stream.h"

bool os_wait_readable(int fd, int wake_fd, int64_t timeout_ns) {
    const int fds[] = {fd, wake_fd};
    struct timespec timeout = {timeout_ns / SECOND, timeout_ns % SECOND};
    fd_set readable;
    int count;

    do {
        FD_ZERO(&readable);
        for (int i = 0; i < 2; i++)
            if (fds[i] >= 0 && fds[i] < FD_SETSIZE)
                FD_SET(fds[i], &readable);
        count = pselect((fd > wake_fd ? fd : wake_fd) + 1, &readable, NULL, NULL,
                        timeout_ns < 0 ? NULL : &timeout, NULL);
    } while (count < 0 && errno == EINTR);
    return count > 0 && fd >= 0 && fd < FD_SETSIZE && FD_ISSET(fd, &readable);
}
