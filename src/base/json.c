// Converts between Jansson's values and our numbers and texts.
#include "base/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"

json_t *json_of_number(double value) {
    if (!isfinite(value))
        return json_null();
    bool whole = value == floor(value) && fabs(value) < 9e18;
    return whole ? json_integer((json_int_t)value) : json_real(value);
}

json_t *json_of_text(const char *string) {
    if (!string)
        return json_null();
    char *valid = unicode_repair(string, strlen(string));
    json_t *value = json_string_nocheck(valid);
    free(valid);
    return value;
}

json_t *json_of_strings(const struct strings *list) {
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, json_of_text(list->items[i]));
    return array;
}

void json_put(json_t *object, const char *key, json_t *value) {
    char *valid = unicode_repair(key, strlen(key));
    json_object_set_new_nocheck(object, valid, value ? value : json_null());
    free(valid);
}

void json_put_number(json_t *object, const char *key, double value) {
    json_put(object, key, json_of_number(value));
}

void json_put_text(json_t *object, const char *key, const char *string) {
    json_put(object, key, json_of_text(string));
}

double json_number_at(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *json_text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

bool json_true_at(const json_t *object, const char *key) {
    return json_object_get(object, key) == json_true();
}

void json_strings_at(const json_t *object, const char *key, struct strings *list) {
    size_t index;
    json_t *item;
    json_array_foreach (json_object_get(object, key), index, item)
        if (json_is_string(item))
            strings_add(list, json_string_value(item));
}

char *json_document(const json_t *value) {
    char *body = json_dumps(value, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    char *document = string_format("%s\n", body ? body : "null");
    free(body);
    return document;
}

void json_add_document(struct text *out, json_t *value) {
    char *document = json_document(value);
    text_add(out, document);
    free(document);
    json_decref(value);
}
