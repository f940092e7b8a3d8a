// The answer in words: what is better, what is worse, and what cannot be told.
#include <stdlib.h>

#include "compare/formats/formats.h"

enum { MOST_REASONS = 12, MOST_LEFT_OUT = 20 };

// Phases that changed alike are named together.
static void list_changes(const struct comparison *comparison, const struct metric_rows *table,
                         size_t arm, enum verdict verdict, struct text *line) {
    struct string_index changes = {0};
    struct text *lists = alloc_zeroed(table->count, sizeof *lists);
    for (const struct row *row = table->rows; row < table->rows + table->count; row++) {
        if (row->arms[arm].verdict != verdict)
            continue;

        struct shown change = compare_cell(comparison, row, arm, COLUMN_VERDICT);
        struct text *list = &lists[string_index_number(&changes, change.text)];
        if (list->length)
            text_add_item(list, ", ", row->phase);
        else if (table->count == 1 && string_equal(row->phase, PHASE_REQUESTS))
            text_add(list, change.text);
        else
            text_addf(list, "%s in %s", change.text, row->phase);
    }

    for (size_t i = 0; i < changes.count; i++) {
        text_add_item(line, "; ", lists[i].data);
        free(lists[i].data);
    }
    free(lists);
    string_index_free(&changes);
}

static void add_changes(const struct comparison *comparison, const struct arm *arm,
                        enum verdict verdict, struct notes *notes) {
    const char *label = verdict == VERDICT_BETTER ? "Better" : "Worse";
    enum tone tone = verdict == VERDICT_BETTER ? TONE_GOOD : TONE_BAD;
    size_t first = notes->count;

    for (size_t i = 0; i < comparison->tables.count; i++) {
        const struct metric_rows *table = &comparison->tables.items[i];
        struct text line = {0};
        list_changes(comparison, table, arm->index, verdict, &line);
        if (line.length && arm->scope_label && table->metric->is_energy)
            text_addf(&line, " (%s)", arm->scope_label);
        notes_add(notes, notes->count == first ? label : "", tone, &line);
    }
}

// Adds "memory" where the verdict holds for all its phases, and otherwise "memory (load, total)".
static void list_topic(const struct rows *rows, size_t arm, enum verdict verdict, const char *topic,
                       struct text *line) {
    struct text phases = {0};
    struct string_index listed = {0};
    bool holds_for_all = true;
    for (size_t i = 0; i < rows->count; i++) {
        const struct row *row = &rows->items[i];
        if (!metric_has_topic(row->metric, topic))
            continue;

        if (row->arms[arm].verdict != verdict)
            holds_for_all = false;
        else if (string_index_add(&listed, row->phase))
            text_add_item(&phases, ", ", row->phase);
    }

    if (listed.count)
        text_add_item(line, ", ", topic);
    if (listed.count && !holds_for_all)
        text_addf(line, " (%s)", phases.data);
    free(phases.data);
    string_index_free(&listed);
}

static void add_topics(const struct comparison *comparison, const struct arm *arm,
                       enum verdict verdict, const char *before, const char *after,
                       struct notes *notes) {
    const struct metric_rows *tables = comparison->tables.items;
    struct text topics = {0}, line = {0};
    for (size_t i = 0; i < comparison->tables.count; i++) {
        const char *topic = tables[i].metric->compare.topic;
        if (i == 0 || !metric_has_topic(tables[i - 1].metric, topic))
            list_topic(&comparison->rows, arm->index, verdict, topic, &topics);
    }

    if (topics.length)
        text_addf(&line, "%s %s.%s", before, topics.data, after);
    notes_add(notes, verdict == VERDICT_UNCLEAR ? "Unclear" : "Unknown", TONE_PLAIN, &line);
    free(topics.data);
}

static void add_results(const struct comparison *comparison, const struct arm *arm,
                        struct notes *notes) {
    const struct arm *fewer = arm->baseline->runs.count < arm->runs.count ? arm->baseline : arm;
    if (fewer->runs.count == 0) {
        struct text line = {0};
        text_addf(&line, "No run of %s can be used.", fewer->short_name);
        notes_add(notes, "Unknown", TONE_PLAIN, &line);
        return;
    }

    add_changes(comparison, arm, VERDICT_BETTER, notes);
    add_changes(comparison, arm, VERDICT_WORSE, notes);
    add_topics(comparison, arm, VERDICT_UNCLEAR, "No clear difference in",
               fewer->runs.count < 4 ? " With so few runs, only a large difference would show."
                                     : "",
               notes);
    add_topics(comparison, arm, VERDICT_TOO_FEW, "There were too few runs to judge",
               fewer->runs.count < 6
                   ? " Make six runs of each side, as `infermeter sweep` does by default."
                   : " Make more runs, or compare fewer figures with --only.",
               notes);

    add_topics(comparison, arm, VERDICT_OTHER_WORK,
               "The two sides did not do the same work, so there is no ratio for", "", notes);
    add_topics(comparison, arm, VERDICT_ZERO_BASELINE,
               "The baseline's figure is 0, so there is no ratio for", "", notes);
    add_topics(comparison, arm, VERDICT_MISSING, "This side has no figure for", "", notes);
    add_topics(comparison, arm, VERDICT_NO_BASELINE, "The baseline has no figure for", "", notes);
}

struct notes compare_findings(const struct comparison *comparison, const struct arm *arm,
                              bool with_results) {
    struct notes notes = {0};
    if (with_results && arm != arm->baseline)
        add_results(comparison, arm, &notes);

    for (size_t i = 0; i < arm->unfair.count; i++) {
        struct text line = {0};
        text_addf(&line, "%s %s", arm->unfair.items[i].finding, arm->unfair.items[i].advice);
        notes_add(&notes, arm->unfair.items[i].kind == WARNING_ENGINE ? "Differs" : "Unfair",
                  TONE_WARNING, &line);
    }
    return notes;
}

// Runs that never started have no recording to look at, so those with one reason share a line.
static size_t count_alike(const struct compared_runs *runs, size_t first) {
    const char *reason = runs->items[first].left_out;
    size_t end = first + 1;
    while (end < runs->count && string_starts(reason, "it did not start") &&
           string_equal(runs->items[end].left_out, reason))
        end++;
    return end - first;
}

struct notes compare_warnings(const struct comparison *comparison) {
    struct notes notes = {0};
    struct text line = {0};
    size_t left_out = 0, shown = 0;
    for (size_t i = 0; i < comparison->arms.count; i++) {
        const struct compared_runs *runs = &comparison->arms.items[i].left_out;
        for (size_t j = 0, alike = 1; j < runs->count; j += alike) {
            const struct compared_run *run = &runs->items[j];
            alike = count_alike(runs, j);
            left_out += alike;
            if (notes.count == MOST_LEFT_OUT)
                continue;

            shown = left_out;
            text_add(&line, run->folder);
            if (alike > 1)
                text_addf(&line, " and %zu more like it", alike - 1);
            text_addf(&line, ": %s", run->left_out);
            notes_add(&notes, "Left out", TONE_WARNING, &line);
        }
    }

    if (left_out > shown)
        text_addf(&line, "%zu more runs, which --format json lists", left_out - shown);
    notes_add(&notes, "Left out", TONE_WARNING, &line);

    for (size_t i = 0; i < comparison->warnings.count; i++) {
        const struct warning *warning = &comparison->warnings.items[i];
        text_addf(&line, "[%s] %s", WARNINGS[warning->kind].code, warning->message);
        notes_add(&notes, "Warning", TONE_WARNING, &line);
    }
    return notes;
}

static void add_failure(const struct gate *gate, double limit_pct, struct notes *notes) {
    struct text line = {0};
    if (gate->outcome == GATE_FAILED)
        text_addf(&line, "The result is worse than the limit of %g%% allows.", limit_pct);
    else
        text_addf(&line, "These runs cannot show whether anything is worse by more than %g%%.",
                  limit_pct);
    notes_add(notes, "Failed", TONE_BAD, &line);

    for (size_t i = 0; i < gate->reasons.count && i < MOST_REASONS; i++) {
        text_add(&line, gate->reasons.items[i]);
        notes_add(notes, "", TONE_BAD, &line);
    }
    if (gate->reasons.count > MOST_REASONS)
        text_addf(&line, "There are %zu more reasons, which --format json lists.",
                  gate->reasons.count - MOST_REASONS);
    notes_add(notes, "", TONE_BAD, &line);
}

struct notes compare_gate_notes(const struct comparison *comparison) {
    const struct gate *gate = &comparison->gate;
    struct notes notes = {0};
    if (gate->outcome != GATE_PASSED) {
        add_failure(gate, comparison->plan->limit_pct, &notes);
    } else if (comparison->plan->has_gate) {
        struct text line = {0};
        text_addf(&line, "Nothing is clearly worse by more than %g%%.",
                  comparison->plan->limit_pct);
        if (gate->reasons.count)
            text_addf(&line,
                      " Because runs vary, these do not rule out a loss. The largest possible one "
                      "is in %s.",
                      gate->reasons.items[0]);

        notes_add(&notes, "Passed", TONE_GOOD, &line);
    }
    return notes;
}
