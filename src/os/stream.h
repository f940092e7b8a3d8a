// Byte streams. An os_stream is the pipe or pseudo-terminal between one of the command's outputs
// and ours.
#pragma once

#include <stdint.h>

#include "base/text.h"

struct os_stream;

// A pseudo-terminal when `our_fd` is a terminal, else a pipe. Close `child_fd` once the child has
// it, or the stream never ends. Close the stream whatever this returns.
int os_stream_open(int our_fd, struct os_stream **opened, int *child_fd);

enum { OS_STREAM_END = 0, OS_STREAM_QUIET = -1 };
// Returns the bytes read, END, or QUIET after the timeout (negative: none) or an interruption.
int os_stream_read(struct os_stream *stream, char *buffer, size_t size, int64_t timeout_ns);
// From another thread: makes the current or next read return. It works once.
void os_stream_interrupt(struct os_stream *stream);
// The command's next write then fails, as if its reader had gone.
void os_stream_hang_up(struct os_stream *stream);
// Copies our terminal's size to the command's, and says whether it changed.
bool os_stream_resize(struct os_stream *stream);
void os_stream_close(struct os_stream *stream);

// Both ends close on exec.
int os_pipe(int ends[2]);
// Whether `fd` became readable before `wake_fd` did (-1 for none) or the time ran out.
bool os_wait_readable(int fd, int wake_fd, int64_t timeout_ns);

// A local stream socket that speaks in lines. Nothing here waits past its deadline.

// Returns a descriptor, or a negative libuv code.
int os_socket_connect(const char *path);
// Sends `request` and reads one line of up to 1 MiB into `reply`, without its newline.
int os_socket_ask(int fd, const char *request, int64_t timeout_ns, struct text *reply);
