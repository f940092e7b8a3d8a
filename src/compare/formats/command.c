// The command that repeats an arm, or its whole sweep.
#include "compare/formats/notes.h"
#include "draw/style.h"

// Backslashes before a comma are doubled, and one more makes it part of the value.
static void add_comma(struct text *list, bool is_in_value) {
    size_t backslashes = 0;
    while (backslashes < list->length && list->data[list->length - 1 - backslashes] == '\\')
        backslashes++;
    for (backslashes += is_in_value; backslashes; backslashes--)
        text_add(list, "\\");
    text_add(list, ",");
}

// As -L takes it: the values that the arms of this sweep have. The caller frees it.
static char *spell_list(const struct comparison *comparison, size_t sweep, const char *name) {
    struct string_index values = {0};
    struct text list = {0};
    for (size_t i = 0; i < comparison->arms.count; i++) {
        const struct arm *arm = &comparison->arms.items[i];
        const char *value = arm->sweep == sweep ? json_text_at(arm->values, name) : NULL;
        if (!value || !string_index_add(&values, value))
            continue;
        if (values.count > 1)
            add_comma(&list, false);
        for (const char *at = value; *at; at++) {
            if (*at == ',')
                add_comma(&list, true);
            else
                text_add_bytes(&list, at, 1);
        }
    }
    string_index_free(&values);
    return text_take(&list);
}

char *compare_command(const struct comparison *comparison, const struct arm *arm) {
    if (!arm->sweep) {
        const char *command = arm->runs.count ? arm->runs.items[0].repeat_command : NULL;
        return string_copy(command ? command : "");
    }
    struct strings words = {0};
    strings_add_split(&words, "infermeter sweep", " ");
    const char *name;
    json_t *value;
    json_object_foreach (arm->values, name, value) {
        strings_add(&words, "-L");
        strings_add(&words, name);
        strings_add_owned(&words, spell_list(comparison, arm->sweep, name));
    }
    strings_add_owned(&words, string_format("--rounds=%.0f", arm->rounds));
    if (arm->seed > 0)
        strings_add_owned(&words, string_format("--seed=%.0f", arm->seed));
    strings_add_split(&words, "-o DIR", " ");
    strings_add_all(&words, &arm->command);
    char *command = shell_words(&words);
    strings_free(&words);
    return command;
}
