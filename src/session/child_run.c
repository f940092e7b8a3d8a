// Runs one session as a new infermeter process.
#include "session/child_run.h"

#include <stdlib.h>
#include <uv.h>

#include "base/parse/parse.h"
#include "base/unicode.h"
#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/supervisor.h"

// A run that is told to stop still has its report to write, and perhaps clocks to restore.
static const int64_t STOPPING_NS = 10 * SECOND;

static char own_path[4096];

bool child_prepare(struct error *error) {
    int status = uv_exepath(own_path, &(size_t){sizeof own_path});
    if (status == 0 && !os_events_open())
        status = UV_EMFILE;
    return status == 0 ||
           FAIL(error, "cannot prepare to start the runs: %s", os_error_text(status));
}

static bool start(const struct child_run *run, struct child **child, struct error *error) {
    struct strings arguments = {0}, environment = {0};
    strings_add(&arguments, "infermeter");
    strings_add_all(&arguments, run->words);
    os_environment(&environment);
    os_empty_file(run->log_fd);

    const struct os_launch launch = {OS_RECORDER, own_path,    &arguments,   &environment,
                                     -1,          run->log_fd, run->input_fd};
    int status = supervisor_start(&launch, NULL, child);
    strings_free(&arguments);
    strings_free(&environment);
    return status >= 0 || FAIL(error, "cannot run %s: %s", own_path, os_error_text(status));
}

static void handle_event(int64_t timeout_ns) {
    if (supervisor_wait(timeout_ns).kind == OS_EVENT_STOP)
        supervisor_suspend();
}

bool child_was_interrupted(void) {
    while (os_events_are_pending())
        handle_event(0);
    return supervisor_end_signal();
}

bool child_run(struct child_run *run, struct error *error) {
    struct child *child;
    const int64_t began_ns = os_now_ns(), limit_ns = run->limit_ns ? run->limit_ns : LONGEST_NS;
    if (!start(run, &child, error))
        return false;

    bool has_exited = false;
    for (int64_t elapsed_ns = 0; !has_exited && elapsed_ns < limit_ns;) {
        if (run->on_wait)
            run->on_wait(run->context, seconds_of(elapsed_ns));
        handle_event(min_ns(SECOND, limit_ns - elapsed_ns));
        elapsed_ns = os_now_ns() - began_ns;
        has_exited = supervisor_await(child, 0, NULL);
    }

    run->has_timed_out = !has_exited;
    run->exit_code = supervisor_end(child, has_exited ? SECOND : STOPPING_NS);
    run->wall_s = seconds_of(os_now_ns() - began_ns);
    return true;
}

void child_read_last_lines(int log_fd, struct strings *lines) {
    char tail[4096];
    uint64_t size_bytes = os_size_bytes(log_fd);
    uint64_t from = size_bytes > sizeof tail ? size_bytes - sizeof tail : 0;
    int count = os_read_at(log_fd, tail, sizeof tail, (int64_t)from);

    char *text = unicode_repair(tail, count > 0 ? (size_t)count : 0);
    ansi_strip(text);
    strings_add_split(lines, text, "\r\n");
    free(text);
}

const char *child_find_message(const struct strings *lines, const char *start) {
    for (size_t i = lines->count; i-- > 0;) {
        const char *message = string_after(lines->items[i], MESSAGE_PREFIX);
        if (message && string_starts(message, start))
            return message;
    }
    return NULL;
}
