// Telling whose descendant a process is once its parents are gone. Each child of ours gets a random
// tag, which all its descendants inherit. For the POSIX files of os/ alone.
#pragma once

#include <limits.h>

#include "os/job.h"

// A tag's highest two bits are 01. Its lowest is set in a process that must not be signalled, and
// the next in a helper's family.
#define TAG_BASE (ULONG_MAX / 4 + 1)
#define TAG_SPARED 1UL
#define TAG_HELPER 2UL

// A system uses one of these two. The second is for a child between fork and exec.
void lineage_tag_environment(unsigned long tag, struct strings *environment);
void lineage_tag_self(unsigned long tag);
bool lineage_has_tag(int pid, unsigned long tag);
// For a child of ours, which may be an orphan that we have inherited.
bool lineage_is_of_helper(int pid);
// For a process that tidies up after us: gives it a name that a kill of infermeter by name misses,
// and tells an infermeter that started ours to let it finish.
void lineage_spare_self(const char *name);

struct lineage_entry {
    struct os_relative relative; // its start is on the system's own clock
    int parent;
    bool is_dead;
};

// False when there is no such process.
bool lineage_describe(int pid, struct lineage_entry *entry);
