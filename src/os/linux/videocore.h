// The mailbox of the Raspberry Pi's firmware, which is what vcgencmd talks to.
#pragma once

#include <stdbool.h>

enum { VIDEOCORE_REPLY_BYTES = 4096 };

// `fd` is /dev/vcio or /dev/vcio_gencmd. The reply is empty when this fails.
bool os_videocore_ask(int fd, const char *command, char reply[VIDEOCORE_REPLY_BYTES]);
