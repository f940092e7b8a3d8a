// What we keep of an HTTP request's head while llhttp parses it: the path, and one header.
#pragma once

#include <llhttp.h>
#include <stdbool.h>

// A longer text is cut off.
struct head_text {
    char text[256];
    size_t length;
};

void head_text_add(struct head_text *to, const char *bytes, size_t length);

// The parser's `data` is its owner's.
struct head {
    llhttp_t parser;         // first, so that a callback finds the rest
    const char *wanted_name; // of the header
    struct head_text path;   // without the query
    struct head_text value;  // a repeated header's values have commas between them
    struct head_text name;   // of the header that is being read
    bool is_wanted, has_query;
};

// The start of an llhttp_settings_t, for the parser of a `struct head`.
#define HEAD_CALLBACKS                                                                             \
    .on_message_begin = head_begin, .on_url = head_take_url, .on_header_field = head_take_name,    \
    .on_header_field_complete = head_end_name, .on_header_value = head_take_value

void head_init(struct head *head, const llhttp_settings_t *settings, const char *wanted_name,
               void *owner);

int head_begin(llhttp_t *parser);
int head_take_url(llhttp_t *parser, const char *bytes, size_t length);
int head_take_name(llhttp_t *parser, const char *bytes, size_t length);
int head_end_name(llhttp_t *parser);
int head_take_value(llhttp_t *parser, const char *bytes, size_t length);
