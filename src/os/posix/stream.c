// The command keeps our stdin and controlling terminal, so keys, prompts and job control need no
// relay. Only its outputs go through pseudo-terminals, which control nothing.
#include "os/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>
#include <uv.h>

#include "base/units.h"
#include "os/file.h"
#include "os/terminal.h"

struct os_stream {
    int our_fd, read_fd;
    uv_file wake[2];
    bool is_terminal, was_interrupted, changed_modes;
    struct termios first_modes, last_modes;
};

static bool open_terminal(struct os_stream *stream, int ends[2]) {
    if (tcgetattr(stream->our_fd, &stream->first_modes) != 0)
        return false;
    int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    const char *name =
        master >= 0 && grantpt(master) == 0 && unlockpt(master) == 0 ? ptsname(master) : NULL;
    int slave = name ? open(name, O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;

    // Our terminal adds the CRs, and the log gets the bytes as they were written.
    stream->last_modes = stream->first_modes;
    stream->last_modes.c_oflag &= ~(tcflag_t)OPOST;
    if (slave < 0 || tcsetattr(slave, TCSANOW, &stream->last_modes) != 0) {
        os_close(master);
        os_close(slave);
        return false;
    }

    ends[0] = master;
    ends[1] = slave;
    return true;
}

int os_stream_open(int our_fd, struct os_stream **opened, int *child_fd) {
    struct os_stream *stream = *opened = alloc_bytes(sizeof *stream);
    *stream = (struct os_stream){.our_fd = our_fd, .wake = {-1, -1}};

    int ends[2] = {-1, -1}, status = os_pipe(stream->wake);
    stream->is_terminal = status == 0 && open_terminal(stream, ends);
    if (status == 0 && !stream->is_terminal)
        status = os_pipe(ends);

    stream->read_fd = ends[0];
    *child_fd = ends[1];
    os_stream_resize(stream);
    return status;
}

int os_pipe(int ends[2]) {
    return uv_pipe(ends, 0, 0);
}

// Curses programs set keyboard modes on their output, but the keys come from the real terminal.
static void pass_on_modes(struct os_stream *stream) {
    struct termios modes, *last = &stream->last_modes;
    if (tcgetattr(stream->read_fd, &modes) != 0 ||
        (modes.c_lflag == last->c_lflag && modes.c_iflag == last->c_iflag &&
         memcmp(modes.c_cc, last->c_cc, sizeof modes.c_cc) == 0))
        return;
    *last = modes;
    modes.c_oflag = stream->first_modes.c_oflag;
    if (os_terminal_in_foreground(stream->our_fd))
        stream->changed_modes |= tcsetattr(stream->our_fd, TCSANOW, &modes) == 0;
}

int os_stream_read(struct os_stream *stream, char *buffer, size_t size, int64_t timeout_ns) {
    int wake_fd = stream->was_interrupted ? -1 : stream->wake[0];
    // A change of modes raises no event, and may come after the last output before a key is read.
    bool watches_modes = stream->is_terminal && timeout_ns < 0;
    if (!os_wait_readable(stream->read_fd, wake_fd, watches_modes ? 250 * MS : timeout_ns)) {
        stream->was_interrupted |= os_wait_readable(wake_fd, -1, 0);
        if (stream->is_terminal)
            pass_on_modes(stream);
        return OS_STREAM_QUIET;
    }

    ssize_t count = read(stream->read_fd, buffer, size);
    if (count < 0) // a pseudo-terminal ends with EIO
        return errno == EINTR || errno == EAGAIN ? OS_STREAM_QUIET : OS_STREAM_END;

    if (stream->is_terminal)
        pass_on_modes(stream);
    return (int)count;
}

void os_stream_interrupt(struct os_stream *stream) {
    os_write_all(stream->wake[1], "", 1);
}

void os_stream_hang_up(struct os_stream *stream) {
    if (!stream->is_terminal) // another thread may be resizing a terminal
        os_close_and_clear(&stream->read_fd);
}

bool os_stream_resize(struct os_stream *stream) {
    struct winsize ours, theirs;
    return stream->is_terminal && ioctl(stream->our_fd, TIOCGWINSZ, &ours) == 0 &&
           ioctl(stream->read_fd, TIOCGWINSZ, &theirs) == 0 &&
           memcmp(&ours, &theirs, sizeof ours) != 0 &&
           ioctl(stream->read_fd, TIOCSWINSZ, &ours) == 0;
}

void os_stream_close(struct os_stream *stream) {
    if (stream->changed_modes && os_terminal_in_foreground(stream->our_fd))
        tcsetattr(stream->our_fd, TCSANOW, &stream->first_modes);
    os_close(stream->read_fd);
    os_close(stream->wake[0]);
    os_close(stream->wake[1]);
    free(stream);
}
