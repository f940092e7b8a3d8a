#include "compare/rows.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_NAMED_PHASES = 12 };

static struct row new_row(const struct comparison *comparison, const struct run_figure *figure) {
    struct row row = {figure->phase, figure->role, figure->metric,
                      alloc_zeroed(comparison->arms.count, sizeof *row.arms)};
    for (size_t i = 0; i < comparison->arms.count; i++)
        row.arms[i].by_run =
            alloc_zeroed(comparison->arms.items[i].runs.count, sizeof(struct run_figure *));
    return row;
}

// Energy from other rails than the arm's own does not count.
static void place_figures(struct comparison *comparison, enum metric_id metric, bool of_total) {
    struct rows *rows = &comparison->all_rows;
    struct string_index phases = {0};
    size_t first = rows->count;
    for (size_t i = 0; i < comparison->arms.count; i++) {
        const struct arm *arm = &comparison->arms.items[i];
        for (size_t number = 0; number < arm->runs.count; number++) {
            const struct compared_run *run = &arm->runs.items[number];
            bool counts = !metric_is_energy(metric) || string_equal(run->scope, arm->scope);
            for (size_t j = 0; counts && j < run->figures.count; j++) {
                const struct run_figure *figure = &run->figures.items[j];
                if (figure->metric != metric || (figure->role == ROLE_TOTAL) != of_total)
                    continue;
                size_t place = first + string_index_number(&phases, figure->phase);
                if (place == rows->count)
                    ARRAY_PUSH(rows, new_row(comparison, figure));
                rows->items[place].arms[i].by_run[number] = figure;
            }
        }
    }
    string_index_free(&phases);
}

static void describe(struct arm_figure *own, size_t run_count) {
    struct numbers values = {0}, tokens = {0}, span_tokens = {0};
    for (size_t i = 0; i < run_count; i++) {
        const struct run_figure *figure = own->by_run[i];
        if (!figure)
            continue;
        own->doubts |= figure->doubts;
        own->basis = figure->basis;
        ARRAY_PUSH(&values, figure->value);
        if (!isnan(figure->tokens)) {
            ARRAY_PUSH(&tokens, figure->tokens);
            ARRAY_PUSH(&span_tokens, figure->span_tokens);
        }
    }

    own->runs = values.count;
    own->stddev = numbers_stddev(&values);
    own->median = numbers_median(&values);
    own->min = numbers_quantile(&values, 0);
    own->max = numbers_quantile(&values, 1);
    own->tokens = numbers_median(&tokens);
    own->span_tokens = numbers_median(&span_tokens);
    own->ratio = (struct ratio){NAN, NAN, NAN};
    free(values.items);
    free(tokens.items);
    free(span_tokens.items);
}

void rows_collect(struct comparison *comparison) {
    for (enum metric_id metric = 0; metric < METRIC_COUNT; metric++) {
        place_figures(comparison, metric, false);
        place_figures(comparison, metric, true);
    }

    for (size_t i = 0; i < comparison->all_rows.count; i++)
        for (size_t arm = 0; arm < comparison->arms.count; arm++)
            describe(&comparison->all_rows.items[i].arms[arm],
                     comparison->arms.items[arm].runs.count);
}

static bool names_topic(const char *word, const struct row *row) {
    return string_equal(word, METRICS[row->metric].topic);
}

// phase=NAME also reaches a phase that is called like a topic.
static bool names_phase(const char *word, const struct row *row) {
    return string_equal(word, row->phase) ||
           (row->role != ROLE_TOTAL && string_equal(string_after(word, "phase="), row->phase));
}

static bool names_any(const struct rows *rows, const char *word,
                      bool (*names)(const char *, const struct row *)) {
    for (size_t i = 0; i < rows->count; i++)
        if (names(word, &rows->items[i]))
            return true;
    return false;
}

// No words leave the choice open.
static bool is_picked(const struct row *row, const struct strings *words,
                      bool (*names)(const char *, const struct row *)) {
    for (size_t i = 0; i < words->count; i++)
        if (names(words->items[i], row))
            return true;
    return words->count == 0;
}

static bool refuse_word(const struct rows *rows, const char *word, struct error *error) {
    struct strings topics = {0}, phases = {0};
    for (size_t i = 0; i < rows->count; i++) {
        strings_add_once(&topics, METRICS[rows->items[i].metric].topic);
        if (phases.count < MOST_NAMED_PHASES)
            strings_add_once(&phases, rows->items[i].phase);
    }

    char *topic_list = strings_join(&topics, ", "), *phase_list = strings_join(&phases, ", ");
    error_set(error,
              "--only: these runs have no figure for '%s'. Their kinds of figure are: %s. Their "
              "phases %s: %s",
              word, topic_list, phases.count < MOST_NAMED_PHASES ? "are" : "include", phase_list);
    if (string_equal(word, METRICS[METRIC_ACCURACY].topic))
        error_set(error, "%s. Accuracy needs a soak whose --data has targets", error->message);
    free(topic_list);
    free(phase_list);
    strings_free(&topics);
    strings_free(&phases);
    return false;
}

static bool check_used(const struct rows *rows, const struct strings *words,
                       bool (*names)(const char *, const struct row *), const char *complaint,
                       struct error *error) {
    for (size_t i = 0; i < words->count; i++)
        if (!names_any(rows, words->items[i], names))
            return FAIL(error, "--only: %s '%s'. Name other phases or kinds, or leave that one out",
                        complaint, words->items[i]);
    return true;
}

bool rows_choose(struct comparison *comparison, struct error *error) {
    const struct rows *all = &comparison->all_rows;
    struct rows *rows = &comparison->rows;
    struct strings topics = {0}, phases = {0};
    bool ok = true;

    // Where no run gave any figure, that is the news, and the words are not at fault.
    for (size_t i = 0; ok && all->count && comparison->only && i < comparison->only->count; i++) {
        const char *word = comparison->only->items[i];
        if (names_any(all, word, names_topic))
            strings_add(&topics, word);
        else if (names_any(all, word, names_phase))
            strings_add(&phases, word);
        else
            ok = refuse_word(all, word, error);
    }

    for (size_t i = 0; ok && i < all->count; i++)
        if (is_picked(&all->items[i], &topics, names_topic) &&
            is_picked(&all->items[i], &phases, names_phase))
            ARRAY_PUSH(rows, all->items[i]);

    ok = ok &&
         check_used(rows, &topics, names_topic,
                    "the phases that it names have no figure of the kind", error) &&
         check_used(rows, &phases, names_phase,
                    "the kinds that it names have no figure in the phase", error);
    strings_free(&topics);
    strings_free(&phases);
    return ok;
}
