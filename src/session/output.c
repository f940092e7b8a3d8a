// What a command prints, and how it exits.
#include "session/output.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <uv.h>

#include "base/unicode.h"
#include "os/file.h"
#include "os/terminal.h"

int complain(int exit_code, const char *format, ...) {
    struct text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_addv(&message, format, arguments);
    va_end(arguments);

    struct strings lines = {0};
    strings_add_split(&lines, message.data, "\r\n");
    for (size_t i = 0; i < lines.count; i++) {
        char *printable = unicode_printable(lines.items[i]);
        fprintf(stderr, "%s%s\n", i ? "  " : "infermeter: ", printable);
        free(printable);
    }

    strings_free(&lines);
    free(message.data);
    return exit_code;
}

int deliver(struct text *text, const char *path) {
    bool is_stdout = !path || string_equal(path, "-");
    int status = is_stdout ? os_write_all(OS_STDOUT, text->data, text->length)
                           : os_overwrite_file(path, text->data, text->length);
    free(text_take(text));

    if (status == 0 || status == UV_EPIPE) // `| head` has all that it wanted
        return 0;
    return complain(EXIT_FAILED, "cannot write %s: %s", is_stdout ? "to stdout" : path,
                    os_error_text(status));
}

bool save_file(const char *folder, const char *name, const struct text *content,
               struct error *error) {
    char *path = string_format("%s/%s", folder, name);
    int status = os_replace_file(path, content->data, content->length);
    free(path);
    return status == 0 ||
           FAIL(error, "cannot write %s/%s: %s", folder, name, os_error_text(status));
}

char *dated_folder(void) {
    char stem[40];
    strftime(stem, sizeof stem, "infermeter-%Y%m%d-%H%M%S", localtime(&(time_t){time(NULL)}));

    char *folder = string_copy(stem);
    for (int number = 2; os_exists(folder); number++) {
        free(folder);
        folder = string_format("%s-%d", stem, number);
    }
    return folder;
}
