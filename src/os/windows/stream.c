// Always a pipe: a pseudo-console would redraw the command's output instead of passing its bytes.
#include "os/stream.h"

#include <stdlib.h>

#include "os/file.h"
#include "os/windows/pipe.h"

struct os_stream {
    int ends[2]; // ours, then the child's
    HANDLE wake;
};

struct os_stream *os_stream_open(int our_fd, int *status) {
    (void)our_fd;
    struct os_stream *stream = alloc_zeroed(1, sizeof *stream);
    *stream = (struct os_stream){{-1, -1}, CreateEventW(NULL, FALSE, FALSE, NULL)};
    *status = stream->wake ? os_pipe(stream->ends) : native_status();
    if (*status == 0)
        return stream;
    os_stream_close(stream);
    return NULL;
}

int os_stream_child_fd(const struct os_stream *stream) {
    return stream->ends[1];
}

void os_stream_hand_over(struct os_stream *stream) {
    os_close(stream->ends[1]);
    stream->ends[1] = -1;
}

int os_stream_read(struct os_stream *stream, char *buffer, size_t size, int64_t timeout_ns) {
    if (!pipes_wait((int[]){stream->ends[0], -1}, stream->wake, timeout_ns))
        return OS_STREAM_QUIET;
    int count = pipe_read(stream->ends[0], buffer, size);
    return count < 0 ? OS_STREAM_END : count == 0 ? OS_STREAM_QUIET : count;
}

void os_stream_interrupt(struct os_stream *stream) {
    SetEvent(stream->wake);
}

void os_stream_hang_up(struct os_stream *stream) {
    os_close(stream->ends[0]);
    stream->ends[0] = -1;
}

bool os_stream_resize(struct os_stream *stream) {
    (void)stream;
    return false;
}

void os_stream_close(struct os_stream *stream) {
    if (!stream)
        return;
    os_close(stream->ends[0]);
    os_close(stream->ends[1]);
    CloseHandle(stream->wake);
    free(stream);
}
