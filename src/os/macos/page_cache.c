#include "os/page_cache.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "os/file.h"
#include "os/posix/mapped.h"

const char *os_cache_why_hidden(int fd, const char *path, const char **fix) {
    (void)fd, (void)path, (void)fix;
    return NULL;
}

double os_cache_resident_bytes(int fd, uint64_t size_bytes) {
    double pages = 0;
    if (mapped_visit(fd, size_bytes, &pages) != 0)
        return NAN;
    return fmin(pages * (double)sysconf(_SC_PAGESIZE), (double)size_bytes);
}

int os_cache_evict(int fd) {
    fsync(fd); // dirty pages cannot be dropped
    return mapped_visit(fd, os_size_bytes(fd), NULL);
}

void os_cache_stop_readahead(int fd) {
    fcntl(fd, F_RDAHEAD, 0);
}
