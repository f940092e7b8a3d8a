// The {NAME} placeholders in a sweep's command, and the names of its arms.
#include <stdlib.h>
#include <string.h>

#include "compare/ledger.h"

#define FIRST_BYTES "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

static size_t name_length(const char *text) {
    return strspn(text, FIRST_BYTES) ? strspn(text, FIRST_BYTES "0123456789-") : 0;
}

bool placeholder_is_name(const char *name) {
    return *name && !name[name_length(name)];
}

// The name of the placeholder that starts at `at`, or NULL. The caller frees it.
static char *name_at(const char *argument, const char *at) {
    if (*at != '{' || (at > argument && at[-1] == '$'))
        return NULL;

    size_t length = name_length(at + 1);
    return length && at[1 + length] == '}' ? string_slice(at + 1, length) : NULL;
}

void placeholders_list(const struct strings *command, struct strings *names) {
    for (size_t i = 0; i < command->count; i++) {
        for (const char *at = command->items[i]; *at; at++) {
            char *name = name_at(command->items[i], at);
            if (name)
                strings_add_owned(names, name);
        }
    }
}

void placeholders_fill(const struct strings *command, const json_t *values,
                       struct strings *filled) {
    for (size_t i = 0; i < command->count; i++) {
        struct text argument = {0};
        for (const char *at = command->items[i]; *at;) {
            char *name = name_at(command->items[i], at);
            const char *value = name ? json_text_at(values, name) : NULL;
            text_add_bytes(&argument, value ? value : at, value ? strlen(value) : 1);
            at += value ? strlen(name) + 2 : 1;
            free(name);
        }
        strings_add_owned(filled, text_take(&argument));
    }
}

char *arm_name_of(json_t *values) {
    struct text name = {0};
    const char *key;
    json_t *value;
    json_object_foreach (values, key, value)
        text_add_itemf(&name, " ", "%s=%s", key, json_string_value(value));
    return text_take(&name);
}
