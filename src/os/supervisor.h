// Starts every child of this process, passes our signals on, and sees to it that a child and all
// that it started end when we do. Safe to call from any thread.
#pragma once

#include "os/job.h"
#include "os/signals.h"

struct child;

// Call before any thread or child starts. From then on, children end even if we are killed.
bool supervisor_open(bool keeps_root, struct error *error);
// Call last. If the command died of a signal that asks a program to end, or INT stopped our own
// work, we die of it too, so that a shell's loop stops. Otherwise returns `exit_code`.
int supervisor_close(int exit_code);

// Returns once the program is running, or with the reason why it is not. `tree`, which may be NULL,
// measures it. Only helpers may run beside another child.
int supervisor_start(const struct os_launch *launch, struct os_tree *tree, struct child **child);
// Whether the child itself has exited, or does within the timeout. `exit` may be NULL.
bool supervisor_await(struct child *child, int64_t timeout_ns, struct os_exit *exit);
// When the exit was seen, by os_now_ns.
int64_t supervisor_exit_ns(const struct child *child);
// Replaces `living` with the processes that remain of the child and all that it started.
void supervisor_list(struct child *child, struct os_processes *living);
// For a caller that has work to do meanwhile; see os_job_try_end.
bool supervisor_try_end(struct child *child, int64_t grace_ns);
// Ends the child and all that it started, frees it, and returns its exit code. It may be NULL.
int supervisor_end(struct child *child, int64_t grace_ns);

// Waits for the next event, and passes it on to the child. Needs os_events_open. After
// OS_EVENT_STOP, tidy up and call supervisor_suspend.
struct os_event supervisor_wait(int64_t timeout_ns);
// Stops this process, and returns when it and the child have been continued.
void supervisor_suspend(void);
// Signals the child's process group.
void supervisor_signal(int signal);
// The last INT, TERM, HUP or QUIT that supervisor_wait has seen, or 0.
int supervisor_end_signal(void);
