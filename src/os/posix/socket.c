// A client of a Unix socket that speaks in lines.
#include "os/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <uv.h>

#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"

int os_socket_connect(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if ((size_t)snprintf(address.sun_path, sizeof address.sun_path, "%s", path) >=
        sizeof address.sun_path)
        return UV_ENAMETOOLONG;

    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    // Non-blocking, or a daemon that accepts nothing would hold us for ever.
    if (fd >= 0 && fcntl(fd, F_SETFD, FD_CLOEXEC) == 0 && fcntl(fd, F_SETFL, O_NONBLOCK) == 0 &&
        connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fd;

    int status = uv_translate_sys_error(errno);
    os_close(fd);
    return status;
}

int os_socket_ask(int fd, const char *request, int64_t timeout_ns, struct text *reply) {
    int64_t deadline_ns = os_now_ns() + timeout_ns;
    // A daemon that has already closed may have said why, so a failed send is followed by a read.
    send(fd, request, strlen(request), 0);
    for (text_clear(reply); reply->length < 1 << 20;) {
        char buffer[4096];
        if (os_now_ns() >= deadline_ns ||
            !os_wait_readable(fd, -1, max_ns(0, deadline_ns - os_now_ns())))
            return UV_ETIMEDOUT;

        int count = os_read_at(fd, buffer, sizeof buffer, -1);
        if (count <= 0)
            return count ? count : UV_ECONNRESET;

        const char *end = memchr(buffer, '\n', (size_t)count);
        text_add_bytes(reply, buffer, end ? (size_t)(end - buffer) : (size_t)count);
        if (end)
            return 0;
    }
    return UV_EMSGSIZE;
}
