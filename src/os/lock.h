// Keeps two processes from changing one folder at once.
#pragma once

#include <stdbool.h>

// Waits its turn, and returns a descriptor to close afterwards. Negative where there are no locks.
int os_lock_folder(const char *path);
// Opens or makes a file to append to, and holds it for as long as any copy of the descriptor is
// open, in whichever process. UV_EAGAIN if another holds it and `waits` is false.
int os_claim_file(const char *path, bool waits);
void os_empty_file(int fd);
