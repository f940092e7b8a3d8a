// Reads a subcommand's words by its tables of options.
#include "cli/options.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "os/process.h"

char *option_choices(const struct option_spec *spec) {
    if (!spec->list_choices)
        return string_copy(spec->choices);

    char *choices = spec->list_choices();
    for (char *comma; (comma = strchr(choices, ','));)
        memmove(comma, comma + 1, strlen(comma));
    return choices;
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

// Edits, counting a swap of two neighbours as one.
static size_t edit_distance(const char *a, const char *b) {
    enum { LONGEST = 31 };
    size_t cost[LONGEST + 1][LONGEST + 1];
    size_t rows = strnlen(a, LONGEST), columns = strnlen(b, LONGEST);

    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            cost[i][j] = i + j;
            if (i && j)
                cost[i][j] = least(cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]),
                                   least(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

const char *closest_word(const char *word, const struct strings *choices) {
    const char *closest = NULL;
    size_t limit = strlen(word) / 3 + 2;
    for (size_t i = 0; i < choices->count; i++) {
        bool is_abbreviation = strlen(word) > 1 && string_starts(choices->items[i], word);
        size_t distance = is_abbreviation ? 1 : edit_distance(word, choices->items[i]);
        if (distance < limit) {
            closest = choices->items[i];
            limit = distance;
        }
    }
    return closest;
}

static bool refuse_unknown(const struct command *command, const struct option_specs *specs,
                           const char *typed, struct error *error) {
    struct strings names = {0};
    for (size_t i = 0; i < specs->count; i++)
        strings_add(&names, specs->items[i].name);
    char *option = string_slice(typed, strcspn(typed, "="));
    const char *closest =
        strlen(option) > 2 ? closest_word(option + strspn(option, "-"), &names) : NULL;

    if (closest)
        error_set(error, "unknown option '%s'; did you mean '--%s'?", option, closest);
    else if (command->unknown_option_hint)
        error_set(error, "unknown option '%s'; %s", option, command->unknown_option_hint);
    else
        error_set(error, "unknown option '%s'; see `infermeter %s --help`", option, command->name);

    free(option);
    strings_free(&names);
    return false;
}

static bool check_choice(const struct option_spec *spec, const char *value, struct error *error) {
    char *listed = spec->list_choices();
    struct strings choices = {0};
    strings_add_split(&choices, listed, ", ");
    bool ok = strings_contain(&choices, value) ||
              FAIL(error, "--%s takes one of %s, not '%s'", spec->name, listed, value);

    strings_free(&choices);
    free(listed);
    return ok;
}

// The two options of a switch are next to each other in their table.
static bool set_switch(const struct option_spec *spec, int *field, struct error *error) {
    if (*field && *field != spec->switch_value) {
        const struct option_spec *first = spec - (*field < spec->switch_value);
        return FAIL(error, "--%s and --%s undo each other; give one", first[0].name, first[1].name);
    }
    *field = spec->switch_value;
    return true;
}

// strtod alone would also take blanks, a sign and hexadecimal.
static bool parse_positive(const char *text, double *number) {
    char *end;
    *number = strtod(text, &end);
    return !*end && !text[strspn(text, "0123456789.e-")] && isnormal(*number) && *number > 0;
}

static bool store(struct invocation *call, const struct option_spec *spec, const char *value,
                  struct error *error) {
    if (spec->value_name && spec->type != OPTION_OPTIONAL_TEXT && !*value)
        return FAIL(error, "--%s needs a value (%s)", spec->name, spec->value_name);
    if (spec->list_choices && !check_choice(spec, value, error))
        return false;

    strings_add_once(&call->given, spec->name);
    void *field = (char *)call->options + spec->offset;
    switch (spec->type) {
    case OPTION_FLAG:
        *(bool *)field = true;
        break;
    case OPTION_SWITCH:
        return set_switch(spec, field, error);

    case OPTION_TEXT:
    case OPTION_OPTIONAL_TEXT:
        strings_add(&call->texts, value);
        *(char **)field = *ARRAY_LAST(&call->texts);
        break;
    case OPTION_LIST:
    case OPTION_PAIRS:
        strings_add(field, value);
        break;

    case OPTION_DURATION:
        return parse_duration(value, field) ||
               FAIL(error,
                    "--%s takes a duration with its unit (ms, s, m or h), such as 100ms, not '%s'",
                    spec->name, value);

    case OPTION_COUNT:
        return (parse_count(value, field) && *(double *)field > 0) ||
               FAIL(error, "--%s takes a whole number above 0, not '%s'", spec->name, value);
    case OPTION_WHOLE:
        return parse_count(value, field) ||
               FAIL(error, "--%s takes a whole number, not '%s'", spec->name, value);
    case OPTION_NUMBER:
        return parse_positive(value, field) ||
               FAIL(error, "--%s takes a plain number above 0, such as 0.25, not '%s'", spec->name,
                    value);
    }
    return true;
}

static bool is_program(const char *word) {
    struct strings environment = {0};
    char *path = NULL;
    os_environment(&environment);
    bool is_found = os_find_program(word, &environment, &path) == 0;
    free(path);
    strings_free(&environment);
    return is_found;
}

// An optional value must follow '='. After a space, it would be taken for the command.
static bool check_not_detached(const struct option_spec *spec, char **rest, struct error *error) {
    if (!rest[0] || rest[0][0] == '-')
        return true;

    bool looks_like_value = strchr(rest[0], '=');
    for (char **word = rest; *word; word++)
        looks_like_value |= string_equal(*word, "--");
    return !looks_like_value || is_program(rest[0]) ||
           FAIL(error, "'%s' is not a program. If it is the %s, write --%s=%s", rest[0],
                spec->value_name, spec->name, rest[0]);
}

static bool take_argument(struct invocation *call, const struct scan *scan,
                          const struct argument *argument, struct error *error) {
    const struct option_spec *spec = argument->spec;
    const char *value = argument->value;
    if (spec == &OPERAND || spec == &MODEL_OPERAND) {
        strings_add(&call->operands, value);
        return true;
    }

    if (spec == &UNKNOWN_OPTION)
        return refuse_unknown(call->command, &scan->specs, value, error);
    if (value && !spec->value_name)
        return FAIL(error, "--%s takes no value", spec->name);
    if (!value && spec->type == OPTION_OPTIONAL_TEXT && call->command->wraps_command &&
        !check_not_detached(spec, call->words.items + argument->word + 1, error))
        return false;
    return store(call, spec, value && !string_equal(value, "--") ? value : "", error);
}

static bool check_usage(struct invocation *call, struct error *error) {
    const struct command *command = call->command;
    size_t count = call->operands.count;
    if (command->operands == OPERANDS_NONE && count)
        return FAIL(error, "%s takes only options, but got '%s'", command->name,
                    call->operands.items[0]);

    if (command->operands == OPERANDS_ONE ? count != 1
                                          : command->operands == OPERANDS_SOME && !count)
        return FAIL(error, "%s takes %s; see `infermeter %s --help`", command->name,
                    command->operand_help, command->name);

    if (command->check && !command->check(call, error))
        return false;

    for (const struct option_place *place = command->groups; place->group; place++)
        if (place->group->check &&
            !place->group->check((char *)call->options + place->offset, error))
            return false;
    return true;
}

enum parse_result options_parse(const struct command *command, int argc, char **argv,
                                struct invocation *call, struct error *error) {
    *call = (struct invocation){command, alloc_zeroed(1, command->options_size)};
    if (command->defaults)
        memcpy(call->options, command->defaults, command->options_size);
    strings_add_all(&call->words, &(struct strings){argv, (size_t)argc});

    struct scan scan = scan_words(&call->words);
    strings_add_all(command->takes_models ? &call->passed : &call->operands, &scan.wrapped);
    enum parse_result result = PARSED;
    for (size_t i = 0; result == PARSED && i < scan.count; i++) {
        if (scan.items[i].spec->letter == 'h')
            result = WANTS_HELP;
        else if (!take_argument(call, &scan, &scan.items[i], error))
            result = MISUSED;
    }
    scan_free(&scan);

    return result == PARSED && !check_usage(call, error) ? MISUSED : result;
}

void options_free(struct invocation *call) {
    struct option_specs specs = options_list(call->command);
    for (size_t i = 0; i < specs.count; i++)
        if (specs.items[i].type == OPTION_LIST || specs.items[i].type == OPTION_PAIRS)
            strings_free((void *)((char *)call->options + specs.items[i].offset));

    free(specs.items);
    free(call->options);
    strings_free(&call->words);
    strings_free(&call->operands);
    strings_free(&call->passed);
    strings_free(&call->given);
    strings_free(&call->texts);
}

// Adds each value that the option must be given; "" stands for none.
static void spell(const struct option_spec *spec, const void *field, const void *usual,
                  struct strings *values) {
    switch (spec->type) {
    case OPTION_FLAG:
    case OPTION_SWITCH:
        if (spec->type == OPTION_FLAG ? *(const bool *)field
                                      : *(const int *)field == spec->switch_value)
            strings_add(values, "");
        break;

    case OPTION_TEXT:
    case OPTION_OPTIONAL_TEXT:
        if (*(char *const *)field != *(char *const *)usual)
            strings_add(values, *(char *const *)field);
        break;
    case OPTION_LIST:
    case OPTION_PAIRS:
        strings_add_all(values, field);
        break;

    case OPTION_DURATION:
        if (*(const int64_t *)field != *(const int64_t *)usual)
            strings_add_owned(values, string_format("%.12gs", seconds_of(*(const int64_t *)field)));
        break;
    default:
        if (*(const double *)field != *(const double *)usual)
            strings_add_owned(values, string_format(spec->type == OPTION_NUMBER ? "%.15g" : "%.0f",
                                                    *(const double *)field));
    }
}

void options_spell(const struct option_group *group, const void *filled, const void *defaults,
                   struct strings *words) {
    for (const struct option_spec *spec = group->options; spec->name; spec++) {
        struct strings values = {0};
        spell(spec, (const char *)filled + spec->offset, (const char *)defaults + spec->offset,
              &values);

        for (size_t i = 0; i < values.count; i++) {
            strings_add_owned(words, string_format("--%s", spec->name));
            if (*values.items[i])
                strings_add(words, values.items[i]);
        }
        strings_free(&values);
    }
}

void options_repeat(const struct invocation *call, const char *left_out, struct strings *words) {
    struct scan scan = scan_words(&call->words);
    for (size_t i = 0; i < scan.count; i++) {
        const char *name = scan.items[i].spec->name, *value = scan.items[i].value;
        if (*name && !string_is_listed(name, left_out))
            strings_add_owned(words, value ? string_format("--%s=%s", name, value)
                                           : string_format("--%s", name));
    }
    scan_free(&scan);
}
