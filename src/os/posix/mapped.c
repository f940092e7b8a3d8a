#include "os/posix/mapped.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>
#include <uv.h>

// Mapped a window at a time: a model can be larger than the address space.
enum { WINDOW_PAGES = 16384 };

static int count_resident(void *window, size_t length, size_t page_bytes, double *pages) {
    unsigned char flags[WINDOW_PAGES];
    if (mincore(window, length, (void *)flags) != 0)
        return -1;

    size_t resident = 0;
    for (size_t i = 0; i * page_bytes < length; i++)
        resident += flags[i] & 1U;
    *pages += (double)resident;
    return 0;
}

int mapped_visit(int fd, uint64_t size_bytes, double *resident_pages) {
    const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE),
                 window_bytes = WINDOW_PAGES * page_bytes;
    for (uint64_t offset = 0; offset < size_bytes; offset += window_bytes) {
        size_t length =
            size_bytes - offset < window_bytes ? (size_t)(size_bytes - offset) : window_bytes;
        void *window = mmap(NULL, length, PROT_READ, MAP_SHARED, fd, (off_t)offset);
        if (window == MAP_FAILED)
            return uv_translate_sys_error(errno);

        int result = resident_pages ? count_resident(window, length, page_bytes, resident_pages)
                                    : msync(window, length, MS_INVALIDATE);
        int reason = errno;
        munmap(window, length);
        if (result != 0)
            return uv_translate_sys_error(reason);
    }
    return 0;
}
