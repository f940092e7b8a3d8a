// JSON that carries a model's text, and the errors that engines send in it.
#pragma once

#include "base/json.h"

// A model can emit half a character, or a NUL. Those become U+FFFD instead of costing the answer,
// and Python's NaN and Infinity become null. NULL for anything else that is not JSON.
json_t *json_parse_leniently(const char *bytes, size_t length);
// The words of an error, however it is wrapped: "...", {"message": ...}, {"error": {...}}.
void json_describe_error(const json_t *value, struct error *words);
