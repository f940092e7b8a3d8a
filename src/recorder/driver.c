// The driver's thread, and what it may ask of the recorder.
#include "recorder/driver.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"

struct driver {
    struct driver_parts parts;
    uv_thread_t thread;
    _Atomic(const char *) stop_reason;
    atomic_bool has_returned;
    int64_t finished_ns;
    int exit_code;
    struct child *command; // or NULL
};

int64_t driver_origin_ns(const struct driver *driver) {
    return driver->parts.origin_ns;
}

int64_t driver_now_ns(const struct driver *driver) {
    return os_now_ns() - driver->parts.origin_ns;
}

const char *driver_stop_reason(struct driver *driver) {
    return atomic_load(&driver->stop_reason);
}

void driver_add_event(struct driver *driver, int64_t t_ns, const char *type, json_t *fields) {
    writer_add_event(driver->parts.writer, t_ns, type, fields);
}

void driver_edge(struct driver *driver) {
    sampler_edge(driver->parts.sampler);
}

bool driver_has_rails(const struct driver *driver) {
    return driver->parts.plan->scope->count > 0;
}

int64_t driver_energy_step_ns(struct driver *driver) {
    const struct run_plan *plan = driver->parts.plan;
    int64_t step_ns = 0;
    for (size_t i = 0; i < plan->scope->count; i++) {
        const struct channel *channel = plan->scope->items[i].channel;
        if (!plan->scope->items[i].in_scope)
            continue;

        step_ns = max_ns(max_ns(step_ns, plan->interval_ns),
                         max_ns(channel->update_ns, channel->window_ns));
        struct latest_reading latest = sampler_latest(driver->parts.sampler, channel);
        if (channel->kind == CHANNEL_COUNTER && latest.changes > 0) // it may step more slowly
            step_ns = max_ns(step_ns, (int64_t)((double)latest.t_ns / latest.changes));
    }
    return step_ns;
}

struct subject *driver_subject(const struct driver *driver) {
    return driver->parts.plan->discovery->options.subject;
}

void driver_finish(struct driver *driver) {
    driver->finished_ns = driver_now_ns(driver);
    sampler_read_and_wait(driver->parts.sampler);
}

int launch_command(const struct run_plan *plan, struct relay *const *relays, int stdin_fd,
                   int stdout_fd, struct child **command, struct error *error) {
    const struct os_launch launch = {
        .role = plan->drive ? OS_ENGINE : OS_COMMAND,
        .path = plan->program_path,
        .arguments = plan->arguments,
        .environment = plan->environment,
        .stdout_fd = stdout_fd < 0 ? relay_child_fd(relays[STREAM_STDOUT]) : stdout_fd,
        .stderr_fd = relay_child_fd(relays[STREAM_STDERR]),
        .stdin_fd = stdin_fd};
    int status = supervisor_start(&launch, plan->discovery->options.tree, command);
    if (status == 0)
        return 0;

    error_set(error, "cannot run %s: %s%s", plan->program_path, os_error_text(status),
              status == UV_ENOENT ? " (its interpreter or loader is missing)" : "");
    return status == UV_ENOENT ? 127 : 126;
}

bool driver_launch(struct driver *driver, int stdin_fd, int stdout_fd, struct error *error) {
    driver_edge(driver);
    driver_add_event(driver, driver_now_ns(driver), "launch", NULL);
    return launch_command(driver->parts.plan, driver->parts.relays, stdin_fd, stdout_fd,
                          &driver->command, error) == 0;
}

bool driver_await_exit(struct driver *driver, int64_t timeout_ns, struct error *how) {
    struct os_exit exit = {0};
    if (driver->command && !supervisor_await(driver->command, timeout_ns, &exit))
        return false;

    enum { KILL_SIGNAL = 9 }; // Windows has no name for it
    if (exit.signal == KILL_SIGNAL)
        error_set(how, "was ended by signal 9 (which usually means that memory ran out)");
    else if (exit.signal)
        error_set(how, "was ended by signal %d", exit.signal);
    else
        error_set(how, "exited with code %d", exit.code);
    return true;
}

void driver_end_command(struct driver *driver) {
    supervisor_end(driver->command, driver->parts.plan->grace_ns);
    driver->command = NULL;
}

void driver_log_stdout(struct driver *driver, const char *bytes, size_t length) {
    os_write_all(relay_child_fd(driver->parts.relays[STREAM_STDOUT]), bytes, length);
}

void driver_show(struct driver *driver, const char *phase, int64_t left_ns, const char *note) {
    console_set_phase(driver->parts.console, phase);
    status_set_progress(driver->parts.status, left_ns, note);
}

void driver_print(struct driver *driver, const char *phase, int64_t left_ns, const char *note) {
    if (!driver->parts.plan->shows_status || console_has_status(driver->parts.console))
        return;

    long long left_s = llround(seconds_of(left_ns));
    double celsius = sampler_temperature_c(driver->parts.sampler);
    struct text line = {0};
    text_addf(&line, "[infermeter] %s  %lld:%02lld left  %s", phase, left_s / 60, left_s % 60,
              note);

    if (!isnan(celsius))
        text_addf(&line, "  %.0f °C", celsius);
    text_add(&line, "\n");
    console_write(driver->parts.console, STREAM_STDERR, line.data, line.length);
    free(line.data);
}

static void run_driver(void *argument) {
    struct driver *driver = argument;
    os_thread_wake_promptly();
    driver->exit_code = driver->parts.plan->drive(driver->parts.plan->drive_context, driver);
    driver_end_command(driver); // a child must not outlive the thread that started it
    atomic_store(&driver->has_returned, true);
    os_events_wake();
}

struct driver *driver_start(const struct driver_parts *parts, struct error *error) {
    struct driver *driver = alloc_zeroed(1, sizeof *driver);
    driver->parts = *parts;
    int status = uv_thread_create(&driver->thread, run_driver, driver);
    if (status == 0)
        return driver;
    error_set(error, "cannot start a thread: %s", uv_strerror(status));
    free(driver);
    return NULL;
}

void driver_interrupt(struct driver *driver, const char *reason) {
    if (!driver_stop_reason(driver))
        atomic_store(&driver->stop_reason, reason);
}

bool driver_has_returned(struct driver *driver) {
    return atomic_load(&driver->has_returned);
}

int64_t driver_free(struct driver *driver, int *exit_code) {
    uv_thread_join(&driver->thread);
    int64_t finished_ns = driver->finished_ns;
    *exit_code = driver->exit_code;
    free(driver);
    return finished_ns;
}
