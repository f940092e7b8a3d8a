#include <stdlib.h>
#include <uv.h>

#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/stream.h"
#include "os/supervisor.h"

// Until the helper has exited, even if something that it started keeps the pipe open.
static int read_until_exit(int fd, struct child *helper, int64_t deadline_ns, struct text *output) {
    char buffer[4096];
    for (bool has_exited = false; os_now_ns() < deadline_ns;) {
        if (!os_wait_readable(fd, -1, has_exited ? 0 : 20 * MS)) {
            if (has_exited)
                return 0;
            has_exited = supervisor_await(helper, 0, NULL);
            continue;
        }

        int count = os_read_at(fd, buffer, sizeof buffer, -1);
        if (count <= 0)
            return supervisor_await(helper, deadline_ns - os_now_ns(), NULL) ? 0 : UV_ETIMEDOUT;
        text_add_bytes(output, buffer, (size_t)count);
        if (output->length > (size_t)OS_CAPTURE_MIB << 20)
            return UV_EFBIG;
    }
    return UV_ETIMEDOUT;
}

int os_capture(const struct strings *arguments, const struct strings *environment,
               int64_t timeout_ns, struct text *output) {
    char *path;
    int ends[2] = {-1, -1};
    struct child *helper = NULL;
    text_add(output, "");
    int status = os_find_program(arguments->items[0], environment, &path);
    if (status == 0)
        status = os_pipe(ends);
    if (status == 0)
        status = supervisor_start(
            &(struct os_launch){OS_HELPER, path, arguments, environment, ends[1], ends[1]}, NULL,
            &helper);
    os_close(ends[1]);

    if (status == 0)
        status = read_until_exit(ends[0], helper, os_now_ns() + timeout_ns, output);
    int exit_code = supervisor_end(helper, 0);
    os_close(ends[0]);
    free(path);
    return status == 0 ? exit_code : status;
}
