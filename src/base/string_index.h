// Numbers strings from 0 in the order in which they first come, and finds them in constant time.
#pragma once

#include <jansson.h>
#include <stdbool.h>

// Zeroed, it is empty.
struct string_index {
    json_t *numbers;
    size_t count;
};

// `count` for a string that was never added.
size_t string_index_find(const struct string_index *index, const char *string);
// The string's number, which is the next one if the string is new.
size_t string_index_number(struct string_index *index, const char *string);
// False if it was there already.
bool string_index_add(struct string_index *index, const char *string);
void string_index_free(struct string_index *index);
