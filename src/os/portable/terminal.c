#include "os/terminal.h"

#include "base/unicode.h"

static size_t measure(const char *string, size_t limit, size_t *width) {
    const char *at = string;
    *width = 0;
    while (*at) {
        uint32_t code;
        const char *next = unicode_next(at, &code);
        size_t own = code < 0x80 ? 1 : os_character_width(code);
        if (*width + own > limit)
            break;
        *width += own;
        at = next;
    }
    return (size_t)(at - string);
}

size_t os_text_width(const char *string) {
    size_t width;
    measure(string, SIZE_MAX, &width);
    return width;
}

size_t os_text_fit(const char *string, size_t width) {
    size_t used;
    return measure(string, width, &used);
}
