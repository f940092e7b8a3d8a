#include "os/pipes.h"

#include <stdlib.h>
#include <string.h>

#include "os/file.h"
#include "os/stream.h"
#include "os/windows/pipe.h"

// Windows cannot say how much a pipe would take, so a write goes on in the background.
struct os_pending_write {
    OVERLAPPED progress;
    char bytes[];
};

int os_duplex_open(struct os_duplex *duplex) {
    uv_file input[2] = {-1, -1}, output[2] = {-1, -1};
    int status = uv_pipe(input, 0, UV_NONBLOCK_PIPE);
    status = status < 0 ? status : os_pipe(output);
    *duplex = (struct os_duplex){.to_child = input[1],
                                 .child_stdin = input[0],
                                 .from_child = output[0],
                                 .child_stdout = output[1]};
    return status;
}

void os_duplex_hand_over(struct os_duplex *duplex) {
    os_close(duplex->child_stdin);
    os_close(duplex->child_stdout);
    duplex->child_stdin = duplex->child_stdout = -1;
}

static void free_write(struct os_duplex *duplex) {
    CloseHandle(duplex->writing->progress.hEvent);
    free(duplex->writing);
    duplex->writing = NULL;
}

static void start_write(struct os_duplex *duplex, const char *bytes, size_t size) {
    struct os_pending_write *write = duplex->writing = alloc_zeroed(1, sizeof *write + size);
    write->progress.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL);
    memcpy(write->bytes, bytes, size);
    if (WriteFile(uv_get_osfhandle(duplex->to_child), write->bytes, (DWORD)size, NULL,
                  &write->progress) ||
        GetLastError() != ERROR_IO_PENDING)
        free_write(duplex); // done, or the child has closed its input and so will not answer
}

bool os_duplex_exchange(struct os_duplex *duplex, const struct text *outgoing, size_t *sent,
                        struct text *incoming, int64_t timeout_ns) {
    if (duplex->writing && WaitForSingleObject(duplex->writing->progress.hEvent, 0) == 0)
        free_write(duplex);
    if (!duplex->writing && *sent < outgoing->length && duplex->to_child >= 0) {
        start_write(duplex, outgoing->data + *sent, outgoing->length - *sent);
        *sent = outgoing->length;
    }
    if (!pipes_wait((int[]){duplex->from_child, -1},
                    duplex->writing ? duplex->writing->progress.hEvent : NULL, timeout_ns))
        return true;
    char buffer[1 << 16];
    int count = pipe_read(duplex->from_child, buffer, sizeof buffer);
    if (count > 0)
        text_add_bytes(incoming, buffer, (size_t)count);
    return count >= 0;
}

void os_duplex_end_input(struct os_duplex *duplex) {
    if (duplex->writing) {
        CancelIoEx(uv_get_osfhandle(duplex->to_child), &duplex->writing->progress);
        WaitForSingleObject(duplex->writing->progress.hEvent, INFINITE);
        free_write(duplex);
    }
    os_close(duplex->to_child);
    duplex->to_child = -1;
}

void os_duplex_close(struct os_duplex *duplex) {
    os_duplex_hand_over(duplex);
    os_duplex_end_input(duplex);
    os_close(duplex->from_child);
    duplex->from_child = -1;
}
