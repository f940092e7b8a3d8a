// Finds the values in infermeter's own command line, so that each can be masked or redacted.
#include "cli/command_line.h"

#include <stdlib.h>
#include <string.h>

#include "base/privacy/harmless.h"
#include "base/privacy/secrets.h"
#include "cli/options.h"
#include "recording/keys.h"
#include "redact/redact.h"
#include "redact/values.h"

// An option's value, or an operand such as the log that `import` reads.
struct value {
    const struct option_spec *spec;
    size_t word;      // its index
    const char *text; // in that word, which may start with the option's name
};

struct layout {
    ARRAY_OF(struct value);
    struct option_specs specs;
    struct strings own_words, command; // borrowed: before the measured command, and from it on
};

static const struct option_spec OPERAND = {"", .privacy = PRIVACY_HIDDEN};

static const struct option_spec *find_spec(const struct option_specs *specs, const char *name,
                                           size_t length, bool is_letter) {
    for (size_t i = 0; i < specs->count; i++) {
        const struct option_spec *spec = &specs->items[i];
        if (is_letter ? spec->letter == *name
                      : strlen(spec->name) == length && strncmp(spec->name, name, length) == 0)
            return spec;
    }
    return NULL;
}

// Notes the value of the option at `index`, and returns the index of its last word.
static size_t take_option(const struct strings *words, size_t index, struct layout *layout) {
    const char *word = words->items[index];
    bool is_long = word[1] == '-';
    size_t end = is_long ? strcspn(word, "=") : 2;
    const struct option_spec *spec =
        find_spec(&layout->specs, word + 1 + is_long, end - 2, !is_long);
    while (!is_long && spec && !spec->value_name && word[end]) // as in -qo DIR
        spec = find_spec(&layout->specs, word + end++, 1, true);

    if (!spec) {
        ARRAY_PUSH(layout, (struct value){&OPERAND, index, word});
    } else if (word[end]) {
        ARRAY_PUSH(layout, (struct value){spec, index, word + end + is_long});
    } else if (spec->value_name && spec->type != OPTION_OPTIONAL_TEXT && ++index < words->count) {
        ARRAY_PUSH(layout, (struct value){spec, index, words->items[index]});
    }
    return index;
}

// A stored line may be from another version, so nothing here fails: the unknown is an operand.
static struct layout lay_out(const struct strings *words) {
    struct layout layout = {.own_words = *words};
    const struct command *command = words->count ? command_named(words->items[0]) : NULL;
    if (command)
        layout.specs = options_list(command);

    bool has_options = command;
    for (size_t i = has_options; i < words->count; i++) {
        const char *word = words->items[i];
        if (has_options && string_equal(word, "--")) {
            has_options = false;
        } else if (has_options && word[0] == '-' && word[1]) {
            i = take_option(words, i, &layout);
        } else if (command && command->wraps_command) {
            layout.own_words.count = i;
            layout.command = (struct strings){words->items + i, words->count - i};
            break;
        } else {
            ARRAY_PUSH(&layout, (struct value){&OPERAND, i, word});
        }
    }
    return layout;
}

static void layout_free(struct layout *layout) {
    free(layout->specs.items);
    free(layout->items);
}

static const char *last_value_of(const struct layout *layout, const char *option) {
    for (size_t i = layout->count; i-- > 0;)
        if (string_equal(layout->items[i].spec->name, option))
            return layout->items[i].text;
    return NULL;
}

// Changes the value in `copy`, a copy of the layout's words. Takes over `text`.
static void replace_value(const struct layout *layout, const struct value *value, char *text,
                          struct strings *copy) {
    const char *word = layout->own_words.items[value->word];
    free(copy->items[value->word]);
    copy->items[value->word] = string_format("%.*s%s", (int)(value->text - word), word, text);
    free(text);
}

void command_line_mask(const struct strings *words, struct strings *found, struct strings *masked) {
    struct layout layout = lay_out(words);
    const char *key_variable = last_value_of(&layout, "api-key-env");
    strings_add_all(masked, &layout.own_words);

    for (size_t i = 0; i < layout.count; i++) {
        const struct value *value = &layout.items[i];
        char *text = privacy_mask(value->spec->privacy, value->text, key_variable, found);
        replace_value(&layout, value, text, masked);
    }

    secrets_mask_command(&layout.command, found, masked);
    layout_free(&layout);
}

void command_line_learn_keys(const struct strings *words) {
    struct strings found = {0}, masked = {0};
    command_line_mask(words, &found, &masked);
    keys_add_all(&found);
    strings_free(&masked);
    strings_free(&found);

    struct layout layout = lay_out(words);
    privacy_learn_keys(last_value_of(&layout, "api-key-env"), &(struct strings){0});
    layout_free(&layout);
}

static void remove_word(struct strings *words, size_t index) {
    free(words->items[index]);
    memmove(words->items + index, words->items + index + 1,
            (words->count-- - index) * sizeof(char *));
}

void command_line_store(const struct strings *words, struct strings *stored) {
    command_line_mask(words, NULL, stored);

    struct layout layout = lay_out(words);
    for (size_t i = layout.count; i-- > 0;) { // backwards, so that the indexes hold
        const struct value *value = &layout.items[i];
        if (!string_equal(value->spec->name, "output"))
            continue;

        size_t at = value->word;
        if (value->text == words->items[at])
            remove_word(stored, at--);
        char *option = stored->items[at];
        if (option[1] == '-' || option[1] == 'o')
            remove_word(stored, at);
        else // the flags of -qo stay
            option[strcspn(option, "o")] = '\0';
    }
    layout_free(&layout);
}

static enum privacy privacy_of(const struct value *value) {
    char *choices = option_choices(value->spec);
    bool is_choice = choices && word_is_listed(value->text, strlen(value->text), choices);
    free(choices);
    return is_choice || value->spec->type >= OPTION_DURATION ? PRIVACY_PUBLIC
                                                             : value->spec->privacy;
}

void command_line_redact(struct strings *words, const json_t *lists) {
    struct layout layout = lay_out(words);
    struct strings shown = {0};
    strings_add_all(&shown, &layout.own_words);

    for (size_t i = 0; i < layout.count; i++) {
        const struct value *value = &layout.items[i];
        replace_value(&layout, value, privacy_redact(privacy_of(value), value->text, lists),
                      &shown);
    }
    redact_command(&layout.command, last_value_of(&layout, "engine"), lists, &shown);

    // These come last, because they show what the rest of the line shows.
    for (size_t i = 0; i < layout.count; i++) {
        const struct value *value = &layout.items[i];
        if (value->spec->privacy == PRIVACY_ARM)
            replace_value(&layout, value, redact_arm_pair(value->text, &shown), &shown);
    }

    layout_free(&layout);
    strings_free(words);
    *words = shown;
}
