#include "base/parse/fields.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *field_text(const char *text, const char *key) {
    for (const char *at = strstr(text, key); at; at = strstr(at + 1, key))
        if (at == text || at[-1] == '\n')
            return at + strlen(key);
    return NULL;
}

double field_number(const char *text, const char *key) {
    const char *value = field_text(text, key);
    if (!value)
        return NAN;
    char *end;
    long long number = strtoll(value, &end, 10);
    return end == value ? NAN : (double)number;
}
