// Waiting for a descriptor, with poll.
#include <errno.h>
#include <poll.h>

#include "base/units.h"
#include "os/stream.h"

bool os_wait_readable(int fd, int wake_fd, int64_t timeout_ns) {
    struct pollfd fds[] = {{.fd = fd, .events = POLLIN}, {.fd = wake_fd, .events = POLLIN}};
    int timeout_ms = timeout_ns < 0 ? -1 : (int)min_ns((timeout_ns + MS - 1) / MS, INT32_MAX);
    while (poll(fds, 2, timeout_ms) < 0 && errno == EINTR) {
    }
    return fds[0].revents != 0;
}
