// Finds the "model" of a request's JSON while the body passes. A body can be any size, and may name
// its model last, so nothing else of it is kept.
#pragma once

#include <stdint.h>

#include "watch/net/head.h"

// Zeroed, it is at the body's start.
struct model_field {
    enum { MODEL_SOUGHT, MODEL_NEXT, MODEL_FOUND } state;
    struct head_text string; // the last one of the outermost object; once found, the model
    int64_t depth;
    bool is_in_string, is_escaped;
};

void model_field_feed(struct model_field *field, const char *bytes, size_t length);
