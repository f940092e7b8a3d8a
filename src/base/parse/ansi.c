// Finds and removes terminal escape sequences.
#include "base/parse/parse.h"

#include <string.h>

enum { ESCAPE = 0x1B };

// The last byte of the sequence that starts at `at`, or `end` if it is cut short.
static const char *final_byte(const char *at, const char *end) {
    if (++at == end)
        return end;

    if (*at == ']') { // a window title, closed by BEL or ESC backslash
        while (at < end && *at != '\a' && !(*at == '\\' && at[-1] == ESCAPE))
            at++;
        return at;
    }

    char last_parameter = *at == '[' ? '?' : '/';
    at += *at == '[';
    while (at < end && *at >= ' ' && *at <= last_parameter)
        at++;
    return at;
}

void ansi_strip(char *line) {
    char *out = strchr(line, ESCAPE);
    if (!out)
        return;

    const char *end = out + strlen(out);
    for (const char *at = out; at < end; at += at < end) {
        if (*at == ESCAPE)
            at = final_byte(at, end);
        else
            *out++ = *at;
    }
    *out = '\0';
}

bool ansi_leaves_line(const char *bytes, size_t length) {
    const char *end = bytes + length;
    for (const char *at = bytes; (at = memchr(at, ESCAPE, (size_t)(end - at))); at++) {
        const char *last = final_byte(at, end);
        if (last < end && *last && strchr(at[1] == '[' ? "AFHfdrs" : "7M", *last))
            return true;
    }
    return false;
}
