// Writes the record of a tuning for people: the settings that were tried, and the verdict.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "draw/grid.h"
#include "draw/notes.h"
#include "draw/page.h"
#include "os/file.h"
#include "os/terminal.h"
#include "os/user.h"
#include "redact/redact.h"
#include "redact/values.h"
#include "session/output.h"
#include "tune/tuning.h"

const char *const VERDICT_NAMES[] = {[VERDICT_GAIN] = "gain",
                                     [VERDICT_NO_GAIN] = "no_gain",
                                     [VERDICT_UNRELIABLE] = "unreliable",
                                     [VERDICT_UNCONFIRMED] = "unconfirmed"};

enum { SHOWN_SETTINGS = 8, LARGEST_RECORD_MIB = 1 };

// The record may have been edited, so no text is taken to be there.
static const char *text_at(const json_t *object, const char *key) {
    return json_text_at(object, key) ? json_text_at(object, key) : "";
}

static bool has_text(const json_t *object, const char *key, const char *wanted) {
    return string_equal(json_text_at(object, key), wanted);
}

static bool is_for_energy(const json_t *record) {
    return has_text(record, "goal", TUNE_GOALS[GOAL_ENERGY]);
}

static const char *unit_of(const json_t *record) {
    return is_for_energy(record) ? "J/token" : "tokens/s";
}

static double figure_of(const json_t *record, const json_t *trial) {
    return json_number_at(trial, is_for_energy(record) ? "j_per_token" : "tokens_per_s");
}

static void add_agreement(const json_t *trial, struct text *out) {
    text_addf(out, "the same top token for %.1f%% of %.0f prefixes, and a KL divergence of %s",
              json_number_at(trial, "top_token_agreement_pct"), json_number_at(trial, "prefixes"),
              show_number(json_number_at(trial, "kl_divergence")).text);
}

void tune_describe_trial(const json_t *record, const json_t *trial, struct text *out) {
    const char *reason = json_text_at(trial, "reason");
    if (has_text(trial, "outcome", "failed"))
        text_addf(out, "failed%s%s", reason ? ": " : "", reason ? reason : "");
    else if (has_text(trial, "outcome", "timed_out"))
        text_addf(out, "hung or was far slower, and was ended after %s",
                  show_seconds(json_number_at(trial, "wall_s")).text);
    else if (has_text(trial, "outcome", "stopped"))
        text_add(out, "stopped");
    else if (has_text(trial, "stage", "reference"))
        text_add(out, "runs");
    else if (has_text(trial, "stage", "answers"))
        text_addf(out, "%s: %.1f%% same top token, KL %s",
                  has_text(trial, "outcome", "ok") ? "agrees" : "changes the answers",
                  json_number_at(trial, "top_token_agreement_pct"),
                  show_number(json_number_at(trial, "kl_divergence")).text);
    else
        text_addf(out, "%s %s", show_number(figure_of(record, trial)).text, unit_of(record));
}

// What the trials of one setting showed in one stage.
struct row {
    const char *flags;
    double figure; // their geometric mean, as in the gain
    double trials;
    float rank; // coarser than the file's numbers, so that saving changes no order
};

struct rows {
    ARRAY_OF(struct row);
};

static int compare_rows(const void *a, const void *b) {
    const struct row *first = a, *second = b;
    if (first->rank == second->rank)
        return strcmp(first->flags, second->flags);
    return first->rank < second->rank ? 1 : -1;
}

// The best come first.
static struct rows gather(const json_t *record, const char *stage) {
    struct rows rows = {0};
    size_t index;
    json_t *trial;
    json_array_foreach (json_object_get(record, "trials"), index, trial) {
        if (!has_text(trial, "stage", stage) || !(figure_of(record, trial) > 0))
            continue;

        size_t at = 0;
        while (at < rows.count && !string_equal(rows.items[at].flags, text_at(trial, "flags")))
            at++;
        if (at == rows.count)
            ARRAY_PUSH(&rows, (struct row){text_at(trial, "flags"), 1});

        struct row *row = &rows.items[at];
        row->figure *= pow(figure_of(record, trial) / row->figure, 1 / ++row->trials);
        row->rank = (float)fmin(1e30, is_for_energy(record) ? 1 / row->figure : row->figure);
    }

    if (rows.count)
        qsort(rows.items, rows.count, sizeof *rows.items, compare_rows);
    return rows;
}

static bool changes_answers(const json_t *record, const char *flags) {
    size_t index;
    json_t *trial;
    json_array_foreach (json_object_get(record, "trials"), index, trial)
        if (has_text(trial, "flags", flags) && has_text(trial, "outcome", "changed_answers"))
            return true;
    return false;
}

static void write_stage(const json_t *record, const char *stage, const char *heading,
                        struct style style, struct text *out) {
    struct rows rows = gather(record, stage);
    const struct grid_column columns[] = {
        {heading}, {"trials"}, {unit_of(record)}, {"", .is_text = true}};
    struct grid grid = {columns, COUNT_OF(columns), .widest_name = 56};

    for (size_t i = 0; i < rows.count; i++) {
        const struct row *row = &rows.items[i];
        if (i >= SHOWN_SETTINGS && *row->flags && !has_text(record, "candidate", row->flags))
            continue;
        grid_add(&grid, *row->flags ? row->flags : "default");
        grid_addf(&grid, "%.0f", row->trials);
        grid_add(&grid, show_number(row->figure).text);
        grid_add(&grid, changes_answers(record, row->flags) ? "rejected" : "");
    }

    if (rows.count) {
        style_section(out, style, NULL);
        grid_write(&grid, style, out);
    }
    free(rows.items);
}

// For energy the record has the ratio of tokens per joule, and people think in joules per token.
static void add_gain(const json_t *record, struct text *out) {
    const json_t *gain = json_object_get(record, "gain");
    const bool is_energy = is_for_energy(record);
    const double power = is_energy ? -1 : 1;
    text_addf(out,
              "%s %.2f times the default's %s (95%% interval %.2f to %.2f, from %.0f fresh "
              "pairs of trials)",
              is_energy ? "takes" : "has", pow(json_number_at(gain, "ratio"), power),
              is_energy ? "energy per token" : "speed",
              pow(json_number_at(gain, is_energy ? "high" : "low"), power),
              pow(json_number_at(gain, is_energy ? "low" : "high"), power),
              json_number_at(gain, "pairs"));
}

static void describe_verdict(const json_t *record, struct text *out) {
    const char *candidate = json_text_at(record, "candidate");
    if (candidate && has_text(record, "verdict", VERDICT_NAMES[VERDICT_GAIN])) {
        text_addf(out, "Use %s. It ", candidate);
        add_gain(record, out);
        text_add(out, ".");
    } else if (candidate && has_text(record, "verdict", VERDICT_NAMES[VERDICT_NO_GAIN])) {
        text_addf(out,
                  "The default is as good, as far as these trials can tell. Its best rival, "
                  "%s, ",
                  candidate);
        add_gain(record, out);
        text_add(out, ".");
    } else if (has_text(record, "verdict", VERDICT_NAMES[VERDICT_NO_GAIN])) {
        text_add(out, "The default is as good as any usable setting that was tried.");
    } else if (candidate && has_text(record, "verdict", VERDICT_NAMES[VERDICT_UNRELIABLE])) {
        text_addf(out, "Keep the default. %s led the search, but then failed in a trial.",
                  candidate);
    } else {
        text_addf(out,
                  "%s before a gain could be shown or ruled out, so the command has the "
                  "default settings.",
                  json_true_at(record, "stopped") ? "The tuning was stopped" : "The time ran out");
        if (candidate)
            text_addf(out, " %s led the search, but that is not confirmed.", candidate);
    }
}

static void add_answers(const json_t *record, struct notes *notes) {
    struct text line = {0};
    const char *why_not = json_text_at(record, "why_answers_are_not_compared");
    if (why_not)
        text_addf(&line, "They were not compared with the default's, because %s.", why_not);

    size_t index;
    json_t *trial;
    json_array_foreach (json_object_get(record, "trials"), index, trial) {
        if (line.length || !has_text(trial, "stage", "answers") ||
            !has_text(trial, "outcome", "ok") ||
            !has_text(trial, "flags", json_text_at(record, "candidate")))
            continue;
        text_add(&line, "Against the default, it has ");
        add_agreement(trial, &line);
        text_addf(&line, ". The limits are %g%% and %g.",
                  json_number_at(record, "least_agreement_pct"),
                  json_number_at(record, "most_kl_divergence"));
    }
    notes_add(notes, "Answers", why_not ? TONE_WARNING : TONE_PLAIN, &line);
}

static void add_rejections(const json_t *record, struct notes *notes) {
    const size_t before = notes->count;
    size_t index;
    json_t *trial;
    json_array_foreach (json_object_get(record, "trials"), index, trial) {
        if (string_is_listed(text_at(trial, "outcome"), "ok stopped"))
            continue;
        struct text line = {0};
        text_addf(&line, "%s ", *text_at(trial, "flags") ? text_at(trial, "flags") : "The default");
        tune_describe_trial(record, trial, &line);
        notes_add(notes, notes->count == before ? "Rejected" : "", TONE_PLAIN, &line);
    }
}

static void add_omissions(const json_t *record, struct notes *notes) {
    struct text line = {0};
    size_t index;
    json_t *knob;
    json_array_foreach (json_object_get(record, "knobs"), index, knob)
        if (json_text_at(knob, "why_not_searched"))
            text_add_itemf(&line, "; ", "%s (%s)", text_at(knob, "name"),
                           text_at(knob, "why_not_searched"));
    notes_add(notes, "Left out", TONE_PLAIN, &line);

    double untried = json_number_at(record, "untried_values");
    if (!json_true_at(record, "stopped") &&
        (untried > 0 || has_text(record, "verdict", VERDICT_NAMES[VERDICT_UNCONFIRMED])))
        text_add(&line,
                 "It was too short to try and confirm every value. Give a longer --duration.");
    notes_add(notes, "Time", TONE_WARNING, &line);

    if (is_for_energy(record) && json_text_at(record, "energy_scope"))
        text_addf(&line, "The energy is %s.", text_at(record, "energy_scope"));
    notes_add(notes, "Scope", TONE_WARNING, &line);
}

void tune_write(const json_t *record, struct style style, struct text *out) {
    struct text line = {0};
    text_addf(&line, "%s, tuned for %s", text_at(record, "model"), text_at(record, "goal"));
    if (json_text_at(record, "test"))
        text_addf(&line, " with the test %s", text_at(record, "test"));
    style_section(out, style, line.data);
    free(text_take(&line));

    write_stage(record, "search", "The best in the search", style, out);
    write_stage(record, "confirmation", "The confirmation", style, out);

    struct notes notes = {0};
    describe_verdict(record, &line);
    notes_add(&notes, "Result", TONE_PLAIN, &line);
    add_answers(record, &notes);
    add_rejections(record, &notes);
    add_omissions(record, &notes);
    notes_write(NULL, notes, style, out);
}

static void write_with_command(const json_t *record, struct style style, struct text *out) {
    struct strings words = {0};
    json_strings_at(record, "command", &words);
    char *command = shell_words(&words);

    if (style.dialect == DIALECT_HTML)
        page_begin_styled(out, "infermeter tune",
                          "th.name { white-space: nowrap } dl.facts { margin-top: 2em }");
    tune_write(record, style, out);
    style_section(out, style, NULL);

    if (style.dialect == DIALECT_HTML) {
        markup_addf(out, "<pre>%s</pre>\n", command);
        page_end(out, NULL);
    } else if (style.dialect == DIALECT_MARKDOWN) {
        markdown_add_code(out, "sh", command);
    } else {
        text_addf(out, "%s\n", command);
    }
    free(command);
    strings_free(&words);
}

// The flags are our own words. A reason quotes the server, which may name any path.
static void redact(json_t *record) {
    struct strings command = {0}, shown = {0};
    json_strings_at(record, "command", &command);
    redact_command(&command, NULL, NULL, &shown);
    json_put(record, "command", json_of_strings(&shown));
    strings_free(&command);
    strings_free(&shown);

    char *model = redact_model(text_at(record, "model"));
    json_put_text(record, "model", model);
    free(model);

    size_t index;
    json_t *trial;
    json_array_foreach (json_object_get(record, "trials"), index, trial)
        json_object_del(trial, "reason");
}

bool tune_is_in(const char *folder) {
    char *path = string_format("%s/" FILE_TUNE, folder);
    bool exists = os_exists(path);
    free(path);
    return exists;
}

static json_t *read_record(const char *folder, struct error *error) {
    char *path = string_format("%s/" FILE_TUNE, folder);
    struct text content = {0};
    json_t *record = NULL;
    if (os_load_file(path, LARGEST_RECORD_MIB, &content, error) == 0) {
        record = json_loadb(content.data, content.length, 0, NULL);
        error_set(error, "%s is not the record of a tuning. It may be damaged.", path);
    }

    free(content.data);
    free(path);
    if (json_is_array(json_object_get(record, "trials")))
        return record;
    json_decref(record);
    return NULL;
}

int tune_report(const struct report_plan *plan) {
    if (!string_is_listed(plan->format, "text json md html"))
        return complain(EXIT_FAILED,
                        "a tuning can be written as text, json, md or html. Each of its trials is "
                        "a recording in a folder of its own, which has the other formats.");

    struct error error;
    json_t *record = os_user_drop_root(&error) ? read_record(plan->folder, &error) : NULL;
    if (!record)
        return complain(EXIT_FAILED, "%s", error.message);
    if (sharing_redacts(plan->sharing, plan->format))
        redact(record);

    struct text out = {0};
    if (string_equal(plan->format, "json"))
        json_add_document(&out, json_incref(record));
    else if (string_equal(plan->format, "html"))
        write_with_command(record, STYLE_HTML, &out);
    else if (string_equal(plan->format, "md"))
        write_with_command(record, STYLE_MARKDOWN, &out);
    else
        write_with_command(record, plan->output ? STYLE_PLAIN : style_of(OS_STDOUT), &out);

    json_decref(record);
    return deliver(&out, plan->output);
}
