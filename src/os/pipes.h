// Two pipes to a child's stdin and from its stdout. Nothing here waits past its timeout.
#pragma once

#include <stdint.h>

#include "base/text.h"

struct os_duplex {
    int to_child, from_child;
    int child_stdin, child_stdout;
    struct os_pending_write *writing; // on Windows
};

// Close it whatever this returns.
int os_duplex_open(struct os_duplex *duplex);
// Call once the child has its ends.
void os_duplex_hand_over(struct os_duplex *duplex);
// Sends as much of `outgoing`, after its first `*sent` bytes, as the child takes now, and adds what
// it has written to `incoming`. False once its stdout is closed.
bool os_duplex_exchange(struct os_duplex *duplex, const struct text *outgoing, size_t *sent,
                        struct text *incoming, int64_t timeout_ns);
// The child then reads the end of its input.
void os_duplex_end_input(struct os_duplex *duplex);
void os_duplex_close(struct os_duplex *duplex);
