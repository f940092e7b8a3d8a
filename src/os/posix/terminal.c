#include "os/terminal.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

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
