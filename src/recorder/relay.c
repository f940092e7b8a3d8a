#include "recorder/relay.h"

#include <stdlib.h>
#include <uv.h>

#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/stream.h"
#include "os/terminal.h"

// How long the start of what may be a mark is held back.
static const int64_t HOLD_NS = SECOND;
// After the end, for a writer that is not ours to end, such as a shared ssh connection.
static const int64_t LINGER_NS = 250 * MS;
// No pipe holds more, so this much after the exit includes all that the command wrote.
static const uint64_t PIPE_BYTES = 1 << 20;
// The log goes on when our output fails, as on a terminal that is gone, but must not fill the disk.
static const uint64_t UNREAD_LIMIT_BYTES = 1 << 30;

struct relay {
    struct os_stream *stream;
    int child_fd;
    struct appender *log;
    struct line_log lines;
    int64_t origin_ns;
    uv_thread_t thread;
    uint64_t unread_bytes, drained_bytes;
    bool was_blocked; // so what is in the pipe has been waiting

    uv_mutex_t lock; // held except while reading or passing on, which are what can block
    uv_cond_t finished;
    int64_t drain_deadline_ns; // 0 while the command runs
    bool is_finished, is_cut_off;
    int show_status;

    char buffer[1 << 16];
};

static bool has_reader_left(int status) {
    return status == UV_EPIPE || status == UV_ECONNRESET || status == UV_EOF;
}

static void show(struct relay *relay) {
    struct text *shown = &relay->lines.filter.shown;
    if (relay->show_status < 0) {
        relay->unread_bytes += shown->length;
    } else if (shown->length && !relay->lines.sinks.is_only_logged[relay->lines.stream]) {
        int64_t began_ns = os_now_ns();
        uv_mutex_unlock(&relay->lock);
        int status = console_write(relay->lines.sinks.console, relay->lines.stream, shown->data,
                                   shown->length);
        uv_mutex_lock(&relay->lock);

        relay->show_status = status;
        if (has_reader_left(status)) // log what is under way, and then close the command's pipe too
            relay->drain_deadline_ns = os_now_ns();
        relay->was_blocked = os_now_ns() - began_ns > LATE_NS;
    }
    shown->length = 0;
}

// False at the end of the stream.
static bool carry_once(struct relay *relay) {
    int64_t deadline_ns = relay->drain_deadline_ns;
    int64_t timeout_ns = filter_is_holding(&relay->lines.filter) ? HOLD_NS : -1;
    if (deadline_ns)
        timeout_ns = max_ns(0, deadline_ns - os_now_ns());

    int64_t asked_ns = os_now_ns();
    uv_mutex_unlock(&relay->lock);
    int count = os_stream_read(relay->stream, relay->buffer, sizeof relay->buffer, timeout_ns);
    int64_t now_ns = os_now_ns();
    uv_mutex_lock(&relay->lock);
    if (count == OS_STREAM_END || relay->is_cut_off)
        return false;

    if (count > 0) {
        bool is_late = relay->was_blocked && now_ns - asked_ns < MS;
        relay->was_blocked = false;
        line_log_feed(&relay->lines, now_ns - relay->origin_ns, is_late, relay->buffer,
                      (size_t)count);
        appender_add(relay->log, relay->buffer, (size_t)count);
        relay->drained_bytes += deadline_ns ? (uint64_t)count : 0;
    } else if (!relay->drain_deadline_ns) {
        filter_release(&relay->lines.filter);
    }

    show(relay);
    bool is_drained =
        deadline_ns && now_ns >= deadline_ns && (count < 0 || relay->drained_bytes > PIPE_BYTES);
    return !is_drained && !relay->is_cut_off && relay->unread_bytes <= UNREAD_LIMIT_BYTES;
}

static void run_relay(void *argument) {
    struct relay *relay = argument;
    os_thread_wake_promptly();
    uv_mutex_lock(&relay->lock);
    while (carry_once(relay)) {
    }

    if (!relay->is_cut_off) {
        line_log_finish(&relay->lines);
        show(relay);
        os_stream_hang_up(relay->stream);
    }

    relay->is_finished = true;
    uv_cond_signal(&relay->finished);
    uv_mutex_unlock(&relay->lock);
}

static void release(struct relay *relay) {
    os_stream_close(relay->stream);
    os_close(relay->child_fd);
    line_log_free(&relay->lines);
    uv_cond_destroy(&relay->finished);
    uv_mutex_destroy(&relay->lock);
    free(relay);
}

struct relay *relay_start(const struct line_sinks *sinks, enum stream_id stream,
                          struct appender *log, int64_t origin_ns, struct error *error) {
    struct relay *relay = alloc_zeroed(1, sizeof *relay);
    int our_fd = stream == STREAM_STDOUT ? OS_STDOUT : OS_STDERR;
    int status = os_stream_open(sinks->is_only_logged[stream] ? -1 : our_fd, &relay->stream,
                                &relay->child_fd);
    relay->log = log;
    relay->origin_ns = origin_ns;

    if (!line_log_init(&relay->lines, sinks, stream))
        status = UV_EAGAIN;
    uv_mutex_init(&relay->lock);
    uv_cond_init(&relay->finished);
    if (status == 0 && (status = uv_thread_create(&relay->thread, run_relay, relay)) == 0)
        return relay;

    error_set(error, "cannot connect to the command's output: %s", uv_strerror(status));
    release(relay);
    return NULL;
}

int relay_child_fd(const struct relay *relay) {
    return relay->child_fd;
}

void relay_hand_over(struct relay *relay) {
    os_close_and_clear(&relay->child_fd);
}

bool relay_resize(struct relay *relay) {
    return os_stream_resize(relay->stream);
}

void relay_drain(struct relay *relay) {
    uv_mutex_lock(&relay->lock);
    relay->drain_deadline_ns = os_now_ns() + LINGER_NS;
    uv_mutex_unlock(&relay->lock);
    os_stream_interrupt(relay->stream);
}

bool relay_wait(struct relay *relay, int64_t timeout_ns) {
    uv_mutex_lock(&relay->lock);
    if (!relay->is_finished)
        uv_cond_timedwait(&relay->finished, &relay->lock, (uint64_t)timeout_ns);
    bool is_finished = relay->is_finished;
    uv_mutex_unlock(&relay->lock);
    return is_finished;
}

int relay_free(struct relay *relay) {
    uv_mutex_lock(&relay->lock);
    relay->is_cut_off = true;
    line_log_stop_matching(&relay->lines);
    bool is_finished = relay->is_finished;
    int status = relay->show_status;
    uv_mutex_unlock(&relay->lock);

    if (is_finished) {
        uv_thread_join(&relay->thread);
        release(relay);
    }
    return status;
}
