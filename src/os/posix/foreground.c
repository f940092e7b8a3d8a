#include "os/supervisor.h"

#include "os/file.h"
#include "os/terminal.h"

bool os_can_prompt(void) {
    int fd = os_open_read("/dev/tty");
    bool is_ours = fd >= 0 && os_terminal_in_foreground(fd);
    os_close(fd);
    return is_ours;
}

int os_run_in_foreground(const char *path, const struct strings *arguments,
                         const struct strings *environment) {
    const struct os_launch launch = {OS_COMMAND,  path,      arguments,
                                     environment, OS_STDERR, OS_STDERR};
    struct child *child;
    int status = supervisor_start(&launch, NULL, &child);
    if (status < 0)
        return status;

    supervisor_await(child, INT64_MAX, NULL);
    return supervisor_end(child, 0);
}
