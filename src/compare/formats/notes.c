// What was compared, and how to read the tables.
#include "compare/formats/notes.h"

#include <stdlib.h>

#include "compare/formats/cells.h"
#include "draw/style.h"

enum { MOST_LEFT_OUT = 20 };

static char *describe_runs(const struct arm *arm) {
    return string_format("%zu", arm->runs.count);
}

static char *describe_machine(const struct arm *arm) {
    struct text line = {0};
    const char *key;
    json_t *value;
    json_object_foreach (arm->runs.count ? arm->runs.items[0].conditions.machine : NULL, key, value)
        if (string_equal(key, "CPU count"))
            text_addf(&line, "%s%s CPUs", line.length ? ", " : "", json_string_value(value));
        else if (!string_ends(key, " driver") && !string_equal(key, "architecture"))
            text_add_item(&line, string_equal(key, "kernel") ? " " : ", ",
                          json_string_value(value));
    return text_take(&line);
}

static char *describe_scope(const struct arm *arm) {
    if (!arm->scope)
        return string_copy(arm->runs.count ? "not measured" : "");
    return arm->scope_label ? string_format("from %s (%s)", arm->scope, arm->scope_label)
                            : string_format("from %s", arm->scope);
}

// Arms of which the same is to be said.
struct arm_group {
    char *text;
    struct text names;
};

struct arm_groups {
    ARRAY_OF(struct arm_group);
    struct string_index index;
};

// Takes over the text, and returns the number of its group.
static size_t find_group(struct arm_groups *groups, char *text) {
    size_t number = string_index_number(&groups->index, text);
    if (number == groups->count)
        ARRAY_PUSH(groups, (struct arm_group){text});
    else
        free(text);
    return number;
}

// Names the arms only if there is more than one thing to say. Frees the groups.
static void add_groups(struct arm_groups *groups, const char *label, struct notes *notes) {
    size_t filled = 0;
    for (size_t i = 0; i < groups->count; i++)
        filled += groups->items[i].text[0] != '\0';

    for (size_t i = 0; i < groups->count; i++) {
        struct arm_group *group = &groups->items[i];
        if (filled == 1 || !*group->text)
            text_clear(&group->names);
        text_add_item(&group->names, ": ", group->text);
        notes_add(notes, label, TONE_PLAIN, &group->names);
        free(group->text);
    }
    free(groups->items);
    string_index_free(&groups->index);
}

static void add_by_arm(const struct comparison *comparison, const char *label,
                       char *(*describe)(const struct arm *), struct notes *notes) {
    struct arm_groups groups = {0};
    for (size_t i = 0; i < comparison->arms.count; i++) {
        const struct arm *arm = &comparison->arms.items[i];
        size_t number = find_group(&groups, describe(arm));
        text_add_item(&groups.items[number].names, ", ", arm->short_name);
    }
    add_groups(&groups, label, notes);
}

// The arms of a sweep share one command, which is spelt only once.
static void add_commands(const struct comparison *comparison, struct notes *notes) {
    struct arm_groups groups = {0};
    size_t *groups_from_1 = alloc_zeroed(comparison->arms.count + 1, sizeof(size_t));
    for (size_t i = 0; i < comparison->arms.count; i++) {
        const struct arm *arm = &comparison->arms.items[i];
        size_t *of_sweep = &groups_from_1[arm->sweep];
        if (!arm->sweep || !*of_sweep)
            *of_sweep = 1 + find_group(&groups, compare_command(comparison, arm));
        text_add_item(&groups.items[*of_sweep - 1].names, ", ", arm->short_name);
    }
    free(groups_from_1);

    for (size_t i = 0; i < groups.count; i++) {
        char *whole = groups.items[i].text;
        groups.items[i].text = shell_abridge(whole);
        free(whole);
    }
    add_groups(&groups, "Command", notes);
}

static bool is_one_sweep(const struct comparison *comparison) {
    const struct arm *arms = comparison->arms.items;
    for (size_t i = 0; i < comparison->arms.count; i++)
        if (!arms[i].sweep || arms[i].sweep != arms[0].sweep)
            return false;
    return true;
}

static void add_runs(const struct comparison *comparison, struct notes *notes) {
    const struct arm *arms = comparison->arms.items;
    struct text line = {0};
    for (size_t i = 1; i < comparison->arms.count; i++) {
        if (arms[i].runs.count != arms[0].runs.count) {
            add_by_arm(comparison, "Runs", describe_runs, notes);
            return;
        }
    }
    text_addf(&line, "%zu", arms[0].runs.count);
    if (comparison->arms.count > 1)
        text_add(&line, is_one_sweep(comparison) ? " of each, taking turns" : " of each");
    else
        text_add(&line, ", all of one setup, so there is nothing to compare them with");
    notes_add(notes, "Runs", TONE_PLAIN, &line);
}

struct notes compare_setup(const struct comparison *comparison) {
    struct notes notes = {0};
    add_commands(comparison, &notes);
    add_runs(comparison, &notes);
    add_by_arm(comparison, "Machine", describe_machine, &notes);
    add_by_arm(comparison, "Energy", describe_scope, &notes);
    return notes;
}

// The names that an engine or we chose, for a reader who has met neither.
static void explain_phase(const struct row *row, struct text *line) {
    static const struct {
        const char *name;
        enum phase_role role;
        const char *meaning;
    } known[] = {{"prefill", ROLE_INPUT, "reads the prompt"},
                 {"decode", ROLE_OUTPUT, "generates the answer"},
                 {"requests", ROLE_REQUEST, "is whole requests, from the prompt to the last token"},
                 {"sustained", ROLE_REQUEST, "is the speed of whole requests at the soak's end"},
                 {"total", ROLE_TOTAL, "is the whole command"}};
    const char *phase = row->phase, *separator = line->length ? "; " : "";
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (row->role == known[i].role && string_equal(phase, known[i].name))
            text_addf(line, "%s%s %s", separator, phase, known[i].meaning);
    if (string_equal(phase, USERS_TOTAL_NAME))
        text_addf(line, "%s%s is the command's own phase called total", separator, phase);

    double tokens;
    if (row->role == ROLE_INPUT && string_starts(phase, "pp") && parse_count(phase + 2, &tokens))
        text_addf(line, "%s%s reads a prompt of %.0f tokens", separator, phase, tokens);
    if (row->role == ROLE_OUTPUT && string_starts(phase, "tg") && parse_count(phase + 2, &tokens))
        text_addf(line, "%s%s generates %.0f tokens", separator, phase, tokens);
}

struct notes compare_legend(const struct comparison *comparison) {
    struct notes notes = {0};
    struct text line = {0};
    struct string_index phases = {0};
    for (size_t i = 0; i < comparison->rows.count; i++)
        if (string_index_add(&phases, comparison->rows.items[i].phase))
            explain_phase(&comparison->rows.items[i], &line);
    string_index_free(&phases);
    notes_add(&notes, "Phases", TONE_PLAIN, &line);
    if (comparison->interval_count)
        text_addf(&line,
                  "The spread is the standard deviation of the runs. A ratio is their geometric "
                  "mean over the baseline's. A difference is clear when its interval does not "
                  "include 1. All the intervals together have %d%% confidence, so they get "
                  "narrower with more runs, or with fewer figures (--only).",
                  CONFIDENCE_PCT);
    notes_add(&notes, "Method", TONE_PLAIN, &line);
    doubts_explain(comparison, &line);
    notes_add(&notes, "Marks", TONE_PLAIN, &line);
    return notes;
}

struct notes compare_warnings(const struct comparison *comparison) {
    struct notes notes = {0};
    struct text line = {0};
    size_t left_out = 0;
    for (size_t i = 0; i < comparison->arms.count; i++) {
        const struct compared_runs *runs = &comparison->arms.items[i].left_out;
        for (size_t j = 0; j < runs->count; j++) {
            if (++left_out <= MOST_LEFT_OUT)
                text_addf(&line, "%s: %s", runs->items[j].folder, runs->items[j].left_out);
            notes_add(&notes, "Left out", TONE_WARNING, &line);
        }
    }
    if (left_out > MOST_LEFT_OUT)
        text_addf(&line, "%zu more, which --format json lists", left_out - MOST_LEFT_OUT);
    notes_add(&notes, "Left out", TONE_WARNING, &line);
    for (size_t i = 0; i < comparison->warnings.count; i++) {
        const struct warning *warning = &comparison->warnings.items[i];
        text_addf(&line, "[%s] %s", WARNINGS[warning->kind].code, warning->message);
        notes_add(&notes, "Warning", TONE_WARNING, &line);
    }
    return notes;
}

char *compare_table_title(const struct comparison *comparison, enum metric_id metric) {
    struct strings scopes = {0};
    for (size_t i = 0; metric_is_energy(metric) && i < comparison->arms.count; i++) {
        char *scope = describe_scope(&comparison->arms.items[i]);
        if (comparison->arms.items[i].scope)
            strings_add_once(&scopes, scope);
        free(scope);
    }
    char *list = strings_join(&scopes, " or ");
    char *title = string_format("%s%s%s", METRICS[metric].title, *list ? ", " : "", list);
    free(list);
    strings_free(&scopes);
    return title;
}

char *compare_title(const struct comparison *comparison) {
    const struct arm *arms = comparison->arms.items;
    if (comparison->arms.count <= 2)
        return compare_pair_title(comparison, comparison->arms.count - 1);
    struct text names = {0};
    const char *name;
    json_t *value;
    json_object_foreach (is_one_sweep(comparison) ? arms[0].values : NULL, name, value)
        text_add_item(&names, " and ", name);
    char *title = names.length ? string_format("A sweep over %s", names.data)
                               : string_format("%zu setups compared", comparison->arms.count);
    free(names.data);
    return title;
}
