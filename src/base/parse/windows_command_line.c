// Quotes arguments into the one line that a Windows program gets.
#include "base/parse/parse.h"

#include <stdlib.h>
#include <string.h>

bool command_line_is_batch_file(const char *path) {
    return string_is_listed(strrchr(path, '.'), ".bat .cmd");
}

// The C library's rule: backslashes are special only before a quote, where they count in pairs.
static void add_argument(struct text *line, const char *argument, const char *needs_quotes) {
    text_add(line, " ");
    if (*argument && !strpbrk(argument, needs_quotes)) {
        text_add(line, argument);
        return;
    }

    text_add(line, "\"");
    for (const char *at = argument; *at;) {
        size_t backslashes = strspn(at, "\\");
        const char *next = at + backslashes;
        text_add_bytes(line, at, backslashes);
        if (*next == '"' || *next == '\0')
            text_add_bytes(line, at, backslashes);
        text_add(line, *next == '"' ? "\\" : "");
        text_add_bytes(line, next, *next != '\0');
        at = next + (*next != '\0');
    }
    text_add(line, "\"");
}

// cmd.exe would expand %NAME% even within quotes, and run what follows a quote or a line's end.
static char *for_batch_file(const char *path, const struct strings *arguments) {
    struct text line = {0};
    bool is_safe = !strchr(path, '%');
    text_addf(&line, "cmd.exe /d /v:off /s /c \"\"%s\"", path);
    for (size_t i = 1; i < arguments->count; i++) {
        is_safe &= !strpbrk(arguments->items[i], "%\"\r\n");
        add_argument(&line, arguments->items[i], " \t&|<>()^,;=!");
    }

    text_add(&line, "\"");
    if (!is_safe)
        free(text_take(&line));
    return line.data;
}

// cmd.exe knows no escape for a quote. It drops the two around its script and keeps the rest.
static bool is_shell_script(const char *path, const struct strings *arguments, size_t index) {
    return index == arguments->count - 1 && string_is_listed(path_basename(path), "cmd.exe") &&
           string_is_listed(arguments->items[index - 1], "/c");
}

char *command_line_make(const char *path, const struct strings *arguments) {
    if (command_line_is_batch_file(path))
        return for_batch_file(path, arguments);

    struct text line = {0};
    text_addf(&line, "\"%s\"", path); // the first word is read without escapes
    for (size_t i = 1; i < arguments->count; i++) {
        if (is_shell_script(path, arguments, i))
            text_addf(&line, " \"%s\"", arguments->items[i]);
        else // MSYS2's and Git's programs would expand wildcards and braces, and eat single quotes
            add_argument(&line, arguments->items[i], " \t\r\n\v\"'*?[{");
    }
    return line.data;
}
