#include "os/terminal.h"

#include <locale.h>
#include <pthread.h>
#include <wchar.h>

// A locale object of our own: the process keeps "C", so that numbers are written with points.
static locale_t utf8;

// Linux has the first name, and macOS the second.
static void open_locale(void) {
    static const char *const names[] = {"C.UTF-8", "en_US.UTF-8", NULL};
    for (const char *const *name = names; *name && !utf8; name++)
        utf8 = newlocale(LC_CTYPE_MASK, *name, (locale_t)0);
}

size_t os_character_width(uint32_t code) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_locale);

    locale_t before = uselocale(utf8);
    int width = wcwidth((wchar_t)code);
    uselocale(before);
    return width < 0 ? 1 : (size_t)width;
}
