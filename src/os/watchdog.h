// A copy of this process that outlives whatever kills ours or its group.
#pragma once

struct os_watchdog {
    int pid;
    int fd; // a stream socket to it, which it sees close when we end
};

// Call before any thread starts. The copy runs `serve`, with stderr and its own end of the socket,
// and then exits. It ignores every signal that can be ignored. `name` is for ps, and has at most 15
// characters.
int os_watchdog_start(const char *name, void (*serve)(void *context, int fd), void *context,
                      struct os_watchdog *watchdog);
// Closes the socket and waits for it to exit.
void os_watchdog_finish(struct os_watchdog *watchdog);
