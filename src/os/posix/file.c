// Permissions and locks, which libuv does not offer.
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "os/file.h"

int os_make_private_folder(const char *path) {
    int status = os_make_folders(path);
    // FAT and some network shares have no permissions, which is no reason to refuse a run.
    if (status == 0)
        chmod(path, S_IRWXU);
    return status;
}

int os_lock_folder(const char *path) {
    int fd = os_open_read(path);
    if (fd < 0 || flock(fd, LOCK_EX) == 0)
        return fd;
    os_close(fd);
    return -1;
}

int os_claim_file(const char *path, bool waits) {
    int fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (fd < 0)
        return uv_translate_sys_error(errno);
    // A file system without locks is no reason to refuse.
    if (flock(fd, LOCK_EX | (waits ? 0 : LOCK_NB)) == 0 || errno != EWOULDBLOCK)
        return fd;
    close(fd);
    return UV_EAGAIN;
}

void os_empty_file(int fd) {
    uv_fs_t request;
    uv_fs_ftruncate(NULL, &request, fd, 0, NULL);
    uv_fs_req_cleanup(&request);
}
