// Keeps secrets out of what a recording stores of its plan, and private things off a page.
#include "session/privacy.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/privacy/harmless.h"
#include "base/privacy/secrets.h"
#include "os/process.h"
#include "recording/keys.h"
#include "redact/redact.h"
#include "redact/values.h"

static char *mask_variable(const char *pair, const char *key_variable, struct strings *found) {
    const char *rest = string_after(pair, key_variable ? key_variable : "OPENAI_API_KEY");
    if (!rest || *rest != '=' || !rest[1])
        return secrets_mask_pair(pair, found);

    if (found)
        strings_add(found, rest + 1);
    return string_format("%.*s=" SECRET_MASK, (int)(rest - pair), pair);
}

// Sixteen bits of FNV-1a: enough to tell a few arms apart, and too few to find a key by.
static unsigned checksum(const char *text) {
    uint32_t hash = UINT32_C(2166136261);
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT32_C(16777619);
    return (hash ^ hash >> 16) & 0xffff;
}

static char *mask_label(const char *pair, struct strings *found) {
    size_t length = strcspn(pair, "=");
    const char *value = pair + length + (pair[length] == '=');
    bool is_secret = secret_is_label(pair, length, value);
    if (is_secret && found)
        strings_add(found, value);
    char *by_form = is_secret ? string_copy(SECRET_MASK) : secrets_mask_text(value, found);
    char *masked = keys_mask(by_form);

    struct text label = {0};
    text_addf(&label, "%.*s%s", (int)(value - pair), pair, masked);
    if (!string_equal(masked, value))
        text_addf(&label, "#%04x", checksum(value));

    free(masked);
    free(by_form);
    return label.data;
}

char *privacy_mask(enum privacy privacy, const char *value, const char *key_variable,
                   struct strings *found) {
    if (privacy == PRIVACY_VARIABLE)
        return mask_variable(value, key_variable, found);
    if (privacy == PRIVACY_LABEL || privacy == PRIVACY_ARM)
        return mask_label(value, found);
    if (privacy == PRIVACY_PATTERN || privacy == PRIVACY_PHASE) // a pattern may say "token: "
        return string_copy(value);
    return secrets_mask_text(value, found);
}

char *privacy_redact(enum privacy privacy, const char *value, const json_t *lists) {
    if (privacy == PRIVACY_HIDDEN)
        return string_copy(HIDDEN);
    if (privacy == PRIVACY_FOLDER)
        return string_copy("DIR");
    if (privacy == PRIVACY_PUBLIC || redact_is_placeholder(value, lists))
        return string_copy(value);

    switch (privacy) {
    case PRIVACY_MODEL:
        return redact_model(value);
    case PRIVACY_URL:
        return redact_url(value);
    case PRIVACY_VARIABLE:
        return redact_variable(value, lists);
    case PRIVACY_VARIABLE_NAME:
        return redact_variable_name(value);
    case PRIVACY_LABEL:
        return redact_label_pair(value);
    case PRIVACY_PHASE:
        return string_format("%.*s=" HIDDEN, (int)strcspn(value, "="), value);

    default:
        return string_copy(harmless_is_value(value) ? value : HIDDEN);
    }
}

void privacy_learn_keys(const char *key_variable, const struct strings *given) {
    struct strings variables = {0}, found = {0};
    os_environment(&variables);
    strings_add_all(&variables, given);
    for (size_t i = 0; i < variables.count; i++)
        free(mask_variable(variables.items[i], key_variable, &found));

    keys_add_all(&found);
    strings_free(&found);
    strings_free(&variables);
}
