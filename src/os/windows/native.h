// What the Windows files of os/ share. For them alone.
#pragma once

#include <uv.h> // which brings windows.h, after the header that must precede it

#include "os/process.h"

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
// In user and kernel mode, or NaN.
double native_cpu_s(HANDLE process);

bool native_has_exited(HANDLE process, DWORD timeout_ms);
int native_exit_code(HANDLE process);
// Ends the process and all that it started: with Ctrl-Break if it can be sent that, else at once.
void native_end(const struct os_process *process, bool by_force);
// Raises OS_EVENT_CHILD.
void native_post_child_event(void);
