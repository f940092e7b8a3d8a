// Files that root reaches below a folder without following any link, so that nobody can lead it
// elsewhere. Failures are negative libuv codes.
#pragma once

#include "base/text.h"

// Returns the folder `relative` below `root`, in which only `root` may hold links.
int os_open_folder_nofollow(const char *root, const char *relative);
// These take one name in such a folder, and refuse anything but a plain file with a single link.
int os_read_in(int folder_fd, const char *name, struct text *content);
// With NULL for `value`, only finds out whether it could be written.
int os_write_in(int folder_fd, const char *name, const char *value);
// Atomically, and on the disk before it returns.
int os_replace_in(int folder_fd, const char *name, const char *content);
int os_remove_in(int folder_fd, const char *name);
int os_make_folder_in(int folder_fd, const char *name);
// Whether it is ours and nobody else may write it. "." is the folder itself.
bool os_is_private_in(int folder_fd, const char *name);

// Returns a descriptor that holds the lock while this process lives, or UV_EBUSY. The note is
// written into the file.
int os_lock_in(int folder_fd, const char *name, const char *note);
// Asks without taking the lock. Not for its holder, who would lose it.
bool os_is_locked_in(int folder_fd, const char *name);
