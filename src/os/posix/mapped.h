// A file's pages, seen through a mapping. For the POSIX files of os/ alone.
#pragma once

#include <stdint.h>

// Adds the number of pages in memory to `resident_pages`. With NULL for that, it asks that they be
// dropped, which macOS does and Linux does not. Returns 0 or a negative libuv code.
int mapped_visit(int fd, uint64_t size_bytes, double *resident_pages);
