// Jansson with this project's conventions: unknown is null outside and NaN or NULL inside.
#pragma once

#include <jansson.h>

#include "base/text.h"

// Whole numbers are written as integers.
json_t *json_of_number(double value);
// Takes any bytes; see unicode_repair.
json_t *json_of_text(const char *string);
json_t *json_of_strings(const struct strings *list);

// These take over `value`. Keys may be any bytes.
void json_put(json_t *object, const char *key, json_t *value);
void json_put_number(json_t *object, const char *key, double value);
void json_put_text(json_t *object, const char *key, const char *string);

double json_number_at(const json_t *object, const char *key);
const char *json_text_at(const json_t *object, const char *key);
bool json_true_at(const json_t *object, const char *key);
void json_strings_at(const json_t *object, const char *key, struct strings *list);

// Indented, with a final newline. The caller frees it.
char *json_document(const json_t *value);
// Adds the same to `out`, and takes over `value`.
void json_add_document(struct text *out, json_t *value);
