// Splits a subcommand's words into options and operands. Both the parser and the masking of a
// stored command line use this, so that they always agree on which word is whose value.
#include <stdlib.h>
#include <string.h>

#include "cli/options.h"

const struct option_spec OPERAND = {"", .privacy = PRIVACY_HIDDEN};
const struct option_spec MODEL_OPERAND = {"", .privacy = PRIVACY_MODEL};
const struct option_spec UNKNOWN_OPTION = {"", .privacy = PRIVACY_HIDDEN};

struct option_specs options_list(const struct command *command) {
    struct option_specs specs = {0};
    for (const struct option_place *place = command->groups; place->group; place++) {
        for (const struct option_spec *spec = place->group->options; spec->name; spec++) {
            ARRAY_PUSH(&specs, *spec);
            ARRAY_LAST(&specs)->offset += place->offset;
        }
    }
    return specs;
}

// `typed` is a letter, or else a whole name, which may end at '='. An abbreviation is unknown,
// since a later option could make it ambiguous.
static const struct option_spec *find_spec(const struct scan *scan, const char *typed,
                                           bool is_letter) {
    for (size_t i = 0; i < scan->specs.count; i++) {
        const struct option_spec *spec = &scan->specs.items[i];
        const char *rest = string_after(typed, spec->name);
        if (is_letter ? spec->letter == *typed : rest && (!*rest || *rest == '='))
            return spec;
    }
    return NULL;
}

// Adds the options in the word at `index`, and returns the index of the last word that they take.
static size_t scan_option(const struct strings *words, size_t index, struct scan *scan) {
    const char *word = words->items[index];
    bool is_long = word[1] == '-';
    const char *rest = word + (is_long ? strcspn(word, "=") : 2);
    const struct option_spec *spec = find_spec(scan, word + 1 + is_long, !is_long);

    while (!is_long && spec && !spec->value_name && *rest) { // as in -qo DIR
        ARRAY_PUSH(scan, (struct argument){spec, index});
        spec = find_spec(scan, rest++, true);
    }

    if (!spec) {
        ARRAY_PUSH(scan, (struct argument){&UNKNOWN_OPTION, index, word});
        return index;
    }

    const char *value = *rest ? rest + is_long : NULL;
    if (!value && spec->value_name && spec->type != OPTION_OPTIONAL_TEXT &&
        index + 1 < words->count)
        value = words->items[++index];
    ARRAY_PUSH(scan, (struct argument){spec, index, value});

    if (spec->type == OPTION_PAIRS) {
        value = index + 1 < words->count ? words->items[++index] : NULL;
        ARRAY_PUSH(scan, (struct argument){spec, index, value});
    }
    return index;
}

struct scan scan_words(const struct strings *words) {
    struct scan scan = {.own_words = *words};
    const struct command *command = words->count ? command_named(words->items[0]) : NULL;
    if (command)
        scan.specs = options_list(command);
    ARRAY_PUSH(&scan.specs, (struct option_spec){"help", 'h'});

    bool has_options = command;
    for (size_t i = has_options; i < scan.own_words.count; i++) {
        const char *word = words->items[i];

        if (has_options && string_equal(word, "--")) {
            has_options = false;
        } else if (has_options && word[0] == '-' && word[1]) {
            i = scan_option(words, i, &scan);
        } else if (command && (command->wraps_command || (command->takes_models && !has_options))) {
            scan.own_words.count = i;
            scan.wrapped = (struct strings){words->items + i, words->count - i};
        } else {
            bool is_model = command && command->takes_models;
            ARRAY_PUSH(&scan, (struct argument){is_model ? &MODEL_OPERAND : &OPERAND, i, word});
        }
    }
    return scan;
}

void scan_free(struct scan *scan) {
    free(scan->specs.items);
    free(scan->items);
}
