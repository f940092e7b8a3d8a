// Terminals, and the width of characters on them.
#include <locale.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

#include "os/file.h"
#include "os/terminal.h"

bool os_is_terminal(int fd) {
    return isatty(fd);
}

bool os_is_pipe(int fd) {
    struct stat info;
    return fstat(fd, &info) == 0 && (S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode));
}

size_t os_terminal_columns(int fd) {
    struct winsize size;
    return ioctl(fd, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

bool os_terminal_in_foreground(int fd) {
    pid_t group = tcgetpgrp(fd); // fails on a terminal that does not control us: no job control
    return group < 0 || group == getpgrp();
}

bool os_terminal_in_line_mode(int fd) {
    struct termios modes;
    return tcgetattr(fd, &modes) == 0 && (modes.c_lflag & ICANON) && (modes.c_lflag & ECHO);
}

bool os_can_prompt(void) {
    int fd = os_open_read("/dev/tty");
    bool is_ours = fd >= 0 && os_terminal_in_foreground(fd);
    os_close(fd);
    return is_ours;
}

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
