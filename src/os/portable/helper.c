#include "os/helper.h"

#include <stdlib.h>
#include <uv.h>

#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/stream.h"

int os_helper_start(struct os_helper *helper, const struct strings *arguments,
                    const struct strings *environment, bool joins_outputs) {
    struct strings ours = {0};
    if (!environment) {
        os_environment(&ours);
        environment = &ours;
    }

    char *path;
    int output[2] = {-1, -1}, errors[2] = {-1, -1};
    int status = os_find_program(arguments->items[0], environment, &path);
    if (status == 0)
        status = os_pipe(output);
    if (status == 0 && !joins_outputs)
        status = os_pipe(errors);

    *helper = (struct os_helper){NULL, output[0], errors[0]};
    const struct os_launch launch = {OS_HELPER,   path,      arguments,
                                     environment, output[1], joins_outputs ? output[1] : errors[1]};
    if (status == 0)
        status = supervisor_start(&launch, NULL, &helper->child);

    os_close(output[1]);
    os_close(errors[1]);
    strings_free(&ours);
    free(path);
    return status;
}

void os_helper_wait(const struct os_helper *helper) {
    uv_sleep(1); // so that a helper that writes without pause does not cost us a core
    os_wait_readable(helper->output_fd, helper->errors_fd, 100 * MS);
}

size_t os_helper_take(int *fd, char *text, size_t size) {
    *text = '\0';
    if (*fd < 0 || !os_wait_readable(*fd, -1, 0))
        return 0;

    int count = os_read_at(*fd, text, size - 1, -1);
    if (count <= 0) {
        os_close_and_clear(fd);
        return 0;
    }
    text[count] = '\0';
    return (size_t)count;
}

int os_helper_end(struct os_helper *helper, int64_t grace_ns) {
    int exit_code = supervisor_end(helper->child, grace_ns);
    os_close(helper->output_fd);
    os_close(helper->errors_fd);
    return exit_code;
}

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
    struct os_helper helper;
    text_add(output, "");
    int status = os_helper_start(&helper, arguments, environment, true);
    if (status == 0)
        status = read_until_exit(helper.output_fd, helper.child, os_now_ns() + timeout_ns, output);

    int exit_code = os_helper_end(&helper, 0);
    return status == 0 ? exit_code : status;
}
