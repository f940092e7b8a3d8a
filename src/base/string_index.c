// Numbers strings, with a Jansson object as the hash table.
#include "base/string_index.h"

size_t string_index_find(const struct string_index *index, const char *string) {
    const json_t *number = json_object_get(index->numbers, string);
    return number ? (size_t)json_integer_value(number) : index->count;
}

size_t string_index_number(struct string_index *index, const char *string) {
    size_t number = string_index_find(index, string);
    if (number < index->count)
        return number;

    if (!index->numbers)
        index->numbers = json_object();
    json_object_set_new_nocheck(index->numbers, string, json_integer((json_int_t)number));
    return index->count++;
}

bool string_index_add(struct string_index *index, const char *string) {
    size_t before = index->count;
    return string_index_number(index, string) == before;
}

void string_index_free(struct string_index *index) {
    json_decref(index->numbers);
    *index = (struct string_index){0};
}
