// The console's events stand for signals. It sends each to the command too.
#include "os/signals.h"

#include <fcntl.h>
#include <io.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "os/terminal.h"
#include "os/windows/native.h"

// Some builds of MinGW would expand a * among the command's arguments.
int _dowildcard = 0; // NOLINT(bugprone-reserved-identifier)

// Never closed: a handler may still be running on another thread.
static HANDLE queue;
static atomic_bool is_watching;
static atomic_int queued;

// The console outlives us, and is left as it was.
static struct {
    UINT code_page;
    DWORD modes[OS_STDERR + 1];
} found;

static void restore_console(void) {
    SetConsoleOutputCP(found.code_page);
    for (int fd = OS_STDERR; fd >= OS_STDOUT; fd--)
        if (found.modes[fd])
            SetConsoleMode(uv_get_osfhandle(fd), found.modes[fd]);
}

static void post(enum os_event_kind kind, int signal) {
    if (queue && PostQueuedCompletionStatus(queue, (DWORD)signal, kind, NULL))
        queued++;
}

static BOOL WINAPI on_console_event(DWORD event) {
    if (!is_watching) {
        restore_console();
        return FALSE;
    }

    if (event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT) {
        post(OS_EVENT_END, event == CTRL_C_EVENT ? SIGNAL_INTERRUPT : SIGNAL_QUIT);
    } else { // a closing window ends us when this returns, or after a few seconds
        post(OS_EVENT_END, SIGNAL_HANG_UP);
        Sleep(INFINITE);
    }
    return TRUE;
}

void os_prepare_process(void) {
    found.code_page = GetConsoleOutputCP();
    SetConsoleOutputCP(CP_UTF8);
    for (int fd = OS_STDOUT; fd <= OS_STDERR; fd++) {
        _setmode(fd, _O_BINARY);
        if (GetConsoleMode(uv_get_osfhandle(fd), &found.modes[fd]))
            SetConsoleMode(uv_get_osfhandle(fd),
                           found.modes[fd] | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    }

    setvbuf(stderr, NULL, _IONBF, 0); // Microsoft's library buffers it when it is redirected
    atexit(restore_console);
    SetConsoleCtrlHandler(on_console_event, TRUE);
}

bool os_events_open(void) {
    if (!queue)
        queue = CreateIoCompletionPort(INVALID_HANDLE_VALUE, NULL, 0, 1);
    is_watching = queue != NULL;
    return queue;
}

void os_signals_reset(void) {
    is_watching = false;
}

struct os_event os_events_wait(int64_t timeout_ns) {
    DWORD signal;
    ULONG_PTR kind;
    OVERLAPPED *unused;
    if (!GetQueuedCompletionStatus(queue, &signal, &kind, &unused, native_timeout_ms(timeout_ns)))
        return (struct os_event){OS_EVENT_NONE};
    queued--;
    return (struct os_event){(enum os_event_kind)kind, (int)signal, kind == OS_EVENT_END};
}

bool os_events_are_pending(void) {
    return queued > 0;
}

// A batch file asks whether to go on after Ctrl-C, whatever the exit code.
void os_die_of(int number) {
    (void)number;
}

void os_events_wake(void) {
    post(OS_EVENT_NONE, 0);
}

void native_post_child_event(void) {
    post(OS_EVENT_CHILD, 0);
}

// The events that lead to these never come.
const int OS_RESIZE_SIGNAL = 0, OS_RESUME_SIGNAL = 0;

void os_stop_self(void) {
}
