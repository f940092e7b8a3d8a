// A process that does nothing until we are killed, and then ends all that we had started. Windows
// needs none, since its jobs end with the process that holds them.
#pragma once

#include "os/job.h"

// Call before any thread starts. Under sudo it gives up root, unless `keeps_root`.
int os_reaper_start(bool keeps_root);
// Call before a family starts, once it has, and when it is over.
void os_reaper_tell(const struct os_family *family);
void os_reaper_finish(void);
