#include "os/posix/mapped.h"

#include <errno.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>
#include <uv.h>

// Mapped a window at a time: a model can be larger than the address space.
enum { WINDOW_PAGES = 16384 };

static int for_each_window(int fd, uint64_t size_bytes,
                           int (*visit)(void *window, size_t length, uint64_t *pages),
                           uint64_t *pages) {
    const size_t window_bytes = WINDOW_PAGES * (size_t)sysconf(_SC_PAGESIZE);
    int reason = 0;
    for (uint64_t offset = 0; offset < size_bytes && !reason; offset += window_bytes) {
        size_t length =
            size_bytes - offset < window_bytes ? (size_t)(size_bytes - offset) : window_bytes;
        void *window = mmap(NULL, length, PROT_READ, MAP_SHARED, fd, (off_t)offset);
        reason = window == MAP_FAILED || visit(window, length, pages) != 0 ? errno : 0;
        if (window != MAP_FAILED)
            munmap(window, length);
    }
    return reason ? uv_translate_sys_error(reason) : 0;
}

static int count_resident(void *window, size_t length, uint64_t *pages) {
    const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    unsigned char flags[WINDOW_PAGES];
    if (mincore(window, length, (void *)flags) != 0)
        return -1;
    for (size_t i = 0; i * page_bytes < length; i++)
        *pages += flags[i] & 1U;
    return 0;
}

double mapped_resident_pages(int fd, uint64_t size_bytes) {
    uint64_t pages = 0;
    return for_each_window(fd, size_bytes, count_resident, &pages) == 0 ? (double)pages : NAN;
}

// NOLINTNEXTLINE(readability-non-const-parameter): it has count_resident's type
static int invalidate(void *window, size_t length, uint64_t *pages) {
    (void)pages;
    return msync(window, length, MS_INVALIDATE);
}

int mapped_invalidate(int fd, uint64_t size_bytes) {
    return for_each_window(fd, size_bytes, invalidate, NULL);
}
