// How many columns printable UTF-8 takes on a terminal, by the system's own tables.
#pragma once

#include <stddef.h>
#include <stdint.h>

size_t os_text_width(const char *string);
// How many bytes of the string fit in `width` columns.
size_t os_text_fit(const char *string, size_t width);

// 0 for a combining mark, 2 for an ideograph or an emoji, and otherwise 1. The user's locale has
// no say in it.
size_t os_character_width(uint32_t code);
