#include "os/windows/native.h"

#include <sddl.h>
#include <stdlib.h>

#include "os/file.h"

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
