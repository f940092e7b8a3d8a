// Waiting on pipes, which Windows allows only through a read that is under way.
#include "os/stream.h"
#include "os/windows/native.h"

int os_pipe(int ends[2]) {
    return uv_pipe(ends, UV_NONBLOCK_PIPE, 0);
}

static bool can_be_read(int fd) {
    DWORD waiting_bytes;
    return fd >= 0 && (!PeekNamedPipe(uv_get_osfhandle(fd), NULL, 0, NULL, &waiting_bytes, NULL) ||
                       waiting_bytes > 0);
}

// A read of no bytes ends when some arrive, and takes none of them.
bool pipes_wait(const int pipes[2], HANDLE other, int64_t timeout_ns) {
    if (timeout_ns == 0 || can_be_read(pipes[0]))
        return can_be_read(pipes[0]);

    OVERLAPPED reads[2] = {0};
    HANDLE events[3] = {other};
    DWORD count = other ? 1 : 0, timeout_ms = native_timeout_ms(timeout_ns), bytes;
    bool is_pending[2] = {false, false};
    char nothing;

    for (size_t i = 0; i < 2; i++) {
        if (pipes[i] < 0)
            continue;
        events[count++] = reads[i].hEvent = CreateEventW(NULL, TRUE, FALSE, NULL);
        is_pending[i] = !ReadFile(uv_get_osfhandle(pipes[i]), &nothing, 0, NULL, &reads[i]) &&
                        GetLastError() == ERROR_IO_PENDING;
        if (!is_pending[i])
            timeout_ms = 0;
    }

    if (count)
        WaitForMultipleObjects(count, events, FALSE, timeout_ms);
    else
        Sleep(timeout_ms);

    for (size_t i = 0; i < 2; i++) {
        if (is_pending[i]) {
            CancelIoEx(uv_get_osfhandle(pipes[i]), &reads[i]);
            GetOverlappedResult(uv_get_osfhandle(pipes[i]), &reads[i], &bytes, TRUE);
        }
        if (reads[i].hEvent)
            CloseHandle(reads[i].hEvent);
    }
    return can_be_read(pipes[0]);
}

bool os_wait_readable(int fd, int wake_fd, int64_t timeout_ns) {
    return pipes_wait((int[]){fd, wake_fd}, NULL, timeout_ns);
}

int pipe_read(int fd, char *buffer, size_t size) {
    HANDLE pipe = uv_get_osfhandle(fd);
    OVERLAPPED read = {0};
    DWORD count;
    bool ok =
        (ReadFile(pipe, buffer, (DWORD)size, NULL, &read) || GetLastError() == ERROR_IO_PENDING) &&
        GetOverlappedResult(pipe, &read, &count, TRUE);
    return ok ? (int)count : UV_EOF;
}
