// What the Windows files of os/ share. For them alone.
#pragma once

#include <uv.h> // which brings windows.h, after the header that must precede it

#include "os/process.h"
#include "os/processes.h"

// POSIX's numbers, so that an exit code of 128 + N means the same on every system.
enum {
    SIGNAL_HANG_UP = 1,
    SIGNAL_INTERRUPT = 2,
    SIGNAL_QUIT = 3,
    SIGNAL_KILL = 9,
    SIGNAL_END = 15
};

// The caller frees these. A stray byte or half of a pair becomes U+FFFD.
wchar_t *native_wide(const char *utf8);
char *native_utf8(const wchar_t *wide);
// The last failure, as a negative libuv code.
int native_status(void);
// Windows counts time in units of 100 ns.
int64_t native_ns(FILETIME time);
// Rounded up. A negative timeout is none.
DWORD native_timeout_ms(int64_t timeout_ns);
// A text under HKEY_LOCAL_MACHINE, or NULL. The caller frees it.
char *native_setting(const wchar_t *key, const wchar_t *name);
// To ask about it or wait for it. NULL if it is gone or closed to us.
HANDLE native_open_process(DWORD pid);
// Adds the processes that are in the job.
void native_list_job(HANDLE job, struct pids *pids);
// When it started, or 0.
double native_started_s(HANDLE process);
// In user and kernel mode, or NaN.
double native_cpu_s(HANDLE process);

bool native_has_exited(HANDLE process, DWORD timeout_ms);
int native_exit_code(HANDLE process);
// Ends the process and all that it started: with Ctrl-Break if it can be sent that, else at once.
void native_end(const struct os_process *process, bool by_force);
// Raises OS_EVENT_CHILD.
void native_post_child_event(void);

// Each of `pipes` is the reading end of an os_pipe, or -1. Returns when one can be read or has
// ended, when the event `other` (or NULL) is set, or after the timeout. True if the first can be.
bool pipes_wait(const int pipes[2], HANDLE other, int64_t timeout_ns);
// For a pipe that can be read. Negative at its end; 0 is a write of no bytes, which Windows passes
// on.
int pipe_read(int fd, char *buffer, size_t size);
