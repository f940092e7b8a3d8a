// Keeps secrets out of what a recording stores of its plan, and private things off a page.
#pragma once

#include "base/json.h"

// What a value in the stored command line is, which decides how much of it may be shown.
enum privacy {
    PRIVACY_TEXT,   // shown only if it is known to be harmless
    PRIVACY_PUBLIC, // always shown
    PRIVACY_HIDDEN, // never shown
    PRIVACY_FOLDER,
    PRIVACY_MODEL,
    PRIVACY_URL,
    PRIVACY_VARIABLE, // NAME=value
    PRIVACY_VARIABLE_NAME,
    PRIVACY_LABEL,
    PRIVACY_ARM, // a label whose value is also in the command
    PRIVACY_PATTERN,
    PRIVACY_PHASE, // NAME=pattern
};

// Redacts a stored command line in place. That takes the table of options, which a session lacks.
typedef void line_redactor(struct strings *words, const json_t *lists);

// Returns the value as a recording stores it, and adds its secrets to `found` unless that is NULL.
// The variable `key_variable` holds an API key. The caller frees the result.
char *privacy_mask(enum privacy privacy, const char *value, const char *key_variable,
                   struct strings *found);
// Returns the value as a page shows it. `lists` has a sweep's names as keys, or is NULL.
char *privacy_redact(enum privacy privacy, const char *value, const json_t *lists);
// Tells recording/keys.h of the keys in our environment and among the `given` variables.
void privacy_learn_keys(const char *key_variable, const struct strings *given);
