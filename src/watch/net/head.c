// Joins the pieces in which llhttp hands over a request's head.
#include "watch/net/head.h"

#include <string.h>

#include "base/text.h"

void head_text_add(struct head_text *to, const char *bytes, size_t length) {
    length = min_size(length, sizeof to->text - 1 - to->length);
    memcpy(to->text + to->length, bytes, length);
    to->length += length;
    to->text[to->length] = '\0';
}

void head_init(struct head *head, const llhttp_settings_t *settings, const char *wanted_name,
               void *owner) {
    llhttp_init(&head->parser, HTTP_REQUEST, settings);
    head->parser.data = owner;
    head->wanted_name = wanted_name;
}

int head_begin(llhttp_t *parser) {
    struct head *head = (struct head *)parser;
    head->path = head->value = head->name = (struct head_text){0};
    head->has_query = false;
    return 0;
}

int head_take_url(llhttp_t *parser, const char *bytes, size_t length) {
    struct head *head = (struct head *)parser;
    const char *query = memchr(bytes, '?', length);
    if (!head->has_query)
        head_text_add(&head->path, bytes, query ? (size_t)(query - bytes) : length);
    head->has_query |= query != NULL;
    return 0;
}

int head_take_name(llhttp_t *parser, const char *bytes, size_t length) {
    head_text_add(&((struct head *)parser)->name, bytes, length);
    return 0;
}

int head_end_name(llhttp_t *parser) {
    struct head *head = (struct head *)parser;
    head->is_wanted = string_equal_loosely(head->name.text, head->wanted_name);
    head->name = (struct head_text){0};
    if (head->is_wanted && head->value.length)
        head_text_add(&head->value, ",", 1);
    return 0;
}

int head_take_value(llhttp_t *parser, const char *bytes, size_t length) {
    struct head *head = (struct head *)parser;
    if (head->is_wanted)
        head_text_add(&head->value, bytes, length);
    return 0;
}
