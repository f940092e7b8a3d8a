// Keeps the server's key out of what is recorded, whatever its length. `key` may be NULL.
#pragma once

#include "util/json.h"

// The caller frees the result.
char *key_mask(const char *text, const char *key);
// Masks every text in `json`, in place.
void key_mask_json(json_t *json, const char *key);
