#include "os/pipes.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/units.h"
#include "os/file.h"

bool os_pipes_exchange(struct os_pipes *pipes, const struct text *outgoing, size_t *sent,
                       struct text *incoming, int64_t timeout_ns) {
    if (*sent < outgoing->length && pipes->to_child >= 0) {
        ssize_t count = write(pipes->to_child, outgoing->data + *sent, outgoing->length - *sent);
        *sent += count > 0 ? (size_t)count : 0;
        if (count < 0 && errno != EAGAIN && errno != EINTR)
            os_pipes_end_input(pipes);
    }

    struct pollfd fds[] = {{pipes->from_child, POLLIN},
                           {*sent < outgoing->length ? pipes->to_child : -1, POLLOUT}};
    if (poll(fds, 2, (int)((timeout_ns + MS - 1) / MS)) <= 0 || !fds[0].revents)
        return true;

    char buffer[1 << 16];
    ssize_t count = read(pipes->from_child, buffer, sizeof buffer);
    if (count > 0)
        text_add_bytes(incoming, buffer, (size_t)count);
    return count > 0 || (count < 0 && errno == EINTR);
}

void os_pipes_end_input(struct os_pipes *pipes) {
    os_close_and_clear(&pipes->to_child);
}
