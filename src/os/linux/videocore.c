#include "os/linux/videocore.h"

#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>

enum { TAG_GENCMD_RESULT = 0x00030080 };

bool os_videocore_ask(int fd, const char *command, char reply[VIDEOCORE_REPLY_BYTES]) {
    struct {
        uint32_t size, code, tag, text_capacity, text_length, error;
        char text[VIDEOCORE_REPLY_BYTES];
        uint32_t end_tag;
    } message = {
        .size = sizeof message, .tag = TAG_GENCMD_RESULT, .text_capacity = VIDEOCORE_REPLY_BYTES};
    snprintf(message.text, sizeof message.text, "%s", command);
    bool ok = ioctl(fd, _IOWR(100, 0, char *), &message) >= 0 && message.error == 0;
    snprintf(reply, VIDEOCORE_REPLY_BYTES, "%.*s", ok ? VIDEOCORE_REPLY_BYTES - 1 : 0,
             message.text);
    return ok;
}
