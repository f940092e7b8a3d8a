// A Yardstick result file: JSON records, one a line or pretty-printed.
#pragma once

#include "base/parse/json_splice.h"

struct yardstick_record {
    struct json_slice text;
    json_t *json;
};

struct yardstick_file {
    const char *path;
    struct text content;
    int64_t modified_unix_ns;
    struct {
        ARRAY_OF(struct yardstick_record);
    } records;           // without what is damaged, which is kept as it is
    size_t damaged_line; // of what follows the last record, if anything does; else 0
};

// A file that is not there has no records. Free it whatever this returns.
bool yardstick_file_read(const char *path, struct yardstick_file *file, struct error *error);
// How many of its last records were not in `before`.
size_t yardstick_file_count_new(const struct yardstick_file *file,
                                const struct yardstick_file *before);
// Replaces `keys` in the last record's metrics by `added`, all at once, and changes no other byte.
bool yardstick_file_patch(const struct yardstick_file *file, const char *const *keys, json_t *added,
                          struct error *error);
void yardstick_file_free(struct yardstick_file *file);
