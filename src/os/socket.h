// A local stream socket that speaks in lines. Nothing here waits past its deadline.
#pragma once

#include <stdint.h>

#include "base/text.h"

// Returns a descriptor, or a negative libuv code.
int os_socket_connect(const char *path);
// Sends `request` and reads one line of up to 1 MiB into `reply`, without its newline.
int os_socket_ask(int fd, const char *request, int64_t timeout_ns, struct text *reply);
