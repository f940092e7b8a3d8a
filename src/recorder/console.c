// The status sits one line below the cursor, which stays where the command left it. So even what
// we never see, such as typed text or ssh's prompt on /dev/tty, lands where it should.
#include "recorder/console.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/parse/parse.h"
#include "base/unicode.h"
#include "os/file.h"
#include "os/terminal.h"

#define ERASE_BELOW "\033[J"
#define MAKE_ROOM_BELOW "\033D\033[A"
#define SAVE_CURSOR "\0337"
#define GO_BELOW "\033[B\r"
#define RESTORE_CURSOR "\0338"

struct console {
    bool has_status, is_terminal[STREAM_COUNT];

    uv_mutex_t screen_lock; // held while writing to the terminal
    bool is_drawn, is_paused, is_mid_line;
    bool is_taken_over; // the command moves the cursor itself

    uv_mutex_t phase_lock;
    char phase[64];
};

struct console *console_create(bool wants_status) {
    struct console *console = alloc_zeroed(1, sizeof *console);
    uv_mutex_init(&console->screen_lock);
    uv_mutex_init(&console->phase_lock);
    console->is_terminal[STREAM_STDOUT] = os_is_terminal(OS_STDOUT);
    console->is_terminal[STREAM_STDERR] = os_is_terminal(OS_STDERR);
    // Whoever reads a pipe, such as tee or less, may write to the same screen without our knowing.
    console->has_status = wants_status && console->is_terminal[STREAM_STDERR] &&
                          !os_is_pipe(OS_STDOUT) && !string_equal(getenv("TERM"), "dumb");
    return console;
}

bool console_has_status(const struct console *console) {
    return console->has_status;
}

static void erase_status(struct console *console) {
    if (console->is_drawn && os_terminal_in_foreground(OS_STDERR))
        os_write_all(OS_STDERR, ERASE_BELOW, strlen(ERASE_BELOW));
    console->is_drawn = false;
}

int console_write(struct console *console, enum stream_id stream, const char *bytes,
                  size_t length) {
    int fd = stream == STREAM_STDOUT ? OS_STDOUT : OS_STDERR;
    if (length == 0 || !console->has_status || !console->is_terminal[stream])
        return os_write_all(fd, bytes, length);

    uv_mutex_lock(&console->screen_lock);
    erase_status(console);
    int status = os_write_all(fd, bytes, length);
    console->is_mid_line = bytes[length - 1] != '\n';
    console->is_taken_over |= ansi_leaves_line(bytes, length);
    uv_mutex_unlock(&console->screen_lock);
    return status;
}

void console_set_phase(struct console *console, const char *phase) {
    uv_mutex_lock(&console->phase_lock);
    snprintf(console->phase, sizeof console->phase, "%s", phase);
    uv_mutex_unlock(&console->phase_lock);
}

static char *compose_status(struct console *console, const char *figures) {
    uv_mutex_lock(&console->phase_lock);
    char *phase = unicode_printable(console->phase);
    uv_mutex_unlock(&console->phase_lock);
    size_t columns = os_terminal_columns(OS_STDERR);
    if (columns == 0)
        columns = 80;

    char *line = string_format("[infermeter] %.*s%s%s", (int)os_text_fit(phase, columns / 3), phase,
                               *phase ? "  " : "", figures);
    // Short of the last column, where some terminals wrap.
    char *drawing =
        string_format(ERASE_BELOW MAKE_ROOM_BELOW SAVE_CURSOR GO_BELOW "%.*s" RESTORE_CURSOR,
                      (int)os_text_fit(line, columns - 1), line);
    free(line);
    free(phase);
    return drawing;
}

void console_draw_status(struct console *console, const char *figures) {
    char *drawing = compose_status(console, figures);
    uv_mutex_lock(&console->screen_lock);
    if (console->is_paused || console->is_mid_line || console->is_taken_over ||
        !os_terminal_in_foreground(OS_STDERR) || !os_terminal_in_line_mode(OS_STDERR))
        erase_status(console);
    else
        console->is_drawn = os_write_all(OS_STDERR, drawing, strlen(drawing)) == 0;
    uv_mutex_unlock(&console->screen_lock);
    free(drawing);
}

void console_pause_status(struct console *console, bool is_paused) {
    uv_mutex_lock(&console->screen_lock);
    console->is_paused = is_paused;
    erase_status(console);
    uv_mutex_unlock(&console->screen_lock);
}

void console_free(struct console *console) {
    if (!console)
        return;
    uv_mutex_destroy(&console->screen_lock);
    uv_mutex_destroy(&console->phase_lock);
    free(console);
}
