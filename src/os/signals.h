// Signals, turned into events that the recorder waits for.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum os_event_kind {
    OS_EVENT_NONE,
    OS_EVENT_CHILD, // some child may have ended
    OS_EVENT_END,   // INT, TERM, HUP or QUIT
    OS_EVENT_USER,  // USR1 or USR2
    OS_EVENT_STOP,  // Ctrl-Z
    OS_EVENT_RESUME,
    OS_EVENT_RESIZE,
};

struct os_event {
    enum os_event_kind kind;
    int signal;
    bool from_keyboard; // so the terminal sent it to its whole foreground group
};

// Call first: a closed pipe or a file size limit then fails a write instead of ending us.
void os_prepare_process(void);

// Signals that we were started ignoring, as under nohup, stay ignored here and in children.
bool os_events_open(void);
struct os_event os_events_wait(int64_t timeout_ns);
bool os_events_are_pending(void);
// From any thread: makes the current or next wait return.
void os_events_wake(void);
extern const int OS_RESIZE_SIGNAL, OS_RESUME_SIGNAL;

// Stops this process as Ctrl-Z would have, and returns when it is continued.
void os_stop_self(void);
// Ends this process by INT, TERM, HUP, QUIT or PIPE. Returns for any other signal, since a crash of
// the command must not pass for ours, and where the system does not allow it.
void os_die_of(int number);
// For a child between fork and exec: undoes our handlers.
void os_signals_reset(void);
