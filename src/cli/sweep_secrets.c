#include "cli/sweep_secrets.h"

#include <stdlib.h>
#include <string.h>

#include "base/privacy/secrets.h"
#include "cli/command_line.h"
#include "compare/placeholders.h"
#include "recording/keys.h"

// Whether the value is masked at any of the places where the command takes it.
static bool is_secret_in_place(const struct sweep_plan *plan, char *name, char *value) {
    struct strings line = {0}, found = {0}, masked = {0};
    for (size_t i = 0; i < plan->command.count; i++)
        strings_add_owned(&line,
                          placeholders_fill(plan->command.items[i], &(struct strings){&name, 1},
                                            &(struct strings){&value, 1}));
    command_line_mask(&line, &found, &masked);

    // What is found without the value is another secret, which may hold the same letters.
    struct strings others = {0};
    strings_free(&masked);
    command_line_mask(&plan->command, &others, &masked);
    bool is_secret = false;
    for (size_t i = 0; *value && i < found.count; i++)
        is_secret |= strstr(found.items[i], value) && !strings_contain(&others, found.items[i]);

    strings_free(&others);
    strings_free(&masked);
    strings_free(&found);
    strings_free(&line);
    return is_secret;
}

// A masked value has its number, so that its arm stays apart.
static char *mask_value(const struct sweep_plan *plan, size_t list, size_t index) {
    char *name = plan->names.items[list], *value = plan->lists[list].values.items[index];
    if (secret_is_label(name, strlen(name), value) || is_secret_in_place(plan, name, value)) {
        keys_add(value);
        return string_format(SECRET_MASK "#%zu", index + 1);
    }

    struct strings found = {0};
    char *by_form = secrets_mask_text(value, &found), *masked = keys_mask(by_form);
    char *shown = string_equal(masked, value) ? string_copy(value)
                                              : string_format("%s#%zu", masked, index + 1);
    keys_add_all(&found);
    strings_free(&found);
    free(masked);
    free(by_form);
    return shown;
}

void sweep_mask_secrets(struct sweep_plan *plan) {
    command_line_learn_keys(&plan->command);

    struct strings masked = {0};
    command_line_mask(&plan->command, NULL, &masked);
    for (size_t i = 0; i < masked.count; i++)
        strings_add_owned(&plan->shown_command, keys_mask(masked.items[i]));
    strings_free(&masked);

    for (size_t list = 0; list < plan->names.count; list++)
        for (size_t i = 0; i < plan->lists[list].values.count; i++)
            strings_add_owned(&plan->lists[list].shown, mask_value(plan, list, i));
}
