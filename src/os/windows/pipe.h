// Waiting on pipes, which Windows allows only through a read that is under way.
#pragma once

#include "os/windows/native.h"

// Each of `pipes` is the reading end of an os_pipe, or -1. Returns when one can be read or has
// ended, when the event `other` (or NULL) is set, or after the timeout. True if the first can be.
bool pipes_wait(const int pipes[2], HANDLE other, int64_t timeout_ns);
// For a pipe that can be read. Negative at its end; 0 is a write of no bytes, which Windows passes
// on.
int pipe_read(int fd, char *buffer, size_t size);
