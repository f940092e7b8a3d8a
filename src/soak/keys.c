#include "soak/keys.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "parse/secrets.h"

// A shorter key would turn up inside other words by chance.
enum { SHORTEST_UNIQUE_BYTES = 8 };

static bool stands_alone(const char *text, const char *found, size_t length) {
    return (found == text || !isalnum((unsigned char)found[-1])) &&
           !isalnum((unsigned char)found[length]);
}

char *key_mask(const char *text, const char *key) {
    struct text out = {0};
    size_t length = key ? strlen(key) : 0;
    const char *at = text;
    for (const char *found; length && (found = strstr(at, key));) {
        bool is_key = length >= SHORTEST_UNIQUE_BYTES || stands_alone(text, found, length);
        text_add_bytes(&out, at, (size_t)(found - at) + !is_key);
        text_add(&out, is_key ? SECRET_MASK : "");
        at = found + (is_key ? length : 1);
    }
    text_add(&out, at);
    return text_take(&out);
}

// NOLINTNEXTLINE(misc-no-recursion): Jansson bounds the depth
void key_mask_json(json_t *json, const char *key) {
    const char *name;
    size_t index;
    json_t *value;
    json_array_foreach (json, index, value)
        key_mask_json(value, key);
    json_object_foreach (json, name, value)
        key_mask_json(value, key);

    char *masked = json_is_string(json) ? key_mask(json_string_value(json), key) : NULL;
    json_string_set(json, masked);
    free(masked);
}
