#include "os/supervisor.h"

#include <signal.h>
#include <stdlib.h>
#include <uv.h>

#include "os/clock.h"
#include "os/file.h"
#include "os/job.h"

struct child {
    enum os_role role;
    struct os_job job;
    struct os_tree *tree;
    bool has_exited;
    struct os_exit exit;
    int64_t exit_ns;
};

static struct {
    uv_once_t once;
    uv_mutex_t lock;
    struct child *current; // the one that is not a helper
    int end_signal;
    int fatal_signal; // we die of it at the end
    bool has_command_failed;
} state = {UV_ONCE_INIT};

static void make_lock(void) {
    uv_mutex_init(&state.lock);
}

static void lock(void) {
    uv_once(&state.once, make_lock);
    uv_mutex_lock(&state.lock);
}

static void unlock(void) {
    uv_mutex_unlock(&state.lock);
}

bool supervisor_open(bool keeps_root, struct error *error) {
    int status = os_reaper_start(keeps_root);
    return status == 0 || FAIL(error, "cannot start a process: %s", os_error_text(status));
}

int supervisor_close(int exit_code) {
    while (os_events_are_pending())
        supervisor_wait(0);
    os_reaper_finish();

    // Only INT has to kill us for a shell's loop to stop. After the rest, our own codes stand.
    if (state.fatal_signal == SIGINT || exit_code == 128 + state.fatal_signal)
        os_die_of(state.fatal_signal);
    return exit_code;
}

int supervisor_start(const struct os_launch *launch, struct os_tree *tree, struct child **child) {
    struct child *started = alloc_zeroed(1, sizeof *started);
    *started = (struct child){.role = launch->role, .tree = tree};

    lock(); // so that the tree does not collect it before it is known
    int status = os_job_start(launch, &started->job);
    if (status == 0 && tree)
        os_tree_start(tree, &started->job.first);
    if (status == 0 && launch->role != OS_HELPER)
        state.current = started;
    unlock();

    *child = status == 0 ? started : NULL;
    if (status < 0)
        free(started);
    return status;
}

// The tree collects its dead, the child among them, because only that gives their last totals.
static void check_exit(struct child *child, bool collects_orphans) {
    if (child->has_exited)
        return;

    child->exit_ns = os_now_ns();
    child->has_exited = os_job_has_exited(&child->job, &child->exit);
    if (child->tree && (child->has_exited || collects_orphans))
        child->has_exited |= os_tree_reap(child->tree, &child->exit);

    if (child->has_exited && child->role == OS_COMMAND && child->tree) {
        state.has_command_failed = child->exit.code != 0;
        if (!child->job.asked_ns) // the signal of --timeout is our own doing
            state.fatal_signal = child->exit.signal;
    }
}

bool supervisor_await(struct child *child, int64_t timeout_ns, struct os_exit *exit) {
    for (int64_t began_ns = os_now_ns();; uv_sleep(1)) {
        lock();
        check_exit(child, false);
        bool has_exited = child->has_exited;
        if (exit)
            *exit = child->exit;
        unlock();

        if (has_exited || os_now_ns() - began_ns >= timeout_ns)
            return has_exited;
    }
}

int64_t supervisor_exit_ns(const struct child *child) {
    return child->exit_ns;
}

void supervisor_list(struct child *child, struct os_processes *living) {
    lock();
    os_job_refresh(&child->job);
    child->job.is_over |= child->job.living.count == 0;
    living->count = 0;
    for (size_t i = 0; i < child->job.living.count; i++)
        ARRAY_PUSH(living, child->job.living.items[i]);
    unlock();
}

bool supervisor_try_end(struct child *child, int64_t grace_ns) {
    lock();
    check_exit(child, false);
    bool is_over = os_job_try_end(&child->job, grace_ns);
    unlock();
    return is_over;
}

int supervisor_end(struct child *child, int64_t grace_ns) {
    if (!child)
        return 0;
    for (unsigned pause_ms = 1; !supervisor_try_end(child, grace_ns); pause_ms += pause_ms < 20)
        uv_sleep(pause_ms);

    lock();
    check_exit(child, false);
    int exit_code = child->has_exited ? child->exit.code : 255;
    os_job_release(&child->job, child->tree != NULL);
    if (state.current == child)
        state.current = NULL;
    unlock();

    free(child->job.living.items);
    free(child);
    return exit_code < 0 ? 255 : exit_code; // a crash on Windows
}

// A second Ctrl-C makes many engines quit without their timings, so a key is not delivered twice.
static void pass_on(struct os_event event) {
    struct child *child = state.current;
    if (!child || child->has_exited || (event.from_keyboard && !child->job.first.leads_group))
        return;
    os_job_signal(&child->job, event.signal, child->role != OS_RECORDER);
}

// A running command decides for itself what the signal means, and one that has failed may have
// done so just before we heard of it. Anything else is work of our own, which the signal stops.
static void on_end(struct os_event event) {
    const struct child *child = state.current;
    bool is_for_command = child && child->role == OS_COMMAND && !child->has_exited;
    if (!is_for_command && !state.has_command_failed)
        state.fatal_signal = event.signal;
    state.end_signal = event.signal;

    if (child && child->role != OS_ENGINE)
        pass_on(event);
}

struct os_event supervisor_wait(int64_t timeout_ns) {
    struct os_event event = os_events_wait(timeout_ns);

    lock();
    if (event.kind == OS_EVENT_END)
        on_end(event);
    else if (event.kind == OS_EVENT_USER || event.kind == OS_EVENT_STOP)
        pass_on(event);
    else if (event.kind == OS_EVENT_CHILD && state.current)
        check_exit(state.current, true);
    unlock();
    return event;
}

void supervisor_signal(int signal) {
    lock();
    pass_on((struct os_event){.signal = signal});
    unlock();
}

void supervisor_suspend(void) {
    os_stop_self();
    supervisor_signal(OS_RESUME_SIGNAL);
}

int supervisor_end_signal(void) {
    return state.end_signal;
}
