// Permissions and locks. A file that is open without sharing is a lock. Unlike LockFile's, it
// passes to a child with the handle.
#include <stdlib.h>

#include "os/file.h"
#include "os/windows/native.h"

#include <sddl.h>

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

    if (status == UV_EBUSY)
        return UV_EAGAIN;
    return status == 0 ? uv_open_osfhandle(file) : status;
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

// Full access for this account and the system, passed on to new files, and nothing inherited. It
// names the account because what an elevated process makes is owned by all administrators.
static char *describe_access(void) {
    union {
        TOKEN_USER user;
        char bytes[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
    } token_user;
    HANDLE token;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))
        return NULL;

    char *account = NULL, *access = NULL;
    if (GetTokenInformation(token, TokenUser, &token_user, sizeof token_user, &(DWORD){0}) &&
        ConvertSidToStringSidA(token_user.user.User.Sid, &account))
        access = string_format("D:P(A;OICI;FA;;;%s)(A;OICI;FA;;;SY)", account);
    LocalFree(account);
    CloseHandle(token);
    return access;
}

int os_make_private_folder(const char *path) {
    int status = os_make_folders(path);
    char *access = status == 0 ? describe_access() : NULL;
    wchar_t *wide = native_wide(path);
    PSECURITY_DESCRIPTOR descriptor = NULL;

    // FAT and some network shares have no permissions, which is no reason to refuse a run.
    if (access && ConvertStringSecurityDescriptorToSecurityDescriptorA(access, SDDL_REVISION_1,
                                                                       &descriptor, NULL))
        SetFileSecurityW(wide, DACL_SECURITY_INFORMATION, descriptor);

    LocalFree(descriptor);
    free(wide);
    free(access);
    return status;
}
