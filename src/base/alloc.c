// Allocation that ends the program when memory runs out.
#include "base/alloc.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static void *checked(void *memory) {
    if (!memory) {
        fputs("infermeter: out of memory\n", stderr);
        _Exit(125);
    }
    return memory;
}

void *alloc_bytes(size_t size) {
    return checked(malloc(size ? size : 1));
}

void *alloc_zeroed(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size));
}

void *alloc_resize(void *items, size_t count, size_t size) {
    if (count > SIZE_MAX / size)
        return checked(NULL);
    return checked(realloc(items, max_size(count, 1) * size));
}
