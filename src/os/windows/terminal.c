// The console, and the width of characters on it.
#include "os/terminal.h"
#include "os/windows/native.h"

static DWORD mode_of(HANDLE console) {
    DWORD mode;
    return GetConsoleMode(console, &mode) ? mode : 0;
}

// A console that cannot take escape sequences is written to as a file would be.
bool os_is_terminal(int fd) {
    return mode_of(uv_get_osfhandle(fd)) & ENABLE_VIRTUAL_TERMINAL_PROCESSING;
}

bool os_is_pipe(int fd) {
    return GetFileType(uv_get_osfhandle(fd)) == FILE_TYPE_PIPE;
}

size_t os_terminal_columns(int fd) {
    CONSOLE_SCREEN_BUFFER_INFO screen;
    return GetConsoleScreenBufferInfo(uv_get_osfhandle(fd), &screen)
               ? (size_t)(screen.srWindow.Right - screen.srWindow.Left + 1)
               : 0;
}

bool os_terminal_in_foreground(int fd) {
    (void)fd; // there is no job control
    return true;
}

bool os_terminal_in_line_mode(int fd) {
    (void)fd; // the modes of the keys belong to the console's input
    const DWORD line_mode = ENABLE_LINE_INPUT | ENABLE_ECHO_INPUT;
    DWORD mode;
    return !GetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), &mode) ||
           (mode & line_mode) == line_mode;
}

size_t os_character_width(uint32_t code) {
    // Windows has types only for 16-bit characters. Most of the others are emoji and ideographs.
    if (code > 0xFFFF)
        return 2;

    WCHAR character = (WCHAR)code;
    WORD type = 0;
    GetStringTypeW(CT_CTYPE3, &character, 1, &type);
    if (type & C3_HALFWIDTH)
        return 1;
    if (type & C3_NONSPACING)
        return 0;
    return type & (C3_FULLWIDTH | C3_IDEOGRAPH | C3_HIRAGANA | C3_KATAKANA) ? 2 : 1;
}
