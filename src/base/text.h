// Strings: building them, listing them and picking them apart.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/alloc.h"
#include "base/error.h"

#define DIGITS "0123456789"

// A growing string, NUL-terminated once anything was added. Zeroed, it is empty.
struct text {
    char *data;
    size_t length, capacity;
};

void text_add_bytes(struct text *text, const char *bytes, size_t length);
void text_add(struct text *text, const char *string);
PRINTF_LIKE(2, 3) void text_addf(struct text *text, const char *format, ...);
PRINTF_LIKE(2, 0) void text_addv(struct text *text, const char *format, va_list arguments);
// Adds `item`, after `separator` unless it is the first.
void text_add_item(struct text *text, const char *separator, const char *item);
PRINTF_LIKE(3, 4)
void text_add_itemf(struct text *text, const char *separator, const char *format, ...);
void text_clear(struct text *text);
// Hands over the string, never NULL, and leaves `text` empty.
char *text_take(struct text *text);

// The caller frees these. A copy of NULL is NULL.
char *string_copy(const char *string);
char *string_slice(const char *bytes, size_t length);
PRINTF_LIKE(1, 2) char *string_format(const char *format, ...);

// Frees the string in `slot`, and takes over `string` in its place.
void string_replace(char **slot, char *string);

// True when both are present and equal.
bool string_equal(const char *a, const char *b);
// Ignores case, and blanks at either end.
bool string_equal_loosely(const char *first, const char *second);
bool string_starts(const char *string, const char *prefix);
bool string_ends(const char *string, const char *suffix);
// `choices` ends with NULL.
bool string_among(const char *string, const char *const *choices);
// What follows `prefix` at the start of `string`, or NULL.
const char *string_after(const char *string, const char *prefix);
const char *string_skip_blanks(const char *string);
// Cuts white space from both ends, in place.
char *string_trim(char *string);
void string_lower(char *string);
// Lower case letters, digits and `separator`, fit for a file or column name. The caller frees it.
char *string_slug(const char *label, char separator);
// Orders "temp2" before "temp10".
int string_compare_natural(const char *a, const char *b);
// FNV-1a, which is the same on every system. NULL counts as empty.
uint64_t string_hash(const char *string);

// A `list` has words with spaces between them. The first two ignore case.
bool word_is_listed(const char *word, size_t length, const char *list);
bool string_is_listed(const char *string, const char *list);
bool string_starts_any(const char *string, const char *list);
bool string_ends_any(const char *string, const char *list);
bool string_contains_any(const char *string, const char *list);

// A backslash separates names too, as on Windows, unless the path starts with a slash.
const char *path_basename(const char *path);

struct program_name {
    char text[256];
};

// Its basename, but "ollama" for C:\bin\Ollama.exe.
struct program_name program_name(const char *path);

// Owns its strings, and keeps a NULL after the last so that `items` can serve as an argv.
struct strings {
    ARRAY_OF(char *);
};

void strings_add(struct strings *list, const char *string);
void strings_add_owned(struct strings *list, char *string);
// Unless it is there already.
void strings_add_once(struct strings *list, const char *string);
void strings_add_all(struct strings *list, const struct strings *more);
// Adds the non-empty pieces of `string` that lie between `separators`.
void strings_add_split(struct strings *list, const char *string, const char *separators);
bool strings_contain(const struct strings *list, const char *string);
// Its count without the empty strings at its end.
size_t strings_filled_count(const struct strings *list);
void strings_sort_natural(struct strings *list);
char *strings_join(const struct strings *list, const char *separator);
void strings_free(struct strings *list);
