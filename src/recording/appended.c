// Reads the lines of a file whose end may be missing.
#include "recording/reader.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "os/file.h"

void appended_open(struct appended *file, const char *folder, const char *name,
                   const struct recording *recording) {
    const json_t *closed = json_object_get(json_object_get(recording->run, "files"), name);
    *file = (struct appended){.path = string_format("%s/%s", folder, name),
                              .name = name,
                              .closed_lines = json_number_at(closed, "lines"),
                              .closed_bytes = json_number_at(closed, "bytes")};
    lines_open(&file->lines, file->path);
}

bool appended_next(struct appended *file) {
    while (lines_next(&file->lines)) {
        file->length = strlen(file->lines.line);
        file->whole_bytes += file->length + 1;
        // Only the recorded length tells a dropped final newline from a cut inside a number.
        if (file->lines.is_torn && (double)file->whole_bytes != file->closed_bytes)
            return false;
        if (*string_skip_blanks(file->lines.line)) {
            file->whole_lines++;
            return true;
        }
    }
    return false;
}

bool appended_fail_at(const struct appended *file, size_t line_number, struct error *error) {
    return FAIL(error, "%s, line %zu: %s", file->path, line_number, error->message);
}

bool appended_close(struct appended *file, bool was_read, struct recording *recording,
                    struct error *error) {
    int status = file->lines.status;
    if (was_read && status < 0 && status != UV_ENOENT)
        was_read = FAIL(error, "cannot read %s: %s", file->path, os_error_text(status));
    if (was_read && (double)file->whole_lines < file->closed_lines)
        strings_add(&recording->cut_files, file->name);

    lines_close(&file->lines);
    free(file->path);
    return was_read;
}
