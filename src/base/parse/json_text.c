// Mends the JSON that engines get wrong, and finds the words of their errors.
#include "base/parse/json_text.h"

#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"

enum { ESCAPE_BYTES = 6, LONGEST_ERROR_CHARACTERS = 300 };

// The code of the \uXXXX at `at`, or -1.
static long escaped_code(const char *at) {
    char digits[5] = {0};
    if (!string_starts(at, "\\u") ||
        strspn(strncpy(digits, at + 2, 4), "0123456789abcdefABCDEF") != 4)
        return -1;
    return strtol(digits, NULL, 16);
}

// Adds the escape at `at`, or its replacement, and returns its length.
static size_t mend_escape(const char *at, struct text *out) {
    long code = escaped_code(at);
    bool is_pair =
        code >> 10 == 0xD800 >> 10 && escaped_code(at + ESCAPE_BYTES) >> 10 == 0xDC00 >> 10;
    size_t length = is_pair ? 2 * ESCAPE_BYTES : ESCAPE_BYTES;
    if (code < 0)
        length = strnlen(at, 2);

    bool is_half = !is_pair && code >= 0xD800 && code <= 0xDFFF;
    text_add_bytes(out, code == 0 || is_half ? "\\uFFFD" : at, length);
    return length;
}

static void mend(const char *at, struct text *out) {
    for (bool is_in_string = false; *at;) {
        const char *rest = string_after(at, "NaN");
        if (!rest)
            rest = string_after(at + (*at == '-'), "Infinity");

        if (*at == '\\') {
            at += mend_escape(at, out);
        } else if (rest && !is_in_string) {
            text_add(out, "null");
            at = rest;
        } else {
            is_in_string ^= *at == '"';
            text_add_bytes(out, at++, 1);
        }
    }
}

json_t *json_parse_leniently(const char *bytes, size_t length) {
    json_t *json = json_loadb(bytes, length, 0, NULL);
    if (json)
        return json;

    char *valid = unicode_repair(bytes, length);
    struct text mended = {0};
    text_clear(&mended);
    mend(valid, &mended);
    json = json_loads(mended.data, JSON_DECODE_INT_AS_REAL, NULL); // 64-bit seeds overflow
    free(mended.data);
    free(valid);
    return json;
}

void json_describe_error(const json_t *value, struct error *words) {
    static const char *const wrappers[] = {"error", "message", "detail"};
    for (size_t i = 0; i < COUNT_OF(wrappers); i++) {
        const json_t *inner = json_object_get(value, wrappers[i]);
        if (inner && !json_is_null(inner))
            value = inner;
    }

    char *dumped = json_is_string(value) ? NULL : json_dumps(value, JSON_ENCODE_ANY);
    const char *text = dumped ? dumped : json_string_value(value);
    if (!text || !*text)
        text = "an error without words";
    error_set(words, "%.*s", (int)unicode_prefix_length(text, LONGEST_ERROR_CHARACTERS), text);
    free(dumped);
}
