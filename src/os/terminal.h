// What one of our standard streams is connected to.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { OS_STDOUT = 1, OS_STDERR = 2 };

bool os_is_terminal(int fd);
bool os_is_pipe(int fd);
// 0 when it is no terminal, or one of unknown size.
size_t os_terminal_columns(int fd);
bool os_terminal_in_foreground(int fd);
// Whether we have a terminal, whatever our streams are, and are not a background job on it.
bool os_can_prompt(void);
// False while a program reads single keys or a password.
bool os_terminal_in_line_mode(int fd);

// How many columns printable UTF-8 takes on a terminal, by the system's own tables.

size_t os_text_width(const char *string);
// How many bytes of the string fit in `width` columns.
size_t os_text_fit(const char *string, size_t width);

// 0 for a combining mark, 2 for an ideograph or an emoji, and otherwise 1. The user's locale has
// no say in it.
size_t os_character_width(uint32_t code);
