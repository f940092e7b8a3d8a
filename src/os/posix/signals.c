#include "os/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>
#include <uv.h>

#include "base/alloc.h"
#include "os/posix/process_table.h"
#include "os/stream.h"

static const struct {
    int signal;
    enum os_event_kind kind;
} WATCHED[] = {
    {SIGCHLD, OS_EVENT_CHILD},  {SIGINT, OS_EVENT_END},      {SIGTERM, OS_EVENT_END},
    {SIGHUP, OS_EVENT_END},     {SIGQUIT, OS_EVENT_END},     {SIGUSR1, OS_EVENT_USER},
    {SIGUSR2, OS_EVENT_USER},   {SIGWINCH, OS_EVENT_RESIZE}, {SIGTSTP, OS_EVENT_STOP},
    {SIGCONT, OS_EVENT_RESUME},
};

const int OS_RESIZE_SIGNAL = SIGWINCH, OS_RESUME_SIGNAL = SIGCONT;

// Never closed: a handler may still be running on another thread.
static uv_file queue[2] = {-1, -1};

static void post(struct os_event event) {
    ssize_t written = write(queue[1], &event, sizeof event);
    (void)written; // a full queue will wake the reader anyway
}

static void enqueue(int signal, siginfo_t *info, void *context) {
    (void)context;
    int saved_errno = errno;
    bool is_key = signal == SIGINT || signal == SIGQUIT || signal == SIGTSTP;
    struct os_event event = {.signal = signal,
                             .from_keyboard = is_key && process_signal_was_typed(info)};

    for (size_t i = 0; i < COUNT_OF(WATCHED); i++)
        if (WATCHED[i].signal == signal)
            event.kind = WATCHED[i].kind;

    if (event.kind != OS_EVENT_NONE)
        post(event);
    errno = saved_errno;
}

static bool is_handled_by(int signal, void (*handler)(int)) {
    struct sigaction current;
    return sigaction(signal, NULL, &current) == 0 && current.sa_handler == handler;
}

// A handler, unlike SIG_IGN, is not passed on through exec.
static void handle(int signal) {
    struct sigaction action = {.sa_sigaction = enqueue,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP};
    sigfillset(&action.sa_mask); // or the exit that a key causes could be queued before the key
    if (signal == SIGCHLD || !is_handled_by(signal, SIG_IGN))
        sigaction(signal, &action, NULL);
}

void os_prepare_process(void) {
    // Otherwise the first file that we open would take the place of a closed standard stream.
    for (int fd = 0; fd <= 2; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            break;
    handle(SIGPIPE);
    handle(SIGXFSZ);
}

bool os_events_open(void) {
    if (queue[0] < 0 && uv_pipe(queue, UV_NONBLOCK_PIPE, UV_NONBLOCK_PIPE) != 0)
        return false;
    sigset_t needed;
    sigemptyset(&needed);
    sigaddset(&needed, SIGCHLD);
    pthread_sigmask(SIG_UNBLOCK, &needed, NULL);
    for (size_t i = 0; i < COUNT_OF(WATCHED); i++)
        handle(WATCHED[i].signal);
    return true;
}

struct os_event os_events_wait(int64_t timeout_ns) {
    struct os_event event = {0};
    if (!os_wait_readable(queue[0], -1, timeout_ns) ||
        read(queue[0], &event, sizeof event) != sizeof event)
        event.kind = OS_EVENT_NONE;
    return event;
}

void os_events_wake(void) {
    post((struct os_event){OS_EVENT_NONE});
}

bool os_events_are_pending(void) {
    return queue[0] >= 0 && os_wait_readable(queue[0], -1, 0);
}

void os_die_of(int number) {
    if (number != SIGINT && number != SIGTERM && number != SIGHUP && number != SIGQUIT &&
        number != SIGPIPE)
        return;

    fflush(NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0}); // ours would overwrite the command's
    signal(number, SIG_DFL);
    raise(number);
}

void os_signals_reset(void) {
    for (size_t i = 0; i < COUNT_OF(WATCHED); i++)
        if (!is_handled_by(WATCHED[i].signal, SIG_IGN))
            signal(WATCHED[i].signal, SIG_DFL);
}

void os_stop_self(void) {
    signal(SIGTSTP, SIG_DFL);
    raise(SIGTSTP);
    handle(SIGTSTP);
}
