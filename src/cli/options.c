#include "cli/options.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "os/process.h"

enum { FIRST_LONG_CODE = 256 };

static const struct option_spec HELP = {"help", 'h', .help = "show this help"};

struct option_specs options_list(const struct command *command) {
    struct option_specs specs = {0};
    for (const struct option_group *const *group = command->groups; *group; group++)
        for (const struct option_spec *spec = (*group)->options; spec->name; spec++)
            ARRAY_PUSH(&specs, spec);
    return specs;
}

// Edits, counting a swap of two neighbours as one.
static size_t edit_distance(const char *a, const char *b) {
    enum { LONGEST = 31 };
    size_t cost[LONGEST + 1][LONGEST + 1], rows = strnlen(a, LONGEST),
                                           columns = strnlen(b, LONGEST);
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i && j ? cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]) : i + j;
            best = i && cost[i - 1][j] + 1 < best ? cost[i - 1][j] + 1 : best;
            best = j && cost[i][j - 1] + 1 < best ? cost[i][j - 1] + 1 : best;
            bool is_swap = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
            cost[i][j] = is_swap && cost[i - 2][j - 2] + 1 < best ? cost[i - 2][j - 2] + 1 : best;
        }
    }
    return cost[rows][columns];
}

const char *closest_word(const char *word, const struct strings *choices) {
    const char *closest = NULL;
    size_t least = strlen(word) / 3 + 2;
    for (size_t i = 0; i < choices->count; i++) {
        bool is_abbreviation = strlen(word) > 1 && string_starts(choices->items[i], word);
        size_t distance = is_abbreviation ? 1 : edit_distance(word, choices->items[i]);
        if (distance < least) {
            closest = choices->items[i];
            least = distance;
        }
    }
    return closest;
}

static void refuse_unknown(const struct command *command, const struct option_specs *specs,
                           const char *typed, struct error *error) {
    struct strings names = {0};
    for (size_t i = 0; i < specs->count; i++)
        strings_add(&names, specs->items[i]->name);
    char *option = string_slice(typed, strcspn(typed, "="));
    const char *closest =
        strlen(option) > 2 ? closest_word(option + strspn(option, "-"), &names) : NULL;
    if (command->unknown_option_hint && !closest)
        error_set(error, "unknown option '%s'; %s", option, command->unknown_option_hint);
    else if (closest)
        error_set(error, "unknown option '%s'; did you mean '--%s'?", option, closest);
    else
        error_set(error, "unknown option '%s'; see `infermeter %s --help`", option, command->name);
    free(option);
    strings_free(&names);
}

static bool store(const struct option_spec *spec, const char *value, struct arguments *arguments,
                  struct error *error) {
    void *target = (char *)arguments + spec->offset;
    value = value ? value : "";
    if (spec->type != OPTION_FLAG && spec->type != OPTION_OPTIONAL_TEXT && !*value)
        return FAIL(error, "--%s needs a value (%s)", spec->name, spec->value_name);
    switch (spec->type) {
    case OPTION_FLAG:
        *(bool *)target = true;
        break;
    case OPTION_TEXT:
    case OPTION_OPTIONAL_TEXT:
        free(*(char **)target);
        *(char **)target = string_copy(value);
        break;
    case OPTION_LIST:
    case OPTION_PAIRS:
        strings_add(target, value);
        break;
    case OPTION_DURATION:
        return parse_duration(value, target) ||
               FAIL(error,
                    "--%s takes a duration with its unit (ms, s, m or h), such as 100ms, not '%s'",
                    spec->name, value);
    case OPTION_COUNT:
        return (parse_count(value, target) && *(double *)target > 0) ||
               FAIL(error, "--%s takes a whole number above 0, not '%s'", spec->name, value);
    case OPTION_WHOLE:
        return parse_count(value, target) ||
               FAIL(error, "--%s takes a whole number, not '%s'", spec->name, value);
    }
    return true;
}

struct getopt_tables {
    struct text letters;
    struct option *names;
};

static struct getopt_tables make_tables(const struct option_specs *specs, bool wraps_command) {
    struct getopt_tables tables = {.names = alloc_zeroed(specs->count + 1, sizeof(struct option))};
    text_add(&tables.letters, wraps_command ? "+:" : "-:"); // neither reorders argv
    for (size_t i = 0; i < specs->count; i++) {
        const struct option_spec *spec = specs->items[i];
        bool has_value = spec->type != OPTION_FLAG;
        int takes = spec->type == OPTION_OPTIONAL_TEXT ? optional_argument
                    : has_value                        ? required_argument
                                                       : no_argument;
        tables.names[i] = (struct option){spec->name, takes, NULL, FIRST_LONG_CODE + (int)i};
        if (spec->letter)
            text_addf(&tables.letters, "%c%s", spec->letter, has_value ? ":" : "");
    }
    return tables;
}

// NULL also for an abbreviation, which getopt accepts but a later option could make ambiguous.
static const struct option_spec *spec_of(const struct option_specs *specs, int code,
                                         const char *typed) {
    for (size_t i = 0; i < specs->count; i++) {
        const struct option_spec *spec = specs->items[i];
        if (code == FIRST_LONG_CODE + (int)i ? strcspn(typed + 2, "=") == strlen(spec->name)
                                             : code && code == spec->letter)
            return spec;
    }
    return NULL;
}

static enum parse_result take_second_word(const struct option_spec *spec, const char *word,
                                          struct arguments *arguments, struct error *error) {
    optind++;
    return store(spec, word, arguments, error) ? PARSED : MISUSED;
}

// `next` is the word after those that getopt took, or NULL.
static enum parse_result take_option(const struct command *command,
                                     const struct option_specs *specs, int code, const char *typed,
                                     const char *next, struct arguments *arguments,
                                     struct error *error) {
    const struct option_spec *spec =
        spec_of(specs, code == ':' || code == '?' ? optopt : code, typed);
    if (!spec)
        refuse_unknown(command, specs, typed, error);
    else if (code == '?')
        error_set(error, "--%s takes no value", spec->name);
    else if (spec == &HELP)
        return WANTS_HELP;
    else if (store(spec, code == ':' || string_equal(optarg, "--") ? "" : optarg, arguments, error))
        return spec->type == OPTION_PAIRS ? take_second_word(spec, next, arguments, error) : PARSED;
    return MISUSED;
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

// getopt takes an optional value only after '=', and so would take this one for the command.
static bool check_not_parted(const struct option_spec *spec, char **rest, struct error *error) {
    if (!spec || spec->type != OPTION_OPTIONAL_TEXT || !rest[0] || rest[0][0] == '-')
        return true;
    bool has_dashes = false;
    for (char **word = rest; *word; word++)
        has_dashes |= string_equal(*word, "--");
    return !(has_dashes || strchr(rest[0], '=')) || is_program(rest[0]) ||
           FAIL(error, "'%s' is not a program. If it is the %s, write --%s=%s", rest[0],
                spec->value_name, spec->name, rest[0]);
}

enum parse_result options_parse(const struct command *command, int argc, char **argv,
                                struct arguments *arguments, struct error *error) {
    struct option_specs specs = options_list(command);
    ARRAY_PUSH(&specs, &HELP);
    struct getopt_tables tables = make_tables(&specs, command->wraps_command);
    enum parse_result result = PARSED;
    *arguments = (struct arguments){.interval_ns = 100 * MS,
                                    .idle_ns = 2 * SECOND,
                                    .cooldown_limit_ns = 600 * SECOND,
                                    .check_timeout_ns = 15 * SECOND,
                                    .grace_ns = 5 * SECOND};
    if (command->set_defaults)
        command->set_defaults(arguments);
    for (int i = 0; i < argc; i++)
        strings_add(&arguments->words, argv[i]);

    optind = 0; // makes getopt start afresh: a sweep also parses the arguments of each arm
    while (result == PARSED) {
        const char *typed = argv[optind ? optind : 1];
        int code = getopt_long(argc, argv, tables.letters.data, tables.names, NULL);
        if (code == -1)
            break;
        if (code == 1)
            strings_add(&arguments->operands, optarg);
        else
            result = take_option(command, &specs, code, typed, optind < argc ? argv[optind] : NULL,
                                 arguments, error);
        if (result == PARSED && command->wraps_command && !optarg &&
            !check_not_parted(spec_of(&specs, code, typed), argv + optind, error))
            result = MISUSED;
    }
    for (; optind < argc; optind++)
        strings_add(&arguments->operands, argv[optind]);
    free(tables.letters.data);
    free(tables.names);
    free(specs.items);
    return result;
}

void options_free(const struct command *command, struct arguments *arguments) {
    struct option_specs specs = options_list(command);
    for (size_t i = 0; i < specs.count; i++) {
        void *target = (char *)arguments + specs.items[i]->offset;
        if (specs.items[i]->type == OPTION_TEXT || specs.items[i]->type == OPTION_OPTIONAL_TEXT)
            free(*(char **)target);
        else if (specs.items[i]->type == OPTION_LIST || specs.items[i]->type == OPTION_PAIRS)
            strings_free(target);
    }
    strings_free(&arguments->operands);
    strings_free(&arguments->words);
    free(specs.items);
}

static void spell(const struct option_spec *spec, const void *value, const void *usual,
                  struct strings *values) {
    switch (spec->type) {
    case OPTION_FLAG:
        if (*(const bool *)value)
            strings_add(values, "");
        break;
    case OPTION_TEXT:
    case OPTION_OPTIONAL_TEXT:
        if (*(char *const *)value)
            strings_add(values, *(char *const *)value);
        break;
    case OPTION_LIST:
    case OPTION_PAIRS:
        strings_add_all(values, value);
        break;
    case OPTION_DURATION:
        if (*(const int64_t *)value != *(const int64_t *)usual)
            strings_add_owned(values, string_format("%.12gs", seconds_of(*(const int64_t *)value)));
        break;
    case OPTION_COUNT:
    case OPTION_WHOLE:
        if (*(const double *)value != *(const double *)usual)
            strings_add_owned(values, string_format("%.0f", *(const double *)value));
        break;
    }
}

void options_spell(const struct option_group *group, const struct arguments *arguments,
                   const struct arguments *defaults, struct strings *words) {
    for (const struct option_spec *spec = group->options; spec->name; spec++) {
        struct strings values = {0};
        spell(spec, (const char *)arguments + spec->offset, (const char *)defaults + spec->offset,
              &values);
        for (size_t i = 0; i < values.count; i++) {
            strings_add_owned(words, string_format("--%s", spec->name));
            if (*values.items[i])
                strings_add(words, values.items[i]);
        }
        strings_free(&values);
    }
}

char *options_label(const struct option_spec *spec) {
    char letter[] = {'-', spec->letter, ',', '\0'};
    bool is_optional = spec->type == OPTION_OPTIONAL_TEXT;
    return string_format("  %3s --%s%s%s%s", spec->letter ? letter : "", spec->name,
                         is_optional ? "[=" : " ", spec->value_name ? spec->value_name : "",
                         is_optional ? "]" : "");
}

static void write_option(const struct option_spec *spec, struct style style, struct text *out) {
    char *label = options_label(spec);
    style_paragraph(out, style, NULL, label, 28, spec->help);
    free(label);
}

void options_write_help(const struct command *command, struct style style, struct text *out) {
    style_paragraph(out, style, NULL, "", 0, command->summary);
    style_add(out, style, BOLD, "\nUsage:");
    text_addf(out, " infermeter %s %s\n", command->name, command->usage);
    for (const struct option_group *const *group = command->groups; *group; group++) {
        text_add(out, "\n");
        style_paragraph(out, style, BOLD, (*group)->title, 0, "");
        for (const struct option_spec *spec = (*group)->options; spec->name; spec++)
            write_option(spec, style, out);
    }
    style_add(out, style, BOLD, "\nExamples:");
    text_addf(out, "\n%s", command->examples);
}
