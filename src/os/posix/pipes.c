#include "os/pipes.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>
#include <uv.h>

#include "base/units.h"
#include "os/file.h"

static void close_end(int *fd) {
    os_close(*fd);
    *fd = -1;
}

int os_pipes_open(struct os_pipes *pipes) {
    uv_file input[2] = {-1, -1}, output[2] = {-1, -1};
    int status = uv_pipe(input, 0, UV_NONBLOCK_PIPE);
    status = status < 0 ? status : uv_pipe(output, 0, 0);
    *pipes = (struct os_pipes){input[1], output[0], input[0], output[1]};
    return status;
}

void os_pipes_hand_over(struct os_pipes *pipes) {
    close_end(&pipes->child_stdin);
    close_end(&pipes->child_stdout);
}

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
    close_end(&pipes->to_child);
}

void os_pipes_close(struct os_pipes *pipes) {
    os_pipes_hand_over(pipes);
    close_end(&pipes->to_child);
    close_end(&pipes->from_child);
}
