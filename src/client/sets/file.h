// One eval set, as the readers of its formats see it.
#pragma once

#include "client/sets/sets.h"

// Over all sets.
struct set_findings {
    struct strings *notes;
    bool has_field[FIELD_COUNT];
    char *first_keys; // of the first row
};

struct set_file {
    const char *path, *name;
    char *content; // UTF-8, with no byte order mark, and with LF for every line end
    const char *fields[FIELD_COUNT];
    const char *match; // as in the plan
    struct prompts *prompts;
    struct set_findings *findings;
};

// JSON Lines; also one list, a list under a key, or objects that span lines.
bool set_read_json(const struct set_file *file, struct error *error);
// It cuts the content into lines.
bool set_read_csv(const struct set_file *file, struct error *error);
// What follows blanks, byte order marks and Markdown fences.
const char *set_skip_fences(const char *at);

// Makes a prompt of a row from either format.
bool set_take_row(const struct set_file *file, size_t line, json_t *row, struct error *error);
bool set_row_has(json_t *row, const char *field);
// One turn of a chat, such as {"role": "user", "content": "..."}.
bool set_is_message(const json_t *value);

#define FAIL_IN_SET(file, line, error, format, ...)                                                \
    FAIL(error, "%s:%zu: " format, (file)->path, (size_t)(line), __VA_ARGS__)
