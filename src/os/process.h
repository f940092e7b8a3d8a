// Finding programs, and saying how to start them. supervisor.h starts them.
#pragma once

#include <stdint.h>

#include "base/text.h"

enum os_role {
    // Shares our input and our terminal, with its keys and job control. Without a terminal it has
    // a process group of its own.
    OS_COMMAND,
    // A soak's worker or server. It reads `stdin_fd`, and the soak decides when it ends.
    OS_ENGINE,
    // A sweep's run. It reads `stdin_fd`, and passes signals on to its own children.
    OS_RECORDER,
    // A meter or a probe. It reads nothing, and neither keys nor our signals reach it.
    OS_HELPER,
};

struct os_launch {
    enum os_role role;
    const char *path; // from os_find_program
    const struct strings *arguments, *environment;
    int stdout_fd, stderr_fd, stdin_fd; // -1 for the null device
};

static inline int os_launch_input_fd(const struct os_launch *launch) {
    if (launch->role == OS_COMMAND)
        return 0;
    return launch->role == OS_HELPER ? -1 : launch->stdin_fd;
}

struct os_process {
    int pid;
    bool leads_group;
    void *handle, *job; // Windows' own
};

// Our own, as NAME=value.
void os_environment(struct strings *environment);
// Whether two NAME=value agree over `name_length` bytes. Windows ignores case.
bool os_is_same_variable(const char *a, const char *b, size_t name_length);
// The arguments that run a command line through the system's shell.
void os_shell_command(const char *line, struct strings *arguments);
// Looks `name` up as a shell would, in that environment or else in ours. The caller frees `path`.
int os_find_program(const char *name, const struct strings *environment, char **path);

enum { OS_CAPTURE_MIB = 16 };
// Runs a helper and collects both its outputs. Returns its exit code, or a negative code such as
// UV_ETIMEDOUT, or UV_EFBIG past OS_CAPTURE_MIB. An `environment` of NULL is our own.
int os_capture(const struct strings *arguments, const struct strings *environment,
               int64_t timeout_ns, struct text *output);
