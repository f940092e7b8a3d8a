#include "recording/warning.h"

#include <stdlib.h>

#define CAVEAT_ROW(name, code, meaning, mark) {code, meaning, mark},
#define WARNING_ROW(name, code, meaning) {code, meaning, ""},
const struct warning_row WARNINGS[] = {EACH_CAVEAT(CAVEAT_ROW) EACH_WARNING(WARNING_ROW)};

bool warnings_have(const struct warnings *warnings, enum warning_kind kind, const char *subject) {
    return json_object_get(json_object_get(warnings->given, WARNINGS[kind].code), subject);
}

static void note_given(struct warnings *warnings, const char *code, const char *subject) {
    if (!warnings->given)
        warnings->given = json_object();
    if (!json_object_get(warnings->given, code))
        json_put(warnings->given, code, json_object());

    json_object_set_new_nocheck(json_object_get(warnings->given, code), subject, json_true());
}

void warn(struct warnings *warnings, enum warning_kind kind, const char *subject,
          const char *format, ...) {
    if (warnings_have(warnings, kind, subject))
        return;
    note_given(warnings, WARNINGS[kind].code, subject);

    struct text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_addv(&message, format, arguments);
    va_end(arguments);

    ARRAY_PUSH(warnings, (struct warning){kind, string_copy(subject), message.data});
}

json_t *warnings_to_json(const struct warnings *warnings) {
    json_t *array = json_array();
    for (size_t i = 0; i < warnings->count; i++) {
        json_t *json = json_object();
        json_put_text(json, "code", WARNINGS[warnings->items[i].kind].code);
        json_put_text(json, "subject", warnings->items[i].subject);
        json_put_text(json, "message", warnings->items[i].message);
        json_array_append_new(array, json);
    }
    return array;
}

void warnings_free(struct warnings *warnings) {
    for (size_t i = 0; i < warnings->count; i++) {
        free(warnings->items[i].subject);
        free(warnings->items[i].message);
    }
    free(warnings->items);
    json_decref(warnings->given);
}
