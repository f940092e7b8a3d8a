// Sorts the figures of all runs into a row for each phase and metric, and applies --only.
#include <stdlib.h>

#include "compare/comparison.h"

enum { MOST_NAMED_PHASES = 12 };

static struct row *find_row(struct comparison *comparison, struct string_index *keys,
                            const struct run_figure *figure) {
    struct rows *rows = &comparison->all_rows;
    char *key = string_format("%s %s", metric_key(figure->metric), figure->phase);
    size_t number = string_index_number(keys, key);
    free(key);
    if (number < rows->count)
        return &rows->items[number];

    struct arm_figure *arms = alloc_zeroed(comparison->arms.count, sizeof *arms);
    for (size_t i = 0; i < comparison->arms.count; i++)
        arms[i].by_run =
            alloc_zeroed(comparison->arms.items[i].runs.count, sizeof(struct run_figure *));
    ARRAY_PUSH(rows, (struct row){figure->phase, figure->role, figure->metric,
                                  metric_rank(figure->metric), number, arms});
    return ARRAY_LAST(rows);
}

// Energy from other rails than the arm's own does not count. Overlapping requests cannot be split
// into phases, so beside those a single user's prefill and decode have nothing to be set against.
static bool is_counted(const struct comparison *comparison, const struct arm *arm,
                       const struct compared_run *run, const struct run_figure *figure) {
    if (comparison->has_load && run->is_soak &&
        (figure->role == ROLE_INPUT || figure->role == ROLE_OUTPUT))
        return false;
    return !figure->metric->is_energy || string_equal(run->scope, arm->scope);
}

// A soak's own figure comes after the same one of its phase, and so replaces it.
static void place_figures(struct comparison *comparison, struct string_index *keys,
                          const struct arm *arm) {
    for (size_t number = 0; number < arm->runs.count; number++) {
        const struct compared_run *run = &arm->runs.items[number];
        for (size_t i = 0; i < run->figures.count; i++) {
            const struct run_figure *figure = &run->figures.items[i];
            if (is_counted(comparison, arm, run, figure))
                find_row(comparison, keys, figure)->arms[arm->index].by_run[number] = figure;
        }
    }
}

static void describe(struct arm_figure *own, size_t run_count) {
    struct numbers values = {0}, tokens = {0}, span_tokens = {0};
    for (size_t i = 0; i < run_count; i++) {
        const struct run_figure *figure = own->by_run[i];
        if (!figure)
            continue;

        own->caveats |= figure->caveats;
        own->basis = figure->basis;
        ARRAY_PUSH(&values, figure->value);
        ARRAY_PUSH(&tokens, figure->tokens);
        ARRAY_PUSH(&span_tokens, figure->span_tokens);
    }

    own->runs = values.count;
    own->mean = numbers_mean(&values);
    own->stddev = numbers_stddev(&values);
    own->median = numbers_median(&values);
    own->min = numbers_quantile(&values, 0);
    own->max = numbers_quantile(&values, 1);
    own->tokens = numbers_range(&tokens).median;
    own->span_tokens = numbers_range(&span_tokens).median;
    own->ratio = (struct ratio){NAN, NAN, NAN};

    free(values.items);
    free(tokens.items);
    free(span_tokens.items);
}

static int compare_rows(const void *first, const void *second) {
    const struct row *a = first, *b = second;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    if ((a->role == ROLE_TOTAL) != (b->role == ROLE_TOTAL))
        return a->role == ROLE_TOTAL ? 1 : -1;
    return (a->number > b->number) - (a->number < b->number);
}

static void collect(struct comparison *comparison) {
    const struct arm *arms = comparison->arms.items;
    struct rows *rows = &comparison->all_rows;
    struct string_index keys = {0};
    for (size_t i = 0; i < comparison->arms.count; i++)
        place_figures(comparison, &keys, &arms[i]);
    string_index_free(&keys);

    for (size_t i = 0; i < rows->count; i++)
        for (size_t arm = 0; arm < comparison->arms.count; arm++)
            describe(&rows->items[i].arms[arm], arms[arm].runs.count);
    if (rows->count)
        qsort(rows->items, rows->count, sizeof *rows->items, compare_rows);
}

// A word of --only is a topic if any row has that topic, and otherwise a phase.
struct word {
    const char *text;
    bool is_topic;
};

// phase=NAME also reaches a phase that is called like a topic.
static bool names_row(struct word word, const struct row *row) {
    if (word.is_topic)
        return metric_has_topic(row->metric, word.text);
    return string_equal(word.text, row->phase) ||
           (row->role != ROLE_TOTAL && string_equal(string_after(word.text, "phase="), row->phase));
}

static bool names_any(struct word word, const struct rows *rows) {
    for (size_t i = 0; i < rows->count; i++)
        if (names_row(word, &rows->items[i]))
            return true;
    return false;
}

// A row needs one of the topics, if any are given, and likewise one of the phases.
static bool is_chosen(const struct row *row, const struct word *words, size_t count) {
    bool is_given[2] = {false}, is_named[2] = {false};
    for (size_t i = 0; i < count; i++) {
        is_given[words[i].is_topic] = true;
        is_named[words[i].is_topic] |= names_row(words[i], row);
    }
    return is_given[0] == is_named[0] && is_given[1] == is_named[1];
}

static bool refuse_word(const struct rows *rows, const char *word, struct error *error) {
    struct strings topics = {0}, phases = {0};
    for (size_t i = 0; i < rows->count; i++) {
        strings_add_once(&topics, rows->items[i].metric->compare.topic);
        if (phases.count < MOST_NAMED_PHASES)
            strings_add_once(&phases, rows->items[i].phase);
    }

    char *topic_list = strings_join(&topics, ", "), *phase_list = strings_join(&phases, ", ");
    error_set(error,
              "--only takes kinds of figure and phases, but these runs have no figure for '%s'. "
              "Their kinds of figure are: %s. Their phases %s: %s",
              word, topic_list, phases.count < MOST_NAMED_PHASES ? "are" : "include", phase_list);
    if (string_equal(word, "accuracy"))
        error_set(error, "%s. Accuracy needs a bench, or a soak whose --data has targets",
                  error->message);
    if (string_equal(word, "cost"))
        error_set(error, "%s. A cost needs an energy sensor and --price", error->message);

    free(topic_list);
    free(phase_list);
    strings_free(&topics);
    strings_free(&phases);
    return false;
}

static bool check_words(const struct comparison *comparison, const struct word *words, size_t count,
                        struct error *error) {
    for (size_t i = 0; i < count; i++)
        if (!names_any(words[i], &comparison->all_rows))
            return refuse_word(&comparison->all_rows, words[i].text, error);

    for (size_t i = 0; i < count; i++)
        if (!names_any(words[i], &comparison->rows))
            return FAIL(error,
                        "the phases and kinds of figure in --only do not fit together: they have "
                        "no figure %s '%s'. Name other ones, or leave that one out",
                        words[i].is_topic ? "of the kind" : "in the phase", words[i].text);
    return true;
}

static bool choose(struct comparison *comparison, struct error *error) {
    const struct rows *all = &comparison->all_rows;
    const struct strings *only = &comparison->plan->only;
    struct word *words = alloc_zeroed(only->count, sizeof *words);
    for (size_t i = 0; i < only->count; i++)
        words[i] =
            (struct word){only->items[i], names_any((struct word){only->items[i], true}, all)};

    for (size_t i = 0; i < all->count; i++)
        if (is_chosen(&all->items[i], words, only->count))
            ARRAY_PUSH(&comparison->rows, all->items[i]);

    // Where no run gave any figure, the words are not at fault.
    bool ok = all->count == 0 || check_words(comparison, words, only->count, error);
    free(words);
    return ok;
}

bool rows_collect(struct comparison *comparison, struct error *error) {
    collect(comparison);
    if (!choose(comparison, error))
        return false;

    for (size_t i = 0; i < comparison->rows.count; i++) {
        const struct row *row = &comparison->rows.items[i];
        if (i == 0 || row->rank != row[-1].rank)
            ARRAY_PUSH(&comparison->tables, (struct metric_rows){row->metric, row});
        ARRAY_LAST(&comparison->tables)->count++;
    }
    return true;
}

struct metric_rows comparison_table(const struct comparison *comparison, const char *key) {
    for (size_t i = 0; i < comparison->tables.count; i++)
        if (metric_is(comparison->tables.items[i].metric, key))
            return comparison->tables.items[i];
    return (struct metric_rows){0};
}

bool row_shares_axis(const struct comparison *comparison, const struct row *row, size_t arm) {
    if (row->arms[arm].runs == 0)
        return false;
    return !row->metric->is_energy ||
           string_equal(comparison->arms.items[arm].measured, comparison->first_scoped->measured);
}
