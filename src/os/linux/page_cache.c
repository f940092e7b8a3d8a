#include "os/page_cache.h"

#include <fcntl.h>
#include <math.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <uv.h>

#include "os/posix/mapped.h"

enum {
    CACHESTAT = 451, // Linux 6.5, and missing from older headers
    OVERLAYFS_MAGIC = 0x794C7630,
    ZFS_MAGIC = 0x2FC12FC1,
};

static bool is_on(int fd, long magic) {
    struct statfs filesystem;
    return fstatfs(fd, &filesystem) == 0 && (long)filesystem.f_type == magic;
}

// O_NOATIME is allowed to the owner and to CAP_FOWNER, which is the kernel's own test here.
static bool counts_as_owner(int fd) {
    int flags = fcntl(fd, F_GETFL);
    return flags >= 0 && fcntl(fd, F_SETFL, flags | O_NOATIME) == 0;
}

const char *os_cache_why_hidden(int fd, const char *path, const char **fix) {
    if (is_on(fd, ZFS_MAGIC)) {
        *fix = "put the file on another file system";
        return "ZFS caches files outside the page cache";
    }
    if (counts_as_owner(fd) || faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0)
        return NULL;
    // To anyone else mincore reports every page as cached.
    *fix = "make the file yours with chown, or use a copy of your own";
    return "the kernel shows what is cached only to a file's owner and to those who may write it";
}

double os_cache_resident_bytes(int fd, uint64_t size_bytes) {
    // On an overlay, cachestat looks at the overlay's own file, which never holds a page.
    uint64_t whole_file[2] = {0, 0}, counts[5];
    double pages = 0;
    if (!is_on(fd, OVERLAYFS_MAGIC) && syscall(CACHESTAT, fd, whole_file, counts, 0) == 0)
        pages = (double)counts[0];
    else if (mapped_visit(fd, size_bytes, &pages) != 0)
        return NAN;
    return fmin(pages * (double)sysconf(_SC_PAGESIZE), (double)size_bytes);
}

int os_cache_evict(int fd) {
    fdatasync(fd); // dirty pages cannot be dropped
    int reason = posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    return reason ? uv_translate_sys_error(reason) : 0;
}

void os_cache_stop_readahead(int fd) {
    posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
}
