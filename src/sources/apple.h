// Apple's private interfaces are loaded while the program runs, so that building needs no SDK, and
// so that a stand-in can play them on any system.
#pragma once

#include "os/library.h"
#include "sources/source.h"

// Loads them from `usual_path`, or from the library that the user named. False where there are
// none.
bool apple_load(struct discovery *discovery, const char *usual_path,
                const struct os_symbol *symbols, size_t count, void *functions);
