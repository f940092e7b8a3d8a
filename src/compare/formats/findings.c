// The answer in words: what is better, what is worse, and what cannot be told.
#include <stdlib.h>

#include "compare/formats/cells.h"
#include "compare/formats/notes.h"

enum { MOST_REASONS = 12 };

char *compare_pair_title(const struct comparison *comparison, size_t arm) {
    const struct arm *arms = comparison->arms.items;
    return arms[arm].baseline == arm ? string_copy(arms[arm].short_name)
                                     : string_format("%s against %s", arms[arm].short_name,
                                                     arms[arms[arm].baseline].short_name);
}

// Phases that changed alike are named together.
static void list_changes(const struct comparison *comparison, size_t arm, enum verdict verdict,
                         enum metric_id metric, struct text *line) {
    struct string_index changes = {0};
    struct {
        ARRAY_OF(struct text);
    } lists = {0};
    for (size_t i = 0; i < comparison->rows.count; i++) {
        const struct row *row = &comparison->rows.items[i];
        if (row->metric != metric || row->arms[arm].verdict != verdict)
            continue;
        struct shown change = compare_cell(comparison, row, arm, COMPARE_VERDICT);
        size_t place = string_index_number(&changes, change.text);
        if (place < lists.count) {
            text_add_item(&lists.items[place], ", ", row->phase);
        } else {
            ARRAY_PUSH(&lists, (struct text){0});
            text_addf(ARRAY_LAST(&lists), "%s in %s", change.text, row->phase);
        }
    }

    for (size_t i = 0; i < lists.count; i++) {
        text_add_item(line, "; ", lists.items[i].data);
        free(lists.items[i].data);
    }
    free(lists.items);
    string_index_free(&changes);
}

static void add_changes(const struct comparison *comparison, size_t arm, bool are_better,
                        struct notes *notes) {
    size_t first = notes->count;
    for (enum metric_id metric = 0; metric < METRIC_COUNT; metric++) {
        struct text line = {0};
        list_changes(comparison, arm, are_better ? VERDICT_BETTER : VERDICT_WORSE, metric, &line);
        const char *scope_label = comparison->arms.items[arm].scope_label;
        if (line.length && scope_label && metric_is_energy(metric))
            text_addf(&line, " (%s)", scope_label);
        const char *label = are_better ? "Better" : "Worse";
        notes_add(notes, notes->count == first ? label : "", are_better ? TONE_GOOD : TONE_BAD,
                  &line);
    }
}

// "memory" where that holds for all its phases, else "memory (load, total)".
static void list_topic(const struct comparison *comparison, size_t arm, enum verdict verdict,
                       const char *topic, struct text *line) {
    struct strings phases = {0};
    struct string_index listed = {0};
    bool holds_for_all = true;
    for (size_t i = 0; i < comparison->rows.count; i++) {
        const struct row *row = &comparison->rows.items[i];
        if (!string_equal(METRICS[row->metric].topic, topic))
            continue;
        holds_for_all &= row->arms[arm].verdict == verdict;
        if (row->arms[arm].verdict == verdict && string_index_add(&listed, row->phase))
            strings_add(&phases, row->phase);
    }
    char *list = strings_join(&phases, ", ");
    if (phases.count)
        text_add_item(line, ", ", topic);
    if (phases.count && !holds_for_all)
        text_addf(line, " (%s)", list);
    free(list);
    strings_free(&phases);
    string_index_free(&listed);
}

static void add_topics(const struct comparison *comparison, size_t arm, enum verdict verdict,
                       const char *before, const char *after, struct notes *notes) {
    struct text topics = {0}, line = {0};
    for (enum metric_id metric = 0; metric < METRIC_COUNT; metric++)
        if (metric == 0 || !string_equal(METRICS[metric].topic, METRICS[metric - 1].topic))
            list_topic(comparison, arm, verdict, METRICS[metric].topic, &topics);
    if (topics.length)
        text_addf(&line, "%s %s.%s", before, topics.data, after);
    notes_add(notes, verdict == VERDICT_UNCLEAR ? "Unclear" : "Unknown", TONE_PLAIN, &line);
    free(topics.data);
}

static void add_results(const struct comparison *comparison, size_t index, struct notes *notes) {
    const struct arm *arm = &comparison->arms.items[index],
                     *baseline = &comparison->arms.items[arm->baseline];
    struct text line = {0};
    if (arm->runs.count == 0 || baseline->runs.count == 0) {
        text_addf(&line, "No run of %s can be used.",
                  arm->runs.count ? baseline->short_name : arm->short_name);
        notes_add(notes, "Unknown", TONE_PLAIN, &line);
        return;
    }
    add_changes(comparison, index, true, notes);
    add_changes(comparison, index, false, notes);
    bool has_few_runs = arm->runs.count < 4 || baseline->runs.count < 4;
    add_topics(comparison, index, VERDICT_UNCLEAR, "No clear difference in",
               has_few_runs ? " With so few runs, only a large difference would show." : "", notes);
    add_topics(comparison, index, VERDICT_TOO_FEW, "There were too few runs to judge",
               arm->runs.count < 6 || baseline->runs.count < 6
                   ? " Make six runs of each side, as `infermeter sweep` does by default."
                   : " Make more runs, or compare fewer figures with --only.",
               notes);
    add_topics(comparison, index, VERDICT_OTHER_WORK,
               "The two sides did not do the same work, so there is no ratio for", "", notes);
    add_topics(comparison, index, VERDICT_ZERO_BASELINE,
               "The baseline scored 0%, so there is no ratio for", "", notes);
    add_topics(comparison, index, VERDICT_MISSING, "This side has no figure for", "", notes);
    add_topics(comparison, index, VERDICT_NO_BASELINE, "The baseline has no figure for", "", notes);
}

struct notes compare_findings(const struct comparison *comparison, size_t arm) {
    struct notes notes = {0};
    struct text line = {0};
    const struct arm *own = &comparison->arms.items[arm];
    if (own->baseline != arm)
        add_results(comparison, arm, &notes);
    for (size_t i = 0; i < own->unfair_count; i++) {
        text_add(&line, comparison->unfair.items[own->first_unfair + i].message);
        notes_add(&notes, "Unfair", TONE_WARNING, &line);
    }
    return notes;
}

static void add_pass(const struct gate *gate, struct notes *notes) {
    struct text line = {0};
    text_addf(&line, "Nothing is clearly worse by more than %g%%.", gate->limit_pct);
    if (gate->reasons.count)
        text_addf(&line, " These runs do not rule out a loss (at most, %s).",
                  gate->reasons.items[0]);
    notes_add(notes, "Passed", TONE_GOOD, &line);
}

static void add_failure(const struct gate *gate, struct notes *notes) {
    struct text line = {0};
    if (gate->outcome == GATE_FAILED)
        text_addf(&line, "The result is worse than the limit of %g%% allows.", gate->limit_pct);
    else
        text_addf(&line, "These runs cannot show that nothing is worse by more than %g%%.",
                  gate->limit_pct);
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
    struct notes notes = {0};
    if (comparison->gate.is_set && comparison->gate.outcome == GATE_PASSED)
        add_pass(&comparison->gate, &notes);
    else if (comparison->gate.is_set)
        add_failure(&comparison->gate, &notes);
    return notes;
}
