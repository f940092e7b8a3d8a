#include "os/nofollow.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "os/file.h"

static int status_of(long result) {
    return result < 0 ? uv_translate_sys_error(errno) : (int)result;
}

int os_open_folder_nofollow(const char *root, const char *relative) {
    struct strings names = {0};
    strings_add_split(&names, relative, "/");
    int fd = status_of(open(*root ? root : "/", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    for (size_t i = 0; fd >= 0 && i < names.count; i++) {
        int parent = fd;
        fd = string_equal(names.items[i], "..")
                 ? UV_EINVAL
                 : status_of(openat(parent, names.items[i],
                                    O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
        close(parent);
    }

    strings_free(&names);
    return fd;
}

// A hard link could be planted as well as a symbolic one.
static int open_plain(int folder_fd, const char *name, int flags) {
    if (folder_fd < 0)
        return folder_fd;
    struct stat info;
    int fd = status_of(
        openat(folder_fd, name, flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0644));
    if (fd < 0 || (fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && info.st_nlink <= 1))
        return fd;
    close(fd);
    return UV_EMLINK;
}

int os_read_in(int folder_fd, const char *name, struct text *content) {
    char buffer[4096];
    int fd = open_plain(folder_fd, name, O_RDONLY), count = fd;
    text_clear(content);
    while (fd >= 0 && content->length < 1 << 22 &&
           (count = os_read_at(fd, buffer, sizeof buffer, (int64_t)content->length)) > 0)
        text_add_bytes(content, buffer, (size_t)count);
    os_close(fd);
    return count < 0 ? count : 0;
}

// One write, which is what sysfs takes. The cut is for plain files; sysfs ignores it.
static int overwrite(int fd, const char *value) {
    int status = status_of(pwrite(fd, value, strlen(value), 0));
    if (status < 0)
        return status;
    return ftruncate(fd, status) == 0 || (size_t)status == strlen(value) ? 0 : UV_EIO;
}

int os_write_in(int folder_fd, const char *name, const char *value) {
    int fd = open_plain(folder_fd, name, O_WRONLY);
    if (fd < 0)
        return fd;

    int status = value ? overwrite(fd, value) : 0;
    os_close(fd);
    return status;
}

int os_replace_in(int folder_fd, const char *name, const char *content) {
    char *draft = string_format("%s.tmp", name);
    os_remove_in(folder_fd, draft);
    int fd = open_plain(folder_fd, draft, O_WRONLY | O_CREAT | O_EXCL);
    int status = fd < 0 ? fd : os_write_all(fd, content, strlen(content));
    if (status == 0 && (fchmod(fd, 0644) != 0 || fsync(fd) != 0))
        status = uv_translate_sys_error(errno);
    if (status == 0)
        status = status_of(renameat(folder_fd, draft, folder_fd, name));

    if (status == 0)
        fsync(folder_fd);
    else
        os_remove_in(folder_fd, draft);
    os_close(fd);
    free(draft);
    return status;
}

int os_remove_in(int folder_fd, const char *name) {
    return status_of(unlinkat(folder_fd, name, 0));
}

int os_make_folder_in(int folder_fd, const char *name) {
    if (folder_fd < 0)
        return folder_fd;
    mode_t mask = umask(022); // every user's run must be able to look for a leftover journal
    int status = status_of(mkdirat(folder_fd, name, 0755));
    umask(mask);
    return status == UV_EEXIST ? 0 : status;
}

bool os_is_private_in(int folder_fd, const char *name) {
    struct stat info;
    return fstatat(folder_fd, name, &info, AT_SYMLINK_NOFOLLOW) == 0 && info.st_uid == geteuid() &&
           !(info.st_mode & (S_IWGRP | S_IWOTH));
}

int os_lock_in(int folder_fd, const char *name, const char *note) {
    int fd = open_plain(folder_fd, name, O_RDWR | O_CREAT);
    if (fd < 0)
        return fd;

    if (fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0) {
        close(fd);
        return UV_EBUSY;
    }

    fchmod(fd, 0644);
    overwrite(fd, note);
    return fd;
}

bool os_is_locked_in(int folder_fd, const char *name) {
    struct flock lock = {.l_type = F_RDLCK};
    int fd = open_plain(folder_fd, name, O_RDONLY);
    bool is_locked = fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    os_close(fd);
    return is_locked;
}
