#include "base/abridge.h"

#include "base/text.h"
#include "base/unicode.h"

enum { LONGEST_CHARACTERS = 160, KEPT_CHARACTERS = 32 };

char *abridge(const char *string) {
    if (string[unicode_prefix_length(string, LONGEST_CHARACTERS)] == '\0')
        return string_copy(string);

    size_t count = 0;
    uint32_t code;
    for (const char *at = string; *at; at = unicode_next(at, &code))
        count++;
    return string_format("%.*s... (%zu characters)",
                         (int)unicode_prefix_length(string, KEPT_CHARACTERS), string, count);
}
