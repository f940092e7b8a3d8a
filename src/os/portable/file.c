// Every system's files, through libuv's synchronous calls.
#include "os/file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

#include "os/system.h"

static _Thread_local struct {
    os_file_observer *tell;
    void *context;
} observer;

void os_observe_files(os_file_observer *tell, void *context) {
    observer.tell = tell;
    observer.context = context;
}

static void note_use(const char *path, bool is_opened) {
    if (observer.tell)
        observer.tell(observer.context, path, is_opened);
}

static int finish(uv_fs_t *request, int result) {
    uv_fs_req_cleanup(request);
    return result;
}

static int open_with(const char *path, int flags) {
    uv_fs_t request;
    return finish(&request, uv_fs_open(NULL, &request, path, flags, 0666, NULL));
}

const char *os_error_text(int code) {
    switch (code) {
    case OS_NOT_ON_WINDOWS:
        return "infermeter cannot do that on Windows";
    case OS_NO_PROGRAM:
        return "it is not a Windows program; put its interpreter before it";
    case OS_UNSAFE_ARGUMENT:
        return "a batch file cannot be given an argument with %, a quote or a line break";
    case OS_LINE_TOO_LONG:
        return "a line is over 16 MiB";
    default:
        return uv_strerror(code);
    }
}

int os_open_read(const char *path) {
    note_use(path, true);
    return open_with(path, UV_FS_O_RDONLY | UV_FS_O_NONBLOCK | UV_FS_O_NOCTTY);
}

int os_open_stream(const char *path) {
    note_use(path, true);
    return open_with(path, UV_FS_O_RDONLY | UV_FS_O_NOCTTY);
}

int os_create(const char *path) {
    return open_with(path, UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_EXCL);
}

// libuv closes past the C library, so ThreadSanitizer would take the number's next use for a race.
void os_close(int fd) {
    if (fd >= 0)
        close(fd);
}

void os_close_and_clear(int *fd) {
    os_close(*fd);
    *fd = -1;
}

int os_read_at(int fd, char *buffer, size_t size, int64_t offset) {
    uv_fs_t request;
    uv_buf_t into = uv_buf_init(buffer, (unsigned)size);
    return finish(&request, uv_fs_read(NULL, &request, fd, &into, 1, offset, NULL));
}

bool os_read_text(int fd, char *text, size_t size) {
    int count = fd < 0 ? 0 : os_read_at(fd, text, size - 1, 0);
    text[count > 0 ? count : 0] = '\0';
    return count > 0;
}

bool os_read_small_file(const char *path, char *text, size_t size) {
    int fd = os_open_read(path);
    bool was_read = os_read_text(fd, text, size);
    os_close(fd);
    return was_read;
}

int os_write_all(int fd, const char *bytes, size_t size) {
    while (size > 0) {
        uv_fs_t request;
        uv_buf_t from = uv_buf_init((char *)bytes, size < 1 << 30 ? (unsigned)size : 1 << 30);
        int written = finish(&request, uv_fs_write(NULL, &request, fd, &from, 1, -1, NULL));
        if (written == UV_EAGAIN) { // someone else made a shared terminal or pipe non-blocking
            uv_sleep(1);
            continue;
        }

        if (written <= 0)
            return written ? written : UV_EIO;

        bytes += written;
        size -= (size_t)written;
    }
    return 0;
}

int os_file_info(const char *path, struct os_file_info *info) {
    note_use(path, false);
    uv_fs_t request;
    int status = uv_fs_stat(NULL, &request, path, NULL);
    *info = (struct os_file_info){0};

    if (status == 0) {
        const uv_stat_t *found = &request.statbuf;
        *info = (struct os_file_info){.is_regular = (found->st_mode & S_IFMT) == S_IFREG,
                                      .is_folder = (found->st_mode & S_IFMT) == S_IFDIR,
                                      .size_bytes = found->st_size,
                                      .device = found->st_dev,
                                      .inode = found->st_ino};
        info->modified_unix_ns =
            (int64_t)found->st_mtim.tv_sec * 1000000000 + found->st_mtim.tv_nsec;
    }
    return finish(&request, status);
}

uint64_t os_size_bytes(int fd) {
    uv_fs_t request;
    int status = uv_fs_fstat(NULL, &request, fd, NULL);
    uint64_t size_bytes = status == 0 ? request.statbuf.st_size : 0;
    uv_fs_req_cleanup(&request);
    return size_bytes;
}

bool os_exists(const char *path) {
    struct os_file_info info;
    return os_file_info(path, &info) == 0;
}

char *os_real_path(const char *path) {
    note_use(path, false);
    uv_fs_t request;
    char *real = uv_fs_realpath(NULL, &request, path, NULL) == 0 ? string_copy(request.ptr) : NULL;
    uv_fs_req_cleanup(&request);
    return real;
}

int os_list_folder(const char *path, struct strings *names) {
    note_use(path, false);
    uv_fs_t request;
    uv_dirent_t entry;
    int status = uv_fs_scandir(NULL, &request, path, 0, NULL);
    while (status >= 0 && uv_fs_scandir_next(&request, &entry) == 0)
        strings_add(names, entry.name);
    strings_sort_natural(names);
    return finish(&request, status < 0 ? status : 0);
}

int os_make_folder(const char *path) {
    uv_fs_t request;
    return finish(&request, uv_fs_mkdir(NULL, &request, path, 0777, NULL));
}

int os_make_folders(const char *path) {
    int status = 0;
    for (const char *slash = path; (slash = strpbrk(slash, OS_SEPARATORS)); slash++) {
        char *parent = string_slice(path, (size_t)(slash - path));
        // The \\server of a Windows share is no folder, and yet what is below it exists.
        if (*parent && os_exists(parent))
            status = 0;
        else if (*parent && (status == 0 || status == UV_EEXIST))
            status = os_make_folder(parent);
        free(parent);
    }

    struct os_file_info info;
    if (os_file_info(path, &info) == 0 && info.is_folder)
        return 0;
    return status < 0 && status != UV_EEXIST ? status : os_make_folder(path);
}

int os_remove_file(const char *path) {
    uv_fs_t request;
    return finish(&request, uv_fs_unlink(NULL, &request, path, NULL));
}

int os_remove_folder(const char *path) {
    uv_fs_t request;
    return finish(&request, uv_fs_rmdir(NULL, &request, path, NULL));
}

int os_make_unique_folder(char *path) {
    uv_fs_t request;
    int status = uv_fs_mkdtemp(NULL, &request, path, NULL);
    if (status == 0)
        memcpy(path, request.path, strlen(path) + 1);
    return finish(&request, status);
}

int os_rename(const char *from, const char *to) {
    uv_fs_t request;
    return finish(&request, uv_fs_rename(NULL, &request, from, to, NULL));
}

int os_make_link(const char *path, const char *target) {
    uv_fs_t request;
    return finish(&request, uv_fs_symlink(NULL, &request, target, path, 0, NULL));
}

int os_read_file(const char *path, size_t limit_bytes, struct text *content) {
    int fd = os_open_stream(path), count = fd;
    char buffer[4096];
    text_add(content, "");
    while (fd >= 0 && content->length <= limit_bytes &&
           (count = os_read_at(fd, buffer, sizeof buffer, -1)) > 0)
        text_add_bytes(content, buffer, (size_t)count);
    os_close(fd);
    return count > 0 ? UV_EFBIG : count;
}

int os_load_file(const char *path, int limit_mib, struct text *content, struct error *error) {
    int status = os_read_file(path, (size_t)limit_mib << 20, content);
    if (status == UV_EFBIG)
        error_set(error, "cannot read %s: it is over %d MiB", path, limit_mib);
    else if (status < 0)
        error_set(error, "cannot read %s: %s", path, os_error_text(status));
    return status;
}

// Takes the result of an open, so that callers have one status to check.
static int write_and_close(int fd, const char *bytes, size_t size) {
    if (fd < 0)
        return fd;
    uv_fs_t request;
    int status = os_write_all(fd, bytes, size);
    int closed = finish(&request, uv_fs_close(NULL, &request, fd, NULL));
    return status < 0 ? status : closed;
}

// Takes over `draft`, which `fd` is the result of opening.
static int write_draft(char *draft, int fd, const char *path, const char *bytes, size_t size) {
    int status = write_and_close(fd, bytes, size);
    if (status == 0)
        status = os_rename(draft, path);

    if (status < 0)
        os_remove_file(draft);
    free(draft);
    return status;
}

int os_replace_file(const char *path, const char *bytes, size_t size) {
    char *draft = string_format("%s.%d.tmp", path, (int)uv_os_getpid());
    return write_draft(draft, os_create(draft), path, bytes, size);
}

int os_rewrite_file(const char *path, const char *bytes, size_t size) {
    char *draft = string_format("%s.%d.tmp", path, (int)uv_os_getpid());
    uv_fs_t request;
    // A copy has the permissions, and cannot be opened if they forbid writing.
    int status =
        finish(&request, uv_fs_copyfile(NULL, &request, path, draft, UV_FS_COPYFILE_EXCL, NULL));
    int fd = status < 0 ? status : open_with(draft, UV_FS_O_WRONLY | UV_FS_O_TRUNC | UV_FS_O_SYNC);
    return write_draft(draft, fd, path, bytes, size);
}

int os_overwrite_file(const char *path, const char *bytes, size_t size) {
    int fd = open_with(path, UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_TRUNC);
    return write_and_close(fd, bytes, size);
}
