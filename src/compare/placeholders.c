#include "compare/placeholders.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_BYTES "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

static size_t name_length(const char *text) {
    return strspn(text, FIRST_BYTES) ? strspn(text, FIRST_BYTES "0123456789-") : 0;
}

bool placeholder_is_name(const char *name) {
    return *name && !name[name_length(name)];
}

// The name of the placeholder that starts at `at`, or NULL. The caller frees it.
static char *name_at(const char *argument, const char *at) {
    size_t length = *at == '{' && (at == argument || at[-1] != '$') ? name_length(at + 1) : 0;
    return length && at[1 + length] == '}' ? string_slice(at + 1, length) : NULL;
}

void placeholders_list(const struct strings *arguments, struct strings *names) {
    for (size_t i = 0; i < arguments->count; i++) {
        for (const char *at = arguments->items[i]; *at; at++) {
            char *name = name_at(arguments->items[i], at);
            if (name)
                strings_add_owned(names, name);
        }
    }
}

static size_t count_uses(const char *name, const struct strings *arguments) {
    struct strings names = {0};
    placeholders_list(arguments, &names);
    size_t count = 0;
    for (size_t i = 0; i < names.count; i++)
        count += string_equal(names.items[i], name);
    strings_free(&names);
    return count;
}

bool placeholder_is_lost(const char *name, const struct strings *before,
                         const struct strings *after) {
    return count_uses(name, after) < count_uses(name, before);
}

char *placeholders_fill(const char *argument, const struct strings *names,
                        const struct strings *values) {
    struct text filled = {0};
    for (const char *at = argument; *at;) {
        char *name = name_at(argument, at);
        size_t index = 0;
        while (index < names->count && !string_equal(name, names->items[index]))
            index++;
        if (index < names->count)
            text_add(&filled, values->items[index]);
        else
            text_add_bytes(&filled, at, 1);
        at += index < names->count ? strlen(names->items[index]) + 2 : 1;
        free(name);
    }
    return text_take(&filled);
}
