// A program that works for us, such as a meter, and whose output we read.
#pragma once

#include "os/supervisor.h"

struct os_helper {
    struct child *child;
    int output_fd, errors_fd; // -1 once they have ended
};

// Looks up the first argument in PATH. An `environment` of NULL is our own. With `joins_outputs`,
// its stderr goes to `output_fd` too. End it whatever this returns.
int os_helper_start(struct os_helper *helper, const struct strings *arguments,
                    const struct strings *environment, bool joins_outputs);
// Waits briefly for either of its outputs.
void os_helper_wait(const struct os_helper *helper);
// Reads what one of its outputs has now, as a string, and returns the length.
size_t os_helper_take(int *fd, char *text, size_t size);
// Returns its exit code.
int os_helper_end(struct os_helper *helper, int64_t grace_ns);
