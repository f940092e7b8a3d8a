// Editing JSON as text. Parsing and printing it again would respell its numbers and escapes.
#pragma once

#include "base/json.h"

struct json_slice {
    const char *from, *to;
};

// Where the object or other value at `from` ends, or NULL if it is not closed. It follows strings
// and brackets only, and stops at a line that starts another record.
const char *json_skip_value(const char *from);
// These two take a valid object. The value of its last member with this key, or an empty slice.
struct json_slice json_find_member(struct json_slice object, const char *key);
// Adds the object without the members whose keys are in `dropped`, which ends with NULL, and with
// those of `added` at its end, spaced like its own.
void json_splice_members(struct json_slice object, const char *const *dropped, json_t *added,
                         struct text *out);
