// Masks or redacts each value in infermeter's own command line, as its option's row says.
#include "cli/command_line.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/privacy/harmless.h"
#include "base/privacy/secrets.h"
#include "cli/options.h"
#include "devices/plug.h"
#include "recording/keys.h"
#include "redact/redact.h"
#include "redact/values.h"

static const char *last_value_of(const struct scan *scan, const char *option) {
    for (size_t i = scan->count; i-- > 0;)
        if (string_equal(scan->items[i].spec->name, option))
            return scan->items[i].value;
    return NULL;
}

// Changes the argument's value in `copy`, a copy of the scanned words. Takes over `value`.
static void replace_value(const struct scan *scan, const struct argument *argument, char *value,
                          struct strings *copy) {
    const char *word = scan->own_words.items[argument->word];
    free(copy->items[argument->word]);
    copy->items[argument->word] =
        string_format("%.*s%s", (int)(argument->value - word), word, value);
    free(value);
}

void command_line_mask(const struct strings *words, struct strings *found, struct strings *masked) {
    struct scan scan = scan_words(words);
    const char *key_variable = last_value_of(&scan, "api-key-env");
    strings_add_all(masked, &scan.own_words);

    for (size_t i = 0; i < scan.count; i++) {
        const struct argument *argument = &scan.items[i];
        if (!argument->value)
            continue;
        char *text = privacy_mask(argument->spec->privacy, argument->value, key_variable, found);
        replace_value(&scan, argument, text, masked);
    }

    secrets_mask_command(&scan.wrapped, found, masked);
    scan_free(&scan);
}

bool command_line_take_password(const struct strings *words) {
    struct scan scan = scan_words(words);
    if (words->count && string_equal(words->items[0], "sweep")) {
        const struct strings swept = scan.wrapped;
        scan_free(&scan);
        scan = scan_words(&swept);
    }

    char *password = NULL; // of the last one, which is the one that counts
    for (size_t i = 0; i < scan.count; i++) {
        char *value = (char *)scan.items[i].value;
        if (value && string_equal(scan.items[i].spec->name, "meter"))
            string_replace(&password, plug_is_url(value) ? plug_take_password(value) : NULL);
    }

    bool has_password = password;
    if (has_password)
        uv_os_setenv(PLUG_PASSWORD_VARIABLE, password);
    free(password);
    scan_free(&scan);
    return has_password;
}

void command_line_learn_keys(const struct strings *words) {
    struct strings found = {0}, masked = {0};
    command_line_mask(words, &found, &masked);
    keys_add_all(&found);
    strings_free(&masked);
    strings_free(&found);

    struct scan scan = scan_words(words);
    privacy_learn_keys(last_value_of(&scan, "api-key-env"), &(struct strings){0});
    scan_free(&scan);
}

static void remove_word(struct strings *words, size_t index) {
    free(words->items[index]);
    memmove(words->items + index, words->items + index + 1,
            (words->count-- - index) * sizeof(char *));
}

void command_line_store(const struct strings *words, struct strings *stored) {
    command_line_mask(words, NULL, stored);

    struct scan scan = scan_words(words);
    for (size_t i = scan.count; i-- > 0;) { // backwards, so that the indexes hold
        const struct argument *argument = &scan.items[i];
        if (!argument->value || !string_equal(argument->spec->name, "output"))
            continue;

        size_t at = argument->word;
        if (argument->value == words->items[at])
            remove_word(stored, at--);
        char *option = stored->items[at];
        if (option[1] == '-' || option[1] == 'o')
            remove_word(stored, at);
        else // the flags of -qo stay
            option[strcspn(option, "o")] = '\0';
    }
    scan_free(&scan);
}

static enum privacy privacy_of(const struct argument *argument) {
    char *choices = option_choices(argument->spec);
    bool is_choice = choices && word_is_listed(argument->value, strlen(argument->value), choices);
    free(choices);

    bool is_number = argument->spec->type >= OPTION_DURATION;
    return is_choice || is_number ? PRIVACY_PUBLIC : argument->spec->privacy;
}

void command_line_redact(struct strings *words, const json_t *lists) {
    struct scan scan = scan_words(words);
    struct strings shown = {0};
    strings_add_all(&shown, &scan.own_words);

    for (size_t i = 0; i < scan.count; i++) {
        const struct argument *argument = &scan.items[i];
        if (argument->value)
            replace_value(&scan, argument,
                          privacy_redact(privacy_of(argument), argument->value, lists), &shown);
    }
    redact_command(&scan.wrapped, last_value_of(&scan, "engine"), lists, &shown);

    // These come last, because they show what the rest of the line shows.
    for (size_t i = 0; i < scan.count; i++) {
        const struct argument *argument = &scan.items[i];
        if (argument->value && argument->spec->privacy == PRIVACY_ARM)
            replace_value(&scan, argument, redact_arm_pair(argument->value, &shown), &shown);
    }

    scan_free(&scan);
    strings_free(words);
    *words = shown;
}
