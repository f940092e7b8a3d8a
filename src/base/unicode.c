// Reads UTF-8, and makes any bytes safe to store and to show.
#include "base/unicode.h"

#include <stdbool.h>
#include <string.h>

#include "base/text.h"

static const char REPLACEMENT[] = "\xEF\xBF\xBD";

// The length of the well-formed character at `bytes`, or 0.
static size_t decode(const char *bytes, size_t available, uint32_t *code) {
    static const uint32_t smallest[] = {0, 1, 0x80, 0x800, 0x10000};
    unsigned char lead = (unsigned char)bytes[0];
    size_t length = 1U + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0);
    if ((lead & 0xC0) == 0x80 || lead > 0xF4 || length > available)
        return 0;

    *code = length == 1 ? lead : lead & (0xFFU >> (length + 1));
    for (size_t i = 1; i < length; i++) {
        if (((unsigned char)bytes[i] & 0xC0) != 0x80)
            return 0;
        *code = *code << 6 | ((unsigned char)bytes[i] & 0x3FU);
    }
    bool surrogate = *code >= 0xD800 && *code <= 0xDFFF;
    return *code < smallest[length] || *code > 0x10FFFF || surrogate ? 0 : length;
}

static bool is_control(uint32_t code) {
    bool reorders = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    bool is_barred_from_xml = code == 0xFFFE || code == 0xFFFF;
    return code < 0x20 || (code >= 0x7F && code < 0xA0) || reorders || is_barred_from_xml;
}

static char *rewrite(const char *bytes, size_t length, bool spell_controls) {
    struct text out = {0};
    for (size_t at = 0; at < length;) {
        uint32_t code = 0;
        size_t size = decode(bytes + at, length - at, &code);
        if (size == 0)
            text_add(&out, REPLACEMENT);
        else if (spell_controls && is_control(code))
            text_addf(&out, code < 0x100 ? "\\x%02x" : "\\u%04x", (unsigned)code);
        else
            text_add_bytes(&out, bytes + at, size);
        at += size ? size : 1;
    }
    return text_take(&out);
}

char *unicode_repair(const char *bytes, size_t length) {
    return rewrite(bytes, length, false);
}

char *unicode_printable(const char *string) {
    return rewrite(string, strlen(string), true);
}

const char *unicode_next(const char *string, uint32_t *code) {
    size_t size = decode(string, 4, code); // stops at the NUL, which continues nothing
    if (size == 0)
        *code = 0xFFFD;
    return string + (size ? size : 1);
}

size_t unicode_prefix_length(const char *string, size_t count) {
    const char *at = string;
    for (uint32_t code; *at && count > 0; count--)
        at = unicode_next(at, &code);
    return (size_t)(at - string);
}

const char *unicode_skip_bom(const char *string) {
    const char *rest = string_after(string, "\xEF\xBB\xBF");
    return rest ? rest : string;
}

static bool is_space(uint32_t code) {
    static const uint32_t spaces[][2] = {
        {0x9, 0xD},       {0x1C, 0x20},     {0x85, 0x85},     {0xA0, 0xA0},     {0x1680, 0x1680},
        {0x2000, 0x200A}, {0x2028, 0x2029}, {0x202F, 0x202F}, {0x205F, 0x205F}, {0x3000, 0x3000}};
    for (size_t i = 0; i < COUNT_OF(spaces); i++)
        if (code >= spaces[i][0] && code <= spaces[i][1])
            return true;
    return false;
}

static const char *skip(const char *at, bool spaces) {
    uint32_t code;
    while (*at) {
        const char *next = unicode_next(at, &code);
        if (is_space(code) != spaces)
            break;
        at = next;
    }
    return at;
}

const char *unicode_first_word(const char *string, size_t *length) {
    const char *word = skip(string, true);
    *length = (size_t)(skip(word, false) - word);
    return word;
}

size_t unicode_valid_length(const char *bytes, size_t length) {
    size_t at = 0;
    uint32_t code;
    for (size_t size; at < length && (size = decode(bytes + at, length - at, &code));)
        at += size;
    return at;
}

char *abridge(const char *string) {
    enum { LONGEST_CHARACTERS = 160, KEPT_CHARACTERS = 32 };
    if (string[unicode_prefix_length(string, LONGEST_CHARACTERS)] == '\0')
        return string_copy(string);

    size_t count = 0;
    uint32_t code;
    for (const char *at = string; *at; at = unicode_next(at, &code))
        count++;
    return string_format("%.*s... (%zu characters)",
                         (int)unicode_prefix_length(string, KEPT_CHARACTERS), string, count);
}
