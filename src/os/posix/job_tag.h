// Telling whose descendant a process is once its parents are gone. Each child of ours gets a random
// tag, which all its descendants inherit. For the POSIX files of os/ alone.
#pragma once

#include <limits.h>

#include "os/job.h"

// A tag's highest two bits are 01. Its lowest is set in a process that must not be signalled, and
// the next in a helper's job.
#define TAG_BASE (ULONG_MAX / 4 + 1)
#define TAG_SPARED 1UL
#define TAG_HELPER 2UL

// A system uses one of these two. The second is for a child between fork and exec.
void job_tag_environment(unsigned long tag, struct strings *environment);
void job_tag_self(unsigned long tag);
bool job_has_tag(int pid, unsigned long tag);
// Whether it is the reaper or guardian of another infermeter, which ends by itself.
bool job_is_spared(int pid);
// For a child of ours, which may be an orphan that we have inherited.
bool job_is_of_helper(int pid);
// For a process that tidies up after us: gives it a name that a kill of infermeter by name misses,
// and tells an infermeter that started ours to let it finish.
void job_spare_self(const char *name);
