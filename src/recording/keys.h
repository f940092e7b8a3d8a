// The keys and passwords that this process was given. The writer keeps them out of every file.
#pragma once

#include "base/json.h"

// Call these before any thread writes. A placeholder such as "ollama" or "EMPTY" is no key.
void keys_add(const char *key);
void keys_add_all(const struct strings *keys);

// A long key is masked anywhere, a short one where it is a whole word, and one that any text could
// hold, such as 42, only after a word like "key". The caller frees the result.
char *keys_mask(const char *text);
// For users' files: a key that is an ordinary word stays.
void keys_mask_content(const char *bytes, size_t length, struct text *out);
// Masks the texts in it. Returns a new reference, and leaves `json` as it is.
json_t *keys_mask_json(json_t *json);

// Output that comes in pieces. Zeroed, it is at its start.
struct key_filter {
    struct text window; // the last bytes that passed, then those that may begin a key
    size_t passed;      // how many of them have passed
    struct text out;
};

// Returns what can be written now, and sets `length` to its own. It lasts until the next call.
// `is_last` lets go of what was held back.
const char *key_filter_pass(struct key_filter *filter, const char *bytes, size_t *length,
                            bool is_last);
void key_filter_free(struct key_filter *filter);
