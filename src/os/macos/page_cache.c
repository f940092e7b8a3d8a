#include "os/page_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "os/posix/mapped.h"

const char *os_cache_why_hidden(int fd, const char *path, const char **fix) {
    (void)fd, (void)path, (void)fix;
    return NULL;
}

double os_cache_resident_bytes(int fd, uint64_t size_bytes) {
    double bytes = mapped_resident_pages(fd, size_bytes) * (double)sysconf(_SC_PAGESIZE);
    return isnan(bytes) ? NAN : fmin(bytes, (double)size_bytes);
}

int os_cache_evict(int fd) {
    struct stat info;
    fsync(fd); // dirty pages cannot be dropped
    return fstat(fd, &info) == 0 ? mapped_invalidate(fd, (uint64_t)info.st_size)
                                 : uv_translate_sys_error(errno);
}

void os_cache_stop_readahead(int fd) {
    fcntl(fd, F_RDAHEAD, 0);
}
