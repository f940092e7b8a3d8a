// What was compared, and how to read the tables.
#include <stdlib.h>

#include "compare/formats/formats.h"

// Backslashes before a comma are doubled, and one more makes the comma part of the value.
static void add_comma(struct text *list, bool is_in_value) {
    size_t backslashes = 0;
    while (backslashes < list->length && list->data[list->length - 1 - backslashes] == '\\')
        backslashes++;

    for (backslashes += is_in_value; backslashes; backslashes--)
        text_add(list, "\\");
    text_add(list, ",");
}

// The values that the arms of this sweep have, as -L takes them. The caller frees it.
static char *spell_list(const struct comparison *comparison, size_t sweep, const char *name) {
    struct string_index values = {0};
    struct text list = {0};
    for (size_t i = 0; i < comparison->arms.count; i++) {
        const struct arm *arm = &comparison->arms.items[i];
        const char *value = arm->sweep == sweep ? json_text_at(arm->values, name) : NULL;
        if (!value || !string_index_add(&values, value))
            continue;

        if (values.count > 1)
            add_comma(&list, false);
        for (const char *at = value; *at; at++) {
            if (*at == ',')
                add_comma(&list, true);
            else
                text_add_bytes(&list, at, 1);
        }
    }
    string_index_free(&values);
    return text_take(&list);
}

// A bench of several models is a sweep whose command names them all, and has no placeholder.
static bool is_bench_of_models(const struct arm *arm) {
    return arm->sweep && arm->command.count && string_equal(arm->command.items[0], "bench") &&
           json_object_size(arm->values) == 1 &&
           strings_contain(&arm->command, json_text_at(arm->values, "model"));
}

// The command that repeats the arm, or its whole sweep. The caller frees it.
static char *spell_command(const struct comparison *comparison, const struct arm *arm) {
    if (!arm->sweep) {
        const char *command = arm->runs.count ? arm->runs.items[0].repeat_command : NULL;
        return string_copy(command ? command : "");
    }

    if (is_bench_of_models(arm)) {
        char *own = shell_words(&arm->command);
        string_replace(&own, string_format("infermeter %s", own));
        return own;
    }

    struct strings words = {0};
    strings_add_split(&words, "infermeter sweep", " ");
    const char *name;
    json_t *value;
    json_object_foreach (arm->values, name, value) {
        strings_add(&words, "-L");
        strings_add(&words, name);
        strings_add_owned(&words, spell_list(comparison, arm->sweep, name));
    }

    strings_add_owned(&words, string_format("--rounds=%.0f", arm->rounds));
    if (arm->seed > 0)
        strings_add_owned(&words, string_format("--seed=%.0f", arm->seed));
    if (comparison->plan->only.count) { // it sets the width of the intervals
        strings_add(&words, "--only");
        strings_add_owned(&words, strings_join(&comparison->plan->only, ","));
    }
    strings_add_split(&words, "-o DIR", " ");
    strings_add_all(&words, &arm->command);

    char *command = shell_words(&words);
    strings_free(&words);
    return command;
}

static char *describe_runs(const struct arm *arm) {
    return string_format("%zu", arm->runs.count);
}

static char *describe_machine(const struct arm *arm) {
    struct text line = {0};
    const char *key;
    json_t *value, *facts = arm->runs.count ? arm->runs.items[0].facts[FACTS_MACHINE] : NULL;
    json_object_foreach (facts, key, value)
        if (!string_ends(key, " driver") && !string_equal(key, "architecture"))
            text_add_itemf(&line, string_equal(key, "kernel") ? " " : ", ", "%s%s",
                           json_string_value(value), string_equal(key, "CPU count") ? " CPUs" : "");
    return text_take(&line);
}

char *compare_describe_machines(const struct comparison *comparison) {
    struct strings machines = {0};
    for (size_t i = 0; i < comparison->arms.count; i++) {
        char *machine = describe_machine(&comparison->arms.items[i]);
        if (*machine)
            strings_add_once(&machines, machine);
        free(machine);
    }

    char *list = strings_join(&machines, "; ");
    string_replace(&list, string_format("Measured by infermeter " INFERMETER_VERSION "%s%s.",
                                        *list ? " on " : "", list));
    strings_free(&machines);
    return list;
}

static char *describe_scope(const struct arm *arm) {
    if (!arm->scope)
        return string_copy(arm->runs.count ? "not measured" : "");
    return arm->scope_label ? string_format("from %s (%s)", arm->scope, arm->scope_label)
                            : string_format("from %s", arm->scope);
}

// `groups` maps each text to the arms of which it is true. It is freed. The arms are named only if
// there is more than one text.
static void add_groups(json_t *groups, const char *label, struct notes *notes) {
    json_object_del(groups, "");

    const char *text;
    json_t *names;
    json_object_foreach (groups, text, names) {
        struct text line = {0};
        for (size_t i = 0; json_object_size(groups) > 1 && i < json_array_size(names); i++)
            text_add_item(&line, ", ", json_string_value(json_array_get(names, i)));

        char *shown = string_equal(label, "Command") ? shell_abridge(text) : string_copy(text);
        text_add_item(&line, ": ", shown);
        notes_add(notes, label, TONE_PLAIN, &line);
        free(shown);
    }
    json_decref(groups);
}

// Returns the text's list of arms, and frees the text.
static json_t *find_group(json_t *groups, char *text) {
    if (!json_object_get(groups, text))
        json_object_set_new_nocheck(groups, text, json_array());
    json_t *names = json_object_get(groups, text);
    free(text);
    return names;
}

static void add_by_arm(const struct comparison *comparison, const char *label,
                       char *(*describe)(const struct arm *), struct notes *notes) {
    json_t *groups = json_object();
    for (size_t i = 0; i < comparison->arms.count; i++) {
        const struct arm *arm = &comparison->arms.items[i];
        json_array_append_new(find_group(groups, describe(arm)), json_of_text(arm->short_name));
    }
    add_groups(groups, label, notes);
}

// The arms of a sweep share one command, which is spelt only once.
static void add_commands(const struct comparison *comparison, struct notes *notes) {
    json_t *groups = json_object();
    json_t **by_sweep = alloc_zeroed(comparison->arms.count + 1, sizeof(json_t *));
    for (size_t i = 0; i < comparison->arms.count; i++) {
        const struct arm *arm = &comparison->arms.items[i];
        if (!arm->sweep || !by_sweep[arm->sweep])
            by_sweep[arm->sweep] = find_group(groups, spell_command(comparison, arm));
        json_array_append_new(by_sweep[arm->sweep], json_of_text(arm->short_name));
    }

    free(by_sweep);
    add_groups(groups, "Command", notes);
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
    for (size_t i = 1; i < comparison->arms.count; i++) {
        if (arms[i].runs.count != arms[0].runs.count) {
            add_by_arm(comparison, "Runs", describe_runs, notes);
            return;
        }
    }

    struct text line = {0};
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
    } known[] = {
        {"prefill", ROLE_INPUT, "reads the prompt"},
        {"decode", ROLE_OUTPUT, "generates the answer"},
        {PHASE_REQUESTS, ROLE_REQUEST, "is whole requests, from the prompt to the last token"},
        {"sustained", ROLE_REQUEST, "is the speed of whole requests at the soak's end"},
        {"total", ROLE_TOTAL, "is the whole command"}};

    const char *phase = row->phase;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (row->role == known[i].role && string_equal(phase, known[i].name))
            text_add_itemf(line, "; ", "%s %s", phase, known[i].meaning);
    if (string_equal(phase, USERS_TOTAL_NAME))
        text_add_itemf(line, "; ", "%s is the command's own phase called total", phase);

    double tokens;
    if (row->role == ROLE_INPUT && string_starts(phase, "pp") && parse_count(phase + 2, &tokens))
        text_add_itemf(line, "; ", "%s reads a prompt of %.0f tokens", phase, tokens);
    if (row->role == ROLE_OUTPUT && string_starts(phase, "tg") && parse_count(phase + 2, &tokens))
        text_add_itemf(line, "; ", "%s generates %.0f tokens", phase, tokens);
}

struct notes compare_legend(const struct comparison *comparison, bool with_ratios) {
    struct notes notes = {0};
    struct text line = {0};
    struct string_index phases = {0};
    unsigned caveats = 0;
    for (size_t i = 0; i < comparison->rows.count; i++) {
        const struct row *row = &comparison->rows.items[i];
        if (with_ratios && string_index_add(&phases, row->phase))
            explain_phase(row, &line);
        for (size_t arm = 0; arm < comparison->arms.count; arm++)
            caveats |= row->arms[arm].caveats;
    }
    string_index_free(&phases);
    notes_add(&notes, "Phases", TONE_PLAIN, &line);

    if (!with_ratios && comparison->rows.count && comparison->arms.count > 1)
        text_add(&line, "For the ratios and their intervals, see the page, or name figures as in "
                        "`infermeter compare DIR --only speed,energy`.");
    else if (with_ratios && comparison->interval_count)
        text_addf(&line,
                  "The spread is the standard deviation of the runs. A ratio is their geometric "
                  "mean over the baseline's. A difference is clear when its interval does not "
                  "include 1. All the intervals together have %d%% confidence, so they get "
                  "narrower with more runs, or with fewer figures (--only).",
                  CONFIDENCE_PCT);
    notes_add(&notes, with_ratios ? "Method" : "More", TONE_PLAIN, &line);

    for (enum warning_kind caveat = 0; caveat < CAVEAT_COUNT; caveat++)
        if (caveats & CAVEAT_BIT(caveat))
            text_add_itemf(&line, "; ", "%s %s", WARNINGS[caveat].mark, WARNINGS[caveat].meaning);
    notes_add(&notes, "Marks", TONE_PLAIN, &line);
    return notes;
}

char *compare_table_title(const struct comparison *comparison, const struct metric_rows *table) {
    const struct figure *metric = table->metric;
    struct text title = {0};
    text_add(&title, metric->compare.title ? metric->compare.title : metric->label);

    struct string_index scopes = {0};
    for (size_t i = 0; metric->is_energy && i < comparison->arms.count; i++) {
        char *scope = describe_scope(&comparison->arms.items[i]);
        if (comparison->arms.items[i].scope && string_index_add(&scopes, scope))
            text_add_item(&title, scopes.count > 1 ? " or " : ", ", scope);
        free(scope);
    }
    string_index_free(&scopes);
    return text_take(&title);
}

char *compare_pair_title(const struct arm *arm) {
    if (arm == arm->baseline)
        return string_copy(arm->short_name);
    return string_format("%s against %s", arm->short_name, arm->baseline->short_name);
}

char *compare_title(const struct comparison *comparison) {
    if (comparison->arms.count <= 2)
        return compare_pair_title(ARRAY_LAST(&comparison->arms));
    if (is_one_sweep(comparison) && is_bench_of_models(comparison->arms.items))
        return string_format("%zu models compared", comparison->arms.count);
    if (!is_one_sweep(comparison))
        return string_format("%zu setups compared", comparison->arms.count);

    struct text title = {0};
    const char *name;
    json_t *value;
    json_object_foreach (comparison->arms.items->values, name, value)
        text_addf(&title, "%s %s", title.length ? " and" : "A sweep over", name);
    return text_take(&title);
}
