// Hides what a page may not show of the arms: their names, values, commands and folders. Arms that
// differed still do.
#include <stdlib.h>
#include <string.h>

#include "base/privacy/harmless.h"
#include "compare/comparison.h"
#include "compare/ledger.h"
#include "redact/values.h"

static void replace(char **string, char *with) {
    free(*string);
    *string = with;
}

// Outside a sweep they are labels, and the runs have said already what stands for those.
static json_t *redact_values(struct redaction *redaction, const struct arm *arm) {
    struct strings line = {0};
    if (arm->sweep) {
        placeholders_fill(&arm->command, arm->values, &line);
        redaction->redact_line(&line, NULL);
    }

    json_t *values = json_object(), *value;
    const char *name;
    json_object_foreach (arm->values, name, value) {
        const char *text = json_string_value(value);
        char *group = string_format("%s%s", arm->sweep ? "\nlist " : "", name);
        char *shown =
            string_equal(text, NO_LABEL) ? string_copy(text) : redact_arm_value(name, text, &line);
        json_put_text(values, name, redaction_keep_apart(redaction, group, text, shown));
        free(group);
    }
    strings_free(&line);
    return values;
}

// A folder that is called what a shown label says tells nothing new. `arm` may be NULL.
static bool is_label_of(struct redaction *redaction, const struct arm *arm, const char *text) {
    if (!arm || arm->sweep || arm->runs.count == 0)
        return false;

    const char *name;
    json_t *value;
    json_object_foreach (arm->runs.items[0].labels, name, value)
        if (string_equal(json_string_value(value), text) &&
            string_equal(redaction_keep_apart(redaction, name, text, string_copy(HIDDEN)), text))
            return true;
    return false;
}

// A folder's name may be a host's, a customer's or a user's.
static char *redact_folder(struct redaction *redaction, const struct arm *arm, const char *path) {
    struct strings parts = {0};
    strings_add_split(&parts, path, "/\\");
    size_t first = parts.count;
    while (first && (harmless_is_name(parts.items[first - 1]) ||
                     is_label_of(redaction, arm, parts.items[first - 1])))
        first--;

    struct text shown = {0};
    for (size_t i = first; i < parts.count; i++)
        text_add_item(&shown, "/", parts.items[i]);
    strings_free(&parts);
    return shown.data ? shown.data : string_copy("[folder]");
}

// Its name is a folder's, its values, or both with a blank between.
static void rename_arm(struct redaction *redaction, struct arm *arm, json_t *values) {
    char *before = arm_name_of(arm->values), *after = arm_name_of(values);
    arm->name[strlen(arm->name) - strlen(before)] = '\0';

    const char *folder = string_trim(arm->name);
    if (*folder)
        folder = redaction_keep_apart(redaction, "\nfolder", folder,
                                      redact_folder(redaction, arm, folder));
    replace(&arm->name, string_format("%s%s%s", folder, *folder && *after ? " " : "", after));
    free(before);
    free(after);
}

static void redact_runs(const struct arm *arm, struct compared_runs *runs, size_t first_number) {
    for (size_t i = 0; i < runs->count; i++) {
        struct compared_run *run = &runs->items[i];
        replace(&run->folder, string_format("%s, %s %zu", arm->name, run->round ? "round" : "run",
                                            run->round ? run->round : first_number + i));
    }
}

static void redact_arm_command(const struct redaction *redaction, struct arm *arm) {
    if (arm->sweep) {
        redaction->redact_line(&arm->command, arm->values);
        return;
    }

    struct strings shown = {0};
    redact_command(&arm->command, NULL, NULL, &shown);
    strings_free(&arm->command);
    arm->command = shown;
}

void redact_arms(struct comparison *comparison, struct redaction *redaction) {
    for (size_t i = 0; i < comparison->arms.count; i++) {
        struct arm *arm = &comparison->arms.items[i];
        json_t *values = redact_values(redaction, arm);
        rename_arm(redaction, arm, values);
        redact_arm_command(redaction, arm);
        json_decref(arm->values);
        arm->values = values;

        redact_runs(arm, &arm->runs, 1);
        redact_runs(arm, &arm->left_out, arm->runs.count + 1);
    }

    // So far these are only about unfinished sweeps, and name their folders.
    for (size_t i = 0; i < comparison->warnings.count; i++) {
        struct warning *warning = &comparison->warnings.items[i];
        replace(&warning->subject, redact_folder(redaction, NULL, warning->subject));
    }
}
