// Always a pipe: a pseudo-console would redraw the command's output instead of passing its bytes.
#include "os/stream.h"

#include <stdlib.h>

#include "os/file.h"
#include "os/windows/native.h"

struct os_stream {
    int read_fd;
    HANDLE wake;
};

int os_stream_open(int our_fd, struct os_stream **opened, int *child_fd) {
    (void)our_fd;
    HANDLE wake = CreateEventW(NULL, FALSE, FALSE, NULL);
    int ends[2] = {-1, -1}, status = wake ? os_pipe(ends) : native_status();

    *opened = alloc_bytes(sizeof **opened);
    **opened = (struct os_stream){ends[0], wake};
    *child_fd = ends[1];
    return status;
}

int os_stream_read(struct os_stream *stream, char *buffer, size_t size, int64_t timeout_ns) {
    if (!pipes_wait((int[]){stream->read_fd, -1}, stream->wake, timeout_ns))
        return OS_STREAM_QUIET;
    int count = pipe_read(stream->read_fd, buffer, size);
    if (count < 0)
        return OS_STREAM_END;
    return count == 0 ? OS_STREAM_QUIET : count;
}

void os_stream_interrupt(struct os_stream *stream) {
    SetEvent(stream->wake);
}

void os_stream_hang_up(struct os_stream *stream) {
    os_close_and_clear(&stream->read_fd);
}

bool os_stream_resize(struct os_stream *stream) {
    (void)stream;
    return false;
}

void os_stream_close(struct os_stream *stream) {
    os_close(stream->read_fd);
    CloseHandle(stream->wake);
    free(stream);
}
