// Reads a Yardstick result file, and patches its last record.
#include "interop/yardstick_file.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/parse/json_text.h"
#include "base/unicode.h"
#include "os/file.h"

enum { LARGEST_FILE_MIB = 256 };

static size_t length_of(struct json_slice slice) {
    return (size_t)(slice.to - slice.from);
}

static size_t line_at(const struct yardstick_file *file, const char *place) {
    size_t line = 1;
    for (const char *at = file->content.data; at < place; at++)
        line += *at == '\n';
    return line;
}

// A record that an earlier crash cut short is passed over, up to the next line that starts one.
static void find_records(struct yardstick_file *file) {
    const char *at = unicode_skip_bom(file->content.data), *damaged = NULL;
    while (at && *(at += strspn(at, " \t\r\n"))) {
        struct json_slice text = {at, *at == '{' ? json_skip_value(at) : NULL};
        json_t *json = text.to ? json_parse_leniently(at, length_of(text)) : NULL;
        if (json)
            ARRAY_PUSH(&file->records, (struct yardstick_record){text, json});
        damaged = json ? NULL : at;
        at = json ? text.to : strstr(at, "\n{");
    }
    file->damaged_line = damaged ? line_at(file, damaged) : 0;
}

bool yardstick_file_read(const char *path, struct yardstick_file *file, struct error *error) {
    *file = (struct yardstick_file){.path = path};
    struct os_file_info info;
    int status = os_file_info(path, &info);
    if (status == UV_ENOENT)
        return true;
    if (status == 0 && !info.is_regular)
        return FAIL(error, "%s is not a file", path);
    if (os_load_file(path, LARGEST_FILE_MIB, &file->content, error) < 0)
        return false;

    if (strlen(file->content.data) < file->content.length)
        return FAIL(error, "%s, line %zu: it holds a NUL byte; save the file as UTF-8 text", path,
                    line_at(file, strchr(file->content.data, '\0')));
    file->modified_unix_ns = info.modified_unix_ns;
    find_records(file);
    return true;
}

static size_t count_copies(const json_t *record, const struct yardstick_file *file, size_t end) {
    size_t copies = 0;
    for (size_t i = 0; i < end; i++)
        copies += json_equal(record, file->records.items[i].json) ? 1 : 0;
    return copies;
}

// The command may have appended to the file, or written it anew.
size_t yardstick_file_count_new(const struct yardstick_file *file,
                                const struct yardstick_file *before) {
    size_t end = file->records.count;
    while (end > 0 &&
           count_copies(file->records.items[end - 1].json, file, end) >
               count_copies(file->records.items[end - 1].json, before, before->records.count))
        end--;
    return file->records.count - end;
}

static int replace_if_unchanged(const struct yardstick_file *file, const struct text *patched) {
    struct text now = {0};
    char *real_path = os_real_path(file->path); // a link stays a link
    int status = real_path ? os_read_file(real_path, LARGEST_FILE_MIB << 20, &now) : UV_ENOENT;
    if (status == 0)
        status = string_equal(now.data, file->content.data)
                     ? os_rewrite_file(real_path, patched->data, patched->length)
                     : UV_EBUSY;

    free(real_path);
    free(now.data);
    return status;
}

bool yardstick_file_patch(const struct yardstick_file *file, const char *const *keys, json_t *added,
                          struct error *error) {
    struct json_slice metrics = json_find_member(ARRAY_LAST(&file->records)->text, "metrics");
    if (!metrics.from || *metrics.from != '{')
        return FAIL(error, "%s: its last record has no metrics", file->path);

    struct text patched = {0};
    text_add_bytes(&patched, file->content.data, (size_t)(metrics.from - file->content.data));
    json_splice_members(metrics, keys, added, &patched);
    text_add(&patched, metrics.to);

    int status = replace_if_unchanged(file, &patched);
    free(patched.data);
    return status == 0 ||
           FAIL(error, "cannot replace %s: %s", file->path,
                status == UV_EBUSY ? "another program is writing to it" : os_error_text(status));
}

void yardstick_file_free(struct yardstick_file *file) {
    for (size_t i = 0; i < file->records.count; i++)
        json_decref(file->records.items[i].json);
    free(file->records.items);
    free(file->content.data);
    *file = (struct yardstick_file){0};
}
