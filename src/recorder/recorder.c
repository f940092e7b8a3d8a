#include "recorder/recorder.h"

#include <math.h>
#include <stdlib.h>
#include <uv.h>

#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/system.h"
#include "os/tree.h"
#include "recorder/driver.h"
#include "recorder/leftovers.h"
#include "recorder/run_files.h"
#include "subject/subject.h"

// So a kill loses less than a second.
static const int64_t FLUSH_NS = 800 * MS;
static const int64_t FIRST_READING_NS = 5 * SECOND, LONGEST_TAIL_NS = 3 * SECOND;
// Allowed for a sensor that does not say how far it trails the load.
static const int64_t UNKNOWN_LAG_NS = SECOND;
// Once told to end, how long we wait for a reader that takes no more output.
static const int64_t STUCK_READER_NS = 2 * SECOND;
static const int64_t LEFTOVER_WATCH_NS = SECOND, POLL_NS = 50 * MS;

struct recorder {
    const struct run_plan *plan;
    struct run_files files;
    struct sampler *sampler;
    struct console *console;
    struct status *status;
    struct relay *relays[STREAM_COUNT];
    struct driver *driver; // while it runs
    struct child *command; // of a run without a driver
    struct leftovers leftovers;

    int64_t flushed_ns, start_ns, exit_ns;
    enum { BEFORE, RUNNING, AFTER } stage;
    struct os_exit exit;
    bool has_timed_out;
    bool must_quit_now; // we were told to end after the command had exited
};

static int64_t now_ns(const struct recorder *recorder) {
    return os_now_ns() - recorder->files.origin_ns;
}

static bool start_threads(struct recorder *recorder, struct error *error) {
    const struct run_plan *plan = recorder->plan;
    recorder->console = console_create(plan->shows_status);
    recorder->sampler = sampler_start(
        &(struct sampler_plan){plan->discovery, recorder->files.origin_ns, plan->interval_ns,
                               run_files_store_row, &recorder->files},
        error);
    if (!recorder->sampler)
        return false;

    const struct line_sinks sinks = {
        plan->line_rules,
        recorder->files.writer,
        recorder->sampler,
        recorder->console,
        {plan->is_only_logged[STREAM_STDOUT], plan->is_only_logged[STREAM_STDERR]}};

    for (enum stream_id stream = 0; stream < STREAM_COUNT; stream++) {
        recorder->relays[stream] = relay_start(&sinks, stream, recorder->files.logs[stream],
                                               recorder->files.origin_ns, error);
        if (!recorder->relays[stream])
            return false;
    }

    recorder->status =
        status_start(recorder->console, recorder->sampler, plan->discovery, plan->scope);
    return true;
}

static void note_exit(struct recorder *recorder, int64_t t_ns) {
    recorder->stage = AFTER;
    recorder->exit_ns = t_ns;
    writer_add_event(recorder->files.writer, t_ns, "exit",
                     json_pack("{s:i}", "code", recorder->exit.code));
}

// The command heard of the new size when we did, perhaps before its own terminal had it.
static void on_resize(struct recorder *recorder) {
    bool changed = false;
    for (enum stream_id stream = 0; stream < STREAM_COUNT; stream++)
        changed |= relay_resize(recorder->relays[stream]);
    if (changed)
        supervisor_signal(OS_RESIZE_SIGNAL);
}

static void flush(struct recorder *recorder) {
    // A command has work of its own to finish. A soak is only there to be recorded. The error
    // itself is reported at the end.
    if (!writer_flush(recorder->files.writer, &(struct error){""}) && recorder->driver)
        driver_interrupt(recorder->driver, "the recording cannot be written");
    recorder->flushed_ns = now_ns(recorder);
}

static void on_stop(struct recorder *recorder) {
    console_pause_status(recorder->console, true);
    sampler_read_and_wait(recorder->sampler); // the pause starts with this reading
    flush(recorder);
    supervisor_suspend();
    console_pause_status(recorder->console, false);
    on_resize(recorder);
}

// The reading ends the pause, however far off the next tick is.
static void on_resume(struct recorder *recorder) {
    if (supervisor_end_signal()) // timeout and systemd send CONT after TERM, stopped or not
        return;
    writer_add_event(recorder->files.writer, now_ns(recorder), "resumed", NULL);
    sampler_edge(recorder->sampler);
}

// Handles at most one event, and keeps the files flushed.
static void step(struct recorder *recorder, int64_t timeout_ns) {
    int64_t until_flush_ns = recorder->flushed_ns + FLUSH_NS - now_ns(recorder);
    struct os_event event = supervisor_wait(max_ns(0, min_ns(timeout_ns, until_flush_ns)));

    switch (event.kind) {
    case OS_EVENT_NONE:
    case OS_EVENT_USER:
        break;
    case OS_EVENT_CHILD:
        if (recorder->stage == RUNNING)
            sampler_edge(recorder->sampler);
        break;

    case OS_EVENT_END:
        recorder->must_quit_now = recorder->stage == AFTER;
        if (recorder->driver)
            driver_interrupt(recorder->driver, "it was interrupted");
        writer_add_event(recorder->files.writer, now_ns(recorder), "signal",
                         json_pack("{s:i}", "number", event.signal));
        break;

    case OS_EVENT_STOP:
        on_stop(recorder);
        break;
    case OS_EVENT_RESUME:
        on_resume(recorder);
        break;
    case OS_EVENT_RESIZE:
        on_resize(recorder);
        break;
    }

    if (recorder->command && recorder->stage == RUNNING &&
        supervisor_await(recorder->command, 0, &recorder->exit))
        note_exit(recorder, supervisor_exit_ns(recorder->command) - recorder->files.origin_ns);
    if (now_ns(recorder) >= recorder->flushed_ns + FLUSH_NS)
        flush(recorder);
}

// A wall meter's client takes a moment to connect.
static void wait_for_first_readings(struct recorder *recorder) {
    const struct scope *scope = recorder->plan->scope;
    for (size_t i = 0; i < scope->count; i++) {
        const struct channel *rail = scope->items[i].channel;
        while ((scope->items[i].in_scope || rail->component == COMPONENT_SYSTEM) &&
               sampler_latest(recorder->sampler, rail).t_ns == 0 &&
               now_ns(recorder) < FIRST_READING_NS && !supervisor_end_signal())
            step(recorder, MS);
    }
}

static void idle(struct recorder *recorder) {
    wait_for_first_readings(recorder);
    bool needs_baseline = recorder->plan->scope->count || recorder->plan->drive; // watts or degrees
    int64_t idle_ns = needs_baseline ? recorder->plan->idle_ns : 0;
    int64_t until_ns = now_ns(recorder) + idle_ns;
    console_set_phase(recorder->console, "idle baseline");
    do
        step(recorder, until_ns - now_ns(recorder));
    while (now_ns(recorder) < until_ns && !supervisor_end_signal());
    console_set_phase(recorder->console, "");
}

static void note_start(struct recorder *recorder) {
    os_tree_prepare(recorder->plan->discovery->options.tree);
    subject_start(recorder->plan->discovery->options.subject, recorder->files.writer,
                  recorder->files.origin_ns);
    sampler_read_and_wait(recorder->sampler);
    status_restart_clock(recorder->status);
    json_put_number(json_object_get(recorder->plan->run, "machine"), "start_temperature_c",
                    sampler_temperature_c(recorder->sampler));
    recorder->start_ns = now_ns(recorder);
    writer_add_event(recorder->files.writer, recorder->start_ns, "start", NULL);
}

static bool start_command(struct recorder *recorder, struct error *error) {
    note_start(recorder);
    recorder->exit.code =
        launch_command(recorder->plan, recorder->relays, -1, -1, &recorder->command, error);
    if (!recorder->command) {
        note_exit(recorder, now_ns(recorder));
        return false;
    }

    recorder->stage = RUNNING;
    os_thread_wake_promptly(); // only now, or the command would inherit it
    flush(recorder);
    return true;
}

static void end_command(struct recorder *recorder) {
    int64_t grace_ns = recorder->plan->grace_ns;
    while (!supervisor_try_end(recorder->command, recorder->must_quit_now ? 0 : grace_ns) ||
           recorder->stage == RUNNING)
        step(recorder, POLL_NS);
}

static int64_t time_left_ns(const struct recorder *recorder) {
    int64_t timeout_ns = recorder->plan->timeout_ns ? recorder->plan->timeout_ns : LONGEST_NS;
    return recorder->start_ns + timeout_ns - now_ns(recorder);
}

static void wait_for_exit(struct recorder *recorder) {
    while (recorder->stage == RUNNING && time_left_ns(recorder) > 0)
        step(recorder, time_left_ns(recorder));

    recorder->has_timed_out = recorder->stage == RUNNING;
    if (recorder->has_timed_out)
        end_command(recorder);
}

// A filter such as tee needs a moment to finish. For the rest, that moment shows whether they work.
static void watch_leftovers(struct recorder *recorder) {
    double ran_s = seconds_of(recorder->exit_ns - recorder->start_ns);
    for (int64_t after_ns = 0;
         leftovers_update(&recorder->leftovers, recorder->command, ran_s, seconds_of(after_ns)) &&
         after_ns < LEFTOVER_WATCH_NS && !recorder->must_quit_now;
         after_ns = now_ns(recorder) - recorder->exit_ns)
        step(recorder, POLL_NS);
}

static bool drive(struct recorder *recorder, struct error *error) {
    note_start(recorder);
    recorder->driver =
        driver_start(&(struct driver_parts){recorder->plan, recorder->files.origin_ns,
                                            recorder->files.writer, recorder->sampler,
                                            recorder->console, recorder->status, recorder->relays},
                     error);
    if (!recorder->driver)
        return false;

    recorder->stage = RUNNING;
    while (!driver_has_returned(recorder->driver)) {
        int64_t left_ns = time_left_ns(recorder);
        if (left_ns <= 0)
            driver_interrupt(recorder->driver, "--timeout was reached");
        step(recorder, left_ns > 0 ? left_ns : FLUSH_NS);
    }

    int64_t exit_ns = driver_free(recorder->driver, &recorder->exit.code);
    recorder->driver = NULL;
    note_exit(recorder, exit_ns);
    return true;
}

// Whether the rail has shown a value that covers the moment of the exit.
static bool has_reported(const struct recorder *recorder, const struct channel *rail) {
    struct latest_reading latest = sampler_latest(recorder->sampler, rail);
    int64_t covered_ns =
        recorder->exit_ns + max_ns(rail->window_ns, rail->update_ns ? 0 : UNKNOWN_LAG_NS);
    bool is_steady_gauge =
        rail->kind != CHANNEL_COUNTER &&
        latest.t_ns >= covered_ns + (rail->update_ns ? rail->update_ns : UNKNOWN_LAG_NS);
    return isnan(latest.value) || latest.changed_after_ns >= covered_ns || is_steady_gauge;
}

static void wait_for_rails(struct recorder *recorder) {
    const struct scope *scope = recorder->plan->scope;
    int64_t pause_ns = 2 * MS;
    for (size_t i = 0; i < scope->count; i++) {
        // A rail beside the scope gets only the moment that a fast counter needs.
        int64_t limit_ns = scope->items[i].in_scope ? LONGEST_TAIL_NS : 10 * MS;
        while (!has_reported(recorder, scope->items[i].channel) &&
               now_ns(recorder) - recorder->exit_ns < limit_ns && !recorder->must_quit_now) {
            step(recorder, pause_ns);
            sampler_edge(recorder->sampler);
            pause_ns = min_ns(2 * pause_ns, 100 * MS);
        }
    }
}

// A blocked write waits for its reader, as the command's own would have, until we are told to end.
static bool wait_for_relay(struct recorder *recorder, struct relay *relay) {
    int64_t since_ns = now_ns(recorder);
    while (!relay_wait(relay, 50 * MS)) {
        step(recorder, 0);
        if (supervisor_end_signal() && now_ns(recorder) - since_ns > STUCK_READER_NS)
            return false;
    }
    return true;
}

static void for_each_relay(struct recorder *recorder, void (*action)(struct relay *)) {
    for (enum stream_id stream = 0; stream < STREAM_COUNT; stream++)
        if (recorder->relays[stream])
            action(recorder->relays[stream]);
}

// False when the command's output could not be passed on for a reason other than a reader leaving.
static bool stop_output(struct recorder *recorder, struct error *error) {
    bool all_finished = true, ok = true;
    for (enum stream_id stream = 0; stream < STREAM_COUNT && recorder->relays[stream]; stream++)
        all_finished &= wait_for_relay(recorder, recorder->relays[stream]);
    status_stop(recorder->status);

    for (enum stream_id stream = 0; stream < STREAM_COUNT && recorder->relays[stream]; stream++) {
        int status = relay_free(recorder->relays[stream]);
        if (status == UV_ENOSPC || status == UV_EFBIG)
            ok = FAIL(error, "cannot pass on the command's output: %s", os_error_text(status));
    }

    if (all_finished)
        console_free(recorder->console);
    return ok;
}

static json_t *describe_exit(const struct recorder *recorder) {
    json_t *exit = json_object();
    json_put_number(exit, "code", recorder->exit.code);
    json_put_number(exit, "signal", recorder->exit.signal ? (double)recorder->exit.signal : NAN);
    json_put_number(exit, "start_ns", (double)recorder->start_ns);
    json_put_number(exit, "exit_ns", (double)recorder->exit_ns);
    json_put(exit, "timed_out", json_boolean(recorder->has_timed_out));
    json_put(exit, "leftovers", leftovers_to_json(&recorder->leftovers));
    return exit;
}

static bool close_recording(struct recorder *recorder, struct error *error) {
    json_t *run = recorder->plan->run, *own = json_object();
    uint64_t late_ticks = recorder->sampler ? sampler_stop(recorder->sampler) : 0;
    struct os_self_usage usage = os_self_usage();
    json_put(run, "exit", recorder->stage == AFTER ? describe_exit(recorder) : json_null());
    json_put_number(own, "cpu_s", usage.cpu_s);
    json_put_number(own, "peak_rss_bytes", usage.peak_rss_bytes);
    json_put_number(own, "late_ticks", (double)late_ticks);
    json_put(run, "recorder", own);
    return run_files_close(&recorder->files, recorder->plan, error);
}

static bool record(struct recorder *recorder, struct error *error) {
    bool ok = start_threads(recorder, error) && os_has_spare_descriptors(error);
    if (ok)
        idle(recorder);
    if (ok && !supervisor_end_signal())
        ok = recorder->plan->drive ? drive(recorder, error) : start_command(recorder, error);
    for_each_relay(recorder, relay_hand_over);
    wait_for_exit(recorder);

    if (recorder->stage == AFTER) {
        sampler_read_and_wait(recorder->sampler);
        if (recorder->command)
            watch_leftovers(recorder);
        wait_for_rails(recorder);
    }

    if (recorder->command) {
        end_command(recorder);
        leftovers_check_ended(&recorder->leftovers, recorder->command);
        supervisor_end(recorder->command, 0);
        recorder->command = NULL;
    }
    for_each_relay(recorder, relay_drain);
    return ok;
}

bool record_run(const struct run_plan *plan, struct run_outcome *outcome, struct error *error) {
    struct recorder recorder = {.plan = plan};
    *outcome = (struct run_outcome){.exit_code = 125};
    if (!os_events_open())
        return FAIL(
            error,
            "cannot watch for signals: too many open files; raise the limit with `ulimit -n`");

    bool has_run = false, ok = run_files_open(&recorder.files, plan, error);
    if (ok) {
        has_run = record(&recorder, error);
        bool is_whole = stop_output(&recorder, error);
        is_whole = close_recording(&recorder, error) && is_whole;
        outcome->has_recording = has_run && recorder.stage == AFTER;
        if (is_whole && recorder.stage == AFTER)
            outcome->exit_code = recorder.exit.code;
        else if (is_whole && has_run)
            outcome->exit_code = 128 + supervisor_end_signal();
        ok = has_run && is_whole;
    }

    run_files_free(&recorder.files, plan, !has_run);
    free(recorder.leftovers.items);
    return ok;
}
