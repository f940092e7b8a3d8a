// A file that is open without sharing is a lock. Unlike LockFile's, it passes to a child with the
// handle.
#include "os/file.h"

#include <stdlib.h>

#include "os/windows/native.h"

enum { RETRY_MS = 100 };

static int open_alone(const char *path, DWORD flags, bool waits) {
    wchar_t *wide = native_wide(path);
    HANDLE file;
    int status;
    do {
        file = CreateFileW(wide, GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_DELETE,
                           NULL, OPEN_ALWAYS, flags, NULL);
        status = file == INVALID_HANDLE_VALUE ? native_status() : 0;
        if (status == UV_EBUSY && waits)
            Sleep(RETRY_MS);
    } while (status == UV_EBUSY && waits);
    free(wide);
    return status == 0 ? uv_open_osfhandle(file) : status == UV_EBUSY ? UV_EAGAIN : status;
}

int os_lock_folder(const char *path) {
    char *lock = string_format("%s/.lock", path);
    int fd = open_alone(lock, FILE_FLAG_DELETE_ON_CLOSE, true);
    free(lock);
    return fd;
}

int os_claim_file(const char *path, bool waits) {
    return open_alone(path, FILE_ATTRIBUTE_NORMAL, waits);
}

// The next child shares our position in it.
void os_empty_file(int fd) {
    SetFilePointer(uv_get_osfhandle(fd), 0, NULL, FILE_BEGIN);
    SetEndOfFile(uv_get_osfhandle(fd));
}
