// Libraries that are loaded while the program runs.
#pragma once

#include <stddef.h>

#include "base/error.h"

// A function, and where its address goes in a struct of pointers to functions.
struct os_symbol {
    const char *name;
    size_t offset;
};

// Fails unless it has them all. The library stays loaded: a stuck thread may still be inside it.
bool os_library_load(const char *path, const struct os_symbol *symbols, size_t count,
                     void *functions, struct error *error);
