// Every source of this system, in the order of discovery, then NULL.
#pragma once

#include "sources/source.h"

extern const struct source *const SOURCES[];

#define DECLARE_SOURCE(name) extern const struct source name;
#define SOURCE_ADDRESS(name) &(name),
// For each system's list.c.
#define LIST_SOURCES(each)                                                                         \
    each(DECLARE_SOURCE) const struct source *const SOURCES[] = {each(SOURCE_ADDRESS) NULL}
