#include "cli/command_line.h"

#include <stdlib.h>
#include <string.h>

#include "base/privacy/harmless.h"
#include "base/privacy/secrets.h"
#include "cli/options.h"
#include "os/process.h"
#include "recording/keys.h"
#include "redact/redact.h"
#include "redact/values.h"

// A value on the line. It is an option's, or an operand such as the log that `import` reads.
struct value {
    const struct option_spec *spec; // NULL for an operand
    size_t word, offset;
};

struct layout {
    ARRAY_OF(struct value);
    size_t command_at; // the first word of the command that is measured, or the count
};

static const struct option_spec *find_spec(const struct option_specs *specs, const char *name,
                                           size_t length, bool is_letter) {
    for (size_t i = 0; i < specs->count; i++) {
        const struct option_spec *spec = specs->items[i];
        if (is_letter ? spec->letter == *name
                      : strlen(spec->name) == length && strncmp(spec->name, name, length) == 0)
            return spec;
    }
    return NULL;
}

// Notes the value of the option at `index`, and returns the index of its last word.
static size_t take_option(const struct option_specs *specs, const struct strings *words,
                          size_t index, struct layout *layout) {
    const char *word = words->items[index];
    bool is_long = word[1] == '-';
    size_t end = is_long ? strcspn(word, "=") : 2;
    const struct option_spec *spec = find_spec(specs, word + 1 + is_long, end - 2, !is_long);
    while (!is_long && spec && spec->type == OPTION_FLAG && word[end]) // as in -qo DIR
        spec = find_spec(specs, word + end++, 1, true);

    if (!spec)
        ARRAY_PUSH(layout, (struct value){NULL, index});
    else if (word[end])
        ARRAY_PUSH(layout, (struct value){spec, index, end + is_long});
    else if (spec->type != OPTION_FLAG && spec->type != OPTION_OPTIONAL_TEXT &&
             index + 1 < words->count)
        ARRAY_PUSH(layout, (struct value){spec, ++index});
    return index;
}

// A stored line may be from another version, so nothing here fails: the unknown is an operand.
static struct layout lay_out(const struct strings *words) {
    struct layout layout = {.command_at = words->count};
    const struct command *const *command = COMMANDS;
    while (*command && !(words->count && string_equal((*command)->name, words->items[0])))
        command++;
    struct option_specs specs = *command ? options_list(*command) : (struct option_specs){0};

    bool has_options = *command;
    for (size_t i = has_options; i < layout.command_at; i++) {
        const char *word = words->items[i];
        if (has_options && string_equal(word, "--"))
            has_options = false;
        else if (has_options && word[0] == '-' && word[1])
            i = take_option(&specs, words, i, &layout);
        else if (*command && (*command)->wraps_command)
            layout.command_at = i;
        else
            ARRAY_PUSH(&layout, (struct value){NULL, i});
    }
    free(specs.items);
    return layout;
}

static bool is_option(const struct value *value, const char *names) {
    return value->spec && word_is_listed(value->spec->name, strlen(value->spec->name), names);
}

static const char *text_of(const struct strings *words, const struct value *value) {
    return words->items[value->word] + value->offset;
}

// Takes over `text`.
static void set_text(struct strings *words, const struct value *value, char *text) {
    char *word = string_format("%.*s%s", (int)value->offset, words->items[value->word], text);
    free(words->items[value->word]);
    words->items[value->word] = word;
    free(text);
}

// The words are borrowed.
static struct strings command_of(const struct strings *words, const struct layout *layout) {
    size_t count = words->count - layout->command_at;
    return (struct strings){count ? words->items + layout->command_at : NULL, count};
}

static const char *find_key_variable(const struct strings *words) {
    struct layout layout = lay_out(words);
    const char *name = NULL;
    for (size_t i = 0; i < layout.count; i++)
        if (is_option(&layout.items[i], "api-key-env"))
            name = text_of(words, &layout.items[i]);
    free(layout.items);
    return name;
}

static const char *key_in(const char *name, const char *pair) {
    const char *rest = string_after(pair, name ? name : "OPENAI_API_KEY");
    return rest && *rest == '=' && rest[1] ? rest + 1 : NULL;
}

// The API key's variable can have any name.
static char *mask_variable(const char *key_variable, const char *pair, struct strings *found) {
    const char *key = key_in(key_variable, pair);
    if (!key)
        return secrets_mask_pair(pair, found);
    if (found)
        strings_add(found, key);
    return string_format("%.*s" SECRET_MASK, (int)(key - pair), pair);
}

char *command_line_mask_variable(const struct arguments *arguments, const char *pair) {
    return mask_variable(arguments->soak.key_variable, pair, NULL);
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
    // Sixteen bits of FNV-1a: enough for a few arms, and too few to find a key by.
    uint32_t hash = UINT32_C(2166136261);
    for (const char *at = value; *at; at++)
        hash = (hash ^ (unsigned char)*at) * UINT32_C(16777619);
    if (!string_equal(masked, value))
        text_addf(&label, "#%04x", (unsigned)((hash ^ hash >> 16) & 0xffff));
    free(masked);
    free(by_form);
    return label.data;
}

char *command_line_mask_label(const char *pair) {
    return mask_label(pair, NULL);
}

void command_line_mask(const struct strings *words, struct strings *found, struct strings *masked) {
    struct layout layout = lay_out(words);
    const char *key_variable = find_key_variable(words);
    strings_add_all(masked, &(struct strings){words->items, layout.command_at});

    for (size_t i = 0; i < layout.count; i++) {
        const struct value *value = &layout.items[i];
        const char *text = text_of(words, value);
        if (is_option(value, "env"))
            set_text(masked, value, mask_variable(key_variable, text, found));
        else if (is_option(value, "label arm"))
            set_text(masked, value, mask_label(text, found));
        else if (!is_option(value, "phase tokens-from expect")) // a pattern may say "token: "
            set_text(masked, value, secrets_mask_text(text, found));
    }
    const struct strings command = command_of(words, &layout);
    secrets_mask_command(&command, found, masked);
    free(layout.items);
}

void command_line_learn_keys(const struct strings *words, const struct strings *given) {
    const char *key_variable = find_key_variable(words);
    struct strings variables = {0}, found = {0}, masked = {0};
    os_environment(&variables);
    strings_add_all(&variables, given);
    for (size_t i = 0; i < variables.count; i++)
        free(mask_variable(key_variable, variables.items[i], &found));

    command_line_mask(words, &found, &masked);
    keys_add_all(&found);
    strings_free(&masked);
    strings_free(&found);
    strings_free(&variables);
}

// The folder is taken now, and without -o a run names a new one. Backwards, so that places hold.
static void drop_output(const struct strings *words, json_t *json) {
    struct layout layout = lay_out(words);
    for (size_t i = layout.count; i-- > 0;) {
        const struct value *value = &layout.items[i];
        if (!is_option(value, "output"))
            continue;
        size_t first = value->word - (value->offset == 0);
        const char *option = words->items[first];
        if (first < value->word)
            json_array_remove(json, value->word);
        if (option[1] == '-' || option[1] == 'o')
            json_array_remove(json, first);
        else // the flags of -qo
            json_array_set_new(json, first, json_stringn(option, strcspn(option, "o")));
    }
    free(layout.items);
}

json_t *command_line_to_json(const struct arguments *arguments) {
    struct strings masked = {0};
    command_line_mask(&arguments->words, NULL, &masked);
    json_t *json = json_of_strings(&masked);
    if (!string_equal(masked.items[0], "import")) // which needs its -o
        drop_output(&masked, json);
    strings_free(&masked);
    return json;
}

static char *redact_phase(const char *text) {
    return string_format("%.*s=" HIDDEN, (int)strcspn(text, "="), text);
}

// The table says it of numbers, times and fixed choices. Of the other options, these are known.
static char *redact_value(const struct value *value, const char *text, const json_t *lists) {
    static const struct {
        const char *options;
        char *(*redact)(const char *text);
    } known[] = {
        {"lock-clocks cooldown scope temperature require-tier offset zone rail", string_copy},
        {"model served-model data", redact_model},
        {"unset api-key-env", redact_variable_name},
        {"url", redact_url},
        {"phase", redact_phase},
    };
    const struct option_spec *spec = value->spec;
    if (!spec)
        return string_copy(HIDDEN);
    if (is_option(value, "output into"))
        return string_copy("DIR");
    if (spec->type >= OPTION_DURATION || redact_is_placeholder(text, lists) ||
        (spec->choices && word_is_listed(text, strlen(text), spec->choices)))
        return string_copy(text);

    if (is_option(value, "env"))
        return redact_variable(text, lists);
    if (is_option(value, "label"))
        return redact_label_pair(text);
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (is_option(value, known[i].options))
            return known[i].redact(text);
    return string_copy(harmless_is_value(text) ? text : HIDDEN);
}

void command_line_redact(struct strings *words, const json_t *lists) {
    struct layout layout = lay_out(words);
    struct strings shown = {0};
    strings_add_all(&shown, &(struct strings){words->items, layout.command_at});

    const char *engine = NULL;
    for (size_t i = 0; i < layout.count; i++) {
        const struct value *value = &layout.items[i];
        set_text(&shown, value, redact_value(value, text_of(words, value), lists));
        if (is_option(value, "engine"))
            engine = text_of(words, value);
    }
    const struct strings command = command_of(words, &layout);
    redact_command(&command, engine, lists, &shown);

    // These come last, because they show what the rest of the line shows.
    for (size_t i = 0; i < layout.count; i++) {
        const struct value *value = &layout.items[i];
        if (is_option(value, "arm"))
            set_text(&shown, value, redact_arm_pair(text_of(words, value), &shown));
    }
    strings_free(words);
    *words = shown;
    free(layout.items);
}
