// Two pipes to a child's stdin and from its stdout. Nothing here waits past its timeout.
#pragma once

#include <stdint.h>

#include "base/text.h"

struct os_pipes {
    int to_child, from_child;
    int child_stdin, child_stdout;
    struct os_pending_write *writing; // on Windows
};

// Close it whatever this returns.
int os_pipes_open(struct os_pipes *pipes);
// Call once the child has its ends.
void os_pipes_hand_over(struct os_pipes *pipes);
// Sends as much of `outgoing`, after its first `*sent` bytes, as the child takes now, and adds what
// it has written to `incoming`. False once its stdout is closed.
bool os_pipes_exchange(struct os_pipes *pipes, const struct text *outgoing, size_t *sent,
                       struct text *incoming, int64_t timeout_ns);
// The child then reads the end of its input.
void os_pipes_end_input(struct os_pipes *pipes);
void os_pipes_close(struct os_pipes *pipes);
