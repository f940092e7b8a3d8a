// Keeps keys out of what a sweep saves and prints.
#include <stdlib.h>
#include <string.h>

#include "base/privacy/secrets.h"
#include "recording/keys.h"
#include "sweep/sweep.h"

// Whether the value is masked at any of the places where the command takes it. `others` are the
// secrets that the command has without it, which may hold the same letters.
static bool is_secret_in_place(const struct sweep_plan *plan, const struct strings *others,
                               const char *name, json_t *value) {
    struct strings line = {0}, found = {0}, masked = {0};
    json_t *values = json_pack("{s:O}", name, value);
    placeholders_fill(&plan->command, values, &line);
    plan->mask_line(&line, &found, &masked);

    const char *text = json_string_value(value);
    bool is_secret = false;
    for (size_t i = 0; *text && i < found.count; i++)
        is_secret |= strstr(found.items[i], text) && !strings_contain(others, found.items[i]);

    json_decref(values);
    strings_free(&masked);
    strings_free(&found);
    strings_free(&line);
    return is_secret;
}

// A masked value gets its number in the list, so that its arm stays apart. The caller frees it.
static char *mask_value(const char *value, size_t number, bool is_secret) {
    if (is_secret) {
        keys_add(value);
        return string_format(SECRET_MASK "#%zu", number);
    }

    struct strings found = {0};
    char *by_form = secrets_mask_text(value, &found), *masked = keys_mask(by_form);
    char *shown =
        string_equal(masked, value) ? string_copy(value) : string_format("%s#%zu", masked, number);
    keys_add_all(&found);

    strings_free(&found);
    free(masked);
    free(by_form);
    return shown;
}

void secrets_mask_plan(struct sweep_plan *plan) {
    struct strings masked = {0}, others = {0};
    plan->mask_line(&plan->command, &others, &masked);
    for (size_t i = 0; i < masked.count; i++)
        strings_add_owned(&plan->shown_command, keys_mask(masked.items[i]));

    plan->shown_lists = json_object();
    const char *name;
    json_t *list, *value;
    json_object_foreach (plan->lists, name, list) {
        struct strings shown = {0};
        size_t index;
        json_array_foreach (list, index, value) {
            const char *text = json_string_value(value);
            bool is_secret = secret_is_label(name, strlen(name), text) ||
                             is_secret_in_place(plan, &others, name, value);
            strings_add_owned(&shown, mask_value(text, index + 1, is_secret));
        }

        json_put(plan->shown_lists, name, json_of_strings(&shown));
        strings_free(&shown);
    }

    strings_free(&masked);
    strings_free(&others);
}
