// Follows only strings and depth, since a message or a tool's input may have a "model" of its own.
#include "watch/net/model_field.h"

#include "base/text.h"

// Takes the bytes up to the next quote or backslash, and returns where it stopped.
static const char *read_string(struct model_field *field, const char *start, const char *end) {
    const char *at = start + field->is_escaped;
    while (at < end && *at != '"' && *at != '\\')
        at++;
    if (field->depth == 1)
        head_text_add(&field->string, start, (size_t)(at - start));

    field->is_escaped = at < end && *at == '\\';
    if (at == end)
        return end;

    field->is_in_string = field->is_escaped;
    if (!field->is_in_string && field->state == MODEL_NEXT)
        field->state = MODEL_FOUND;
    return at + 1;
}

static void read_sign(struct model_field *field, char sign) {
    if (sign == '"') {
        field->is_in_string = true;
        field->string = (struct head_text){0};
    } else if (sign == ':' && string_equal(field->string.text, "model")) {
        field->state = MODEL_NEXT;
    } else if (sign > ' ') {
        field->depth += (sign == '{' || sign == '[') - (sign == '}' || sign == ']');
        field->state = MODEL_SOUGHT;
    }
}

void model_field_feed(struct model_field *field, const char *bytes, size_t length) {
    for (const char *at = bytes, *end = bytes + length; at < end && field->state != MODEL_FOUND;) {
        if (field->is_in_string)
            at = read_string(field, at, end);
        else
            read_sign(field, *at++);
    }
}
