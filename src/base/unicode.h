// Other people's bytes as text that is safe to store and to show.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Valid UTF-8: NULs and stray bytes become U+FFFD. The caller frees it.
char *unicode_repair(const char *bytes, size_t length);
// Also spells out control characters, so that the text cannot steer a terminal.
char *unicode_printable(const char *string);
// Reads the first character of a string that is not empty, and returns what follows it.
const char *unicode_next(const char *string, uint32_t *code);
// How many bytes the first `count` characters take. os/text_width.h counts columns instead.
size_t unicode_prefix_length(const char *string, size_t count);
// What follows a byte order mark, as Windows editors put at the start of a file.
const char *unicode_skip_bom(const char *string);
// The first run of characters that are not white space, by Unicode's rules. It may be empty.
const char *unicode_first_word(const char *string, size_t *length);
// How many bytes at the start are UTF-8 without a NUL.
size_t unicode_valid_length(const char *bytes, size_t length);

// A copy, or the start and length of a string that would fill over two lines. The caller frees it.
char *abridge(const char *string);
