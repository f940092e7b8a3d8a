#include "os/pipes.h"

#include <stdlib.h>
#include <string.h>

#include "os/file.h"
#include "os/stream.h"
#include "os/windows/native.h"

// Windows cannot say how much a pipe would take, so a write goes on in the background.
struct os_pending_write {
    OVERLAPPED progress;
    char bytes[];
};

static void free_write(struct os_pipes *pipes) {
    CloseHandle(pipes->writing->progress.hEvent);
    free(pipes->writing);
    pipes->writing = NULL;
}

static void start_write(struct os_pipes *pipes, const char *bytes, size_t size) {
    struct os_pending_write *write = pipes->writing = alloc_zeroed(1, sizeof *write + size);
    write->progress.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL);
    memcpy(write->bytes, bytes, size);
    if (WriteFile(uv_get_osfhandle(pipes->to_child), write->bytes, (DWORD)size, NULL,
                  &write->progress) ||
        GetLastError() != ERROR_IO_PENDING)
        free_write(pipes); // done, or the child has closed its input and so will not answer
}

bool os_pipes_exchange(struct os_pipes *pipes, const struct text *outgoing, size_t *sent,
                       struct text *incoming, int64_t timeout_ns) {
    if (pipes->writing && WaitForSingleObject(pipes->writing->progress.hEvent, 0) == 0)
        free_write(pipes);

    if (!pipes->writing && *sent < outgoing->length && pipes->to_child >= 0) {
        start_write(pipes, outgoing->data + *sent, outgoing->length - *sent);
        *sent = outgoing->length;
    }

    if (!pipes_wait((int[]){pipes->from_child, -1},
                    pipes->writing ? pipes->writing->progress.hEvent : NULL, timeout_ns))
        return true;

    char buffer[1 << 16];
    int count = pipe_read(pipes->from_child, buffer, sizeof buffer);
    if (count > 0)
        text_add_bytes(incoming, buffer, (size_t)count);
    return count >= 0;
}

void os_pipes_end_input(struct os_pipes *pipes) {
    if (pipes->writing) {
        CancelIoEx(uv_get_osfhandle(pipes->to_child), &pipes->writing->progress);
        WaitForSingleObject(pipes->writing->progress.hEvent, INFINITE);
        free_write(pipes);
    }
    os_close_and_clear(&pipes->to_child);
}
