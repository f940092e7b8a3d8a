// Growing strings, tests on strings, and lists of strings.
#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static char *make_room(struct text *text, size_t length) {
    text->data = alloc_reserve(text->data, text->length + length + 1, &text->capacity, 1);
    return text->data + text->length;
}

void text_add_bytes(struct text *text, const char *bytes, size_t length) {
    char *end = make_room(text, length);
    if (length)
        memcpy(end, bytes, length);
    end[length] = '\0';
    text->length += length;
}

void text_add(struct text *text, const char *string) {
    text_add_bytes(text, string, strlen(string));
}

void text_addv(struct text *text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int needed = vsnprintf(NULL, 0, format, again);
    va_end(again);
    size_t length = needed > 0 ? (size_t)needed : 0;
    vsnprintf(make_room(text, length), length + 1, format, arguments);
    text->length += length;
}

void text_addf(struct text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_addv(text, format, arguments);
    va_end(arguments);
}

void text_add_item(struct text *text, const char *separator, const char *item) {
    text_add(text, text->length ? separator : "");
    text_add(text, item);
}

void text_add_itemf(struct text *text, const char *separator, const char *format, ...) {
    text_add_item(text, separator, "");
    va_list arguments;
    va_start(arguments, format);
    text_addv(text, format, arguments);
    va_end(arguments);
}

void text_clear(struct text *text) {
    text->length = 0;
    text_add(text, "");
}

char *text_take(struct text *text) {
    text_add(text, "");
    char *string = text->data;
    *text = (struct text){0};
    return string;
}

char *string_copy(const char *string) {
    return string ? string_slice(string, strlen(string)) : NULL;
}

char *string_slice(const char *bytes, size_t length) {
    char *copy = alloc_bytes(length + 1);
    copy[length] = '\0';
    return memcpy(copy, bytes, length);
}

char *string_format(const char *format, ...) {
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_addv(&text, format, arguments);
    va_end(arguments);
    return text.data;
}

void string_replace(char **slot, char *string) {
    free(*slot);
    *slot = string;
}

bool string_equal(const char *a, const char *b) {
    return a && b && strcmp(a, b) == 0;
}

bool string_starts(const char *string, const char *prefix) {
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool string_ends(const char *string, const char *suffix) {
    size_t length = strlen(string), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(string + length - suffix_length, suffix) == 0;
}

bool string_among(const char *string, const char *const *choices) {
    for (; *choices; choices++)
        if (string_equal(string, *choices))
            return true;
    return false;
}

uint64_t string_hash(const char *string) {
    uint64_t hash = UINT64_C(14695981039346656037);
    for (const char *at = string; at && *at; at++)
        hash = (hash ^ (unsigned char)*at) * UINT64_C(1099511628211);
    return hash;
}

bool word_is_listed(const char *word, size_t length, const char *list) {
    for (size_t listed; *(list += strspn(list, " ")); list += listed) {
        listed = strcspn(list, " ");
        if (listed == length && strncasecmp(word, list, length) == 0)
            return true;
    }
    return false;
}

bool string_is_listed(const char *string, const char *list) {
    return string && word_is_listed(string, strlen(string), list);
}

static bool any_word(bool (*test)(const char *, const char *), const char *string,
                     const char *list) {
    char word[64];
    for (int length; sscanf(list, "%63s%n", word, &length) == 1; list += length)
        if (test(string, word))
            return true;
    return false;
}

static bool contains(const char *string, const char *part) {
    return strstr(string, part);
}

bool string_starts_any(const char *string, const char *list) {
    return any_word(string_starts, string, list);
}

bool string_ends_any(const char *string, const char *list) {
    return any_word(string_ends, string, list);
}

bool string_contains_any(const char *string, const char *list) {
    return any_word(contains, string, list);
}

const char *string_after(const char *string, const char *prefix) {
    return string_starts(string, prefix) ? string + strlen(prefix) : NULL;
}

const char *string_skip_blanks(const char *string) {
    return string + strspn(string, " \t");
}

char *string_trim(char *string) {
    size_t start = 0, end = strlen(string);
    while (end > 0 && isspace((unsigned char)string[end - 1]))
        end--;
    while (start < end && isspace((unsigned char)string[start]))
        start++;
    memmove(string, string + start, end - start);
    string[end - start] = '\0';
    return string;
}

void string_lower(char *string) {
    for (; *string; string++)
        *string = (char)tolower((unsigned char)*string);
}

bool string_equal_loosely(const char *first, const char *second) {
    char *a = string_copy(first), *b = string_copy(second);
    bool is_same = strcasecmp(string_trim(a), string_trim(b)) == 0;
    free(a);
    free(b);
    return is_same;
}

char *string_slug(const char *label, char separator) {
    enum { LONGEST_BYTES = 80 };
    struct text slug = {0};
    for (const char *at = label; *at && slug.length < LONGEST_BYTES; at++) {
        if (!isalnum((unsigned char)*at))
            continue;
        if (slug.length && !isalnum((unsigned char)at[-1]))
            text_add_bytes(&slug, &separator, 1);
        text_add_bytes(&slug, at, 1);
    }

    text_add(&slug, slug.length ? "" : "unnamed");
    string_lower(slug.data);
    return slug.data;
}

int string_compare_natural(const char *a, const char *b) {
    for (;; a++, b++) {
        size_t digits_a = strspn(a, DIGITS), digits_b = strspn(b, DIGITS);
        if (digits_a && digits_b && digits_a != digits_b)
            return digits_a < digits_b ? -1 : 1;
        if (*a != *b || !*a)
            return (unsigned char)*a - (unsigned char)*b;
    }
}

// The same on every system, since a recording may come from any.
const char *path_basename(const char *path) {
    const char *separators = *path == '/' ? "/" : "/\\";
    for (const char *slash; (slash = strpbrk(path, separators));)
        path = slash + 1;
    return path;
}

struct program_name program_name(const char *path) {
    struct program_name name;
    snprintf(name.text, sizeof name.text, "%s", path_basename(path));

    char *ending = strrchr(name.text, '.');
    if (string_is_listed(ending, ".exe")) {
        *ending = '\0';
        string_lower(name.text);
    }
    return name;
}

void strings_add(struct strings *list, const char *string) {
    strings_add_owned(list, string_copy(string));
}

void strings_add_owned(struct strings *list, char *string) {
    list->items = alloc_reserve(list->items, list->count + 2, &list->capacity, sizeof(char *));
    list->items[list->count++] = string;
    list->items[list->count] = NULL;
}

void strings_add_once(struct strings *list, const char *string) {
    if (!strings_contain(list, string))
        strings_add(list, string);
}

size_t strings_filled_count(const struct strings *list) {
    size_t count = list->count;
    while (count > 0 && !*list->items[count - 1])
        count--;
    return count;
}

void strings_add_all(struct strings *list, const struct strings *more) {
    for (size_t i = 0; i < more->count; i++)
        strings_add(list, more->items[i]);
}

void strings_add_split(struct strings *list, const char *string, const char *separators) {
    while (*(string += strspn(string, separators))) {
        size_t length = strcspn(string, separators);
        strings_add_owned(list, string_slice(string, length));
        string += length;
    }
}

bool strings_contain(const struct strings *list, const char *string) {
    return list->count && string_among(string, (const char *const *)list->items);
}

static int compare_items(const void *a, const void *b) {
    return string_compare_natural(*(char *const *)a, *(char *const *)b);
}

void strings_sort_natural(struct strings *list) {
    if (list->count)
        qsort(list->items, list->count, sizeof(char *), compare_items);
}

char *strings_join(const struct strings *list, const char *separator) {
    struct text joined = {0};
    for (size_t i = 0; i < list->count; i++)
        text_add_item(&joined, separator, list->items[i]);
    return text_take(&joined);
}

void strings_free(struct strings *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strings){0};
}
