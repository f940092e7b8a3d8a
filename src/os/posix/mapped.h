// A file's pages, seen through a mapping. For the POSIX files of os/ alone.
#pragma once

#include <stdint.h>

// NaN if the system refuses.
double mapped_resident_pages(int fd, uint64_t size_bytes);
// Asks that they be dropped from memory, which macOS does and Linux does not.
int mapped_invalidate(int fd, uint64_t size_bytes);
