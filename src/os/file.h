// Files and folders. A failure is a negative libuv code, such as UV_ENOENT.
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

struct os_file_info {
    bool is_regular, is_folder;
    uint64_t size_bytes, device, inode;
    int64_t modified_unix_ns;
};

// Failures that libuv has no code for.
enum { OS_NOT_ON_WINDOWS = -5000, OS_NO_PROGRAM, OS_UNSAFE_ARGUMENT, OS_LINE_TOO_LONG };

const char *os_error_text(int code);

// These return a descriptor. Opening never waits for a FIFO's other end.
int os_open_read(const char *path);
// For a file that may be a pipe, as from <(command): reading it waits.
int os_open_stream(const char *path);
// Fails on anything already there, so it cannot be led through a link.
int os_create(const char *path);
void os_close(int fd);
// Closes it, and sets it to -1.
void os_close_and_clear(int *fd);
// Returns the bytes read. An offset of -1 continues from the last read.
int os_read_at(int fd, char *buffer, size_t size, int64_t offset);
// Reads from the start, as a string; sysfs and procfs then give a fresh value. Empty if it fails.
bool os_read_text(int fd, char *text, size_t size);
// The same for a file that is not open. It allocates nothing.
bool os_read_small_file(const char *path, char *text, size_t size);
int os_write_all(int fd, const char *bytes, size_t size);

int os_file_info(const char *path, struct os_file_info *info);
// Of an open file, or 0.
uint64_t os_size_bytes(int fd);
bool os_exists(const char *path);
// Without links or dots, or NULL. The caller frees it.
char *os_real_path(const char *path);
// Adds the folder's entries, in natural order.
int os_list_folder(const char *path, struct strings *names);
int os_make_folder(const char *path);
// Makes missing parents too, and accepts a folder that exists.
int os_make_folders(const char *path);
// The same, and then only its owner can enter it, where the file system has permissions.
int os_make_private_folder(const char *path);
int os_remove_file(const char *path);
// Only an empty one.
int os_remove_folder(const char *path);
// Fills in the XXXXXX at the end of `path`.
int os_make_unique_folder(char *path);
int os_rename(const char *from, const char *to);
// A symbolic one.
int os_make_link(const char *path, const char *target);

// Tells of each path that this thread opens to read, lists, resolves or asks about. NULL ends that.
typedef void os_file_observer(void *context, const char *path, bool is_opened);
void os_observe_files(os_file_observer *tell, void *context);

// Adds the file's bytes. UV_EFBIG past `limit_bytes`.
int os_read_file(const char *path, size_t limit_bytes, struct text *content);
// The same for a user's file: a failure is also put into words.
int os_load_file(const char *path, int limit_mib, struct text *content, struct error *error);
// A reader sees the old content or the new, whatever happens in between.
int os_replace_file(const char *path, const char *bytes, size_t size);
// The same for a file of the user's: it keeps its permissions, and survives a power cut.
int os_rewrite_file(const char *path, const char *bytes, size_t size);
// Writes a file that the user named, which may be a device or a link.
int os_overwrite_file(const char *path, const char *bytes, size_t size);

// Locks, which keep two processes from changing one folder at once.

// Waits its turn, and returns a descriptor to close afterwards. Negative where there are no locks.
int os_lock_folder(const char *path);
// Opens or makes a file to append to, and holds it for as long as any copy of the descriptor is
// open, in whichever process. UV_EAGAIN if another holds it and `waits` is false.
int os_claim_file(const char *path, bool waits);
void os_empty_file(int fd);
