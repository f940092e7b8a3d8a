// An expression on the first line, and the text to search after it.
#include <string.h>

#include "fuzz.h"
#include "parse/pattern.h"

void fuzz(const char *bytes, size_t size) {
    (void)size;
    size_t length = strcspn(bytes, "\n");
    char *expression = string_slice(bytes, length);
    const char *text = bytes + length + (bytes[length] == '\n');
    struct error error;
    struct pattern *pattern = pattern_compile(expression, &error);
    free(expression);
    if (!pattern)
        return;

    char *found = pattern_capture(pattern, text);
    REQUIRE((found != NULL) == pattern_matches(pattern, text));
    REQUIRE(!found || strstr(text, found));
    free(found);
    pattern_free(pattern);
}
