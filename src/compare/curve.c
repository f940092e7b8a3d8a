// Arranges the arms of a sweep over a number as lines along that number, and finds their knees.
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"
#include "compare/comparison.h"
#include "compare/ledger.h"

// Two values make a pair, which the ratios describe better.
enum { FEWEST_VALUES = 3, MOST_PHASES = 3 };

// The figures that a curve shows. The first of them that can have a knee gets it.
static const struct curve_figure FIGURES[] = {
    {"tokens_per_s", "tokens/s", "Tokens per second", .can_have_knee = true},
    {"requests_per_s", "req/s", "Requests per second", "tokens_per_s", .can_have_knee = true},
    {"user_tokens_per_s", "per user", "Tokens per second for each user", .needs_load = true},
    {"goodput_per_s", "goodput", "Requests per second that met the SLO"},
    {"duration_s", "time", "Time in seconds", .is_of_total = true, .can_have_knee = true},
    {"ttft_p50_ms", "TTFT", "Median time to the first token in ms"},
    {"itl_p50_ms", "ITL", "Median time between tokens in ms"},
    {"latency_p50_ms", "latency", "Median latency in ms"},
    {"j_per_token", "J/token", "Joules per token"},
    {"j_per_request", "J/req", "Joules per request", "j_per_token"},
    {"energy_j", "energy", "Energy in joules", .is_of_total = true},
    {"cost_per_million_tokens", "cost/M", "Cost of a million tokens"},
};

// NaN unless the arm's value is a decimal number.
static double number_of(const struct arm *arm, const char *list) {
    const char *text = json_text_at(arm->values, list);
    if (!text || !*text || text[strspn(text, "0123456789+-.eE")])
        return NAN;

    char *end;
    double number = strtod(text, &end);
    return *end == '\0' && fabs(number) < 1e15 ? number : NAN;
}

// A list with more values scores higher, and one that sets the load scores highest. It is 0 for a
// list that cannot be drawn.
static size_t score_list(const struct comparison *comparison, const char *list) {
    struct string_index values = {0};
    bool is_numeric = true, sets_load = true;
    for (size_t i = 0; i < comparison->arms.count; i++) {
        const struct arm *arm = &comparison->arms.items[i];
        if (arm->runs.count == 0)
            continue;

        is_numeric = !isnan(number_of(arm, list));
        if (!is_numeric)
            break;
        string_index_add(&values, json_text_at(arm->values, list));
        sets_load &=
            arm_sets_load(arm, list, "--concurrency") || arm_sets_load(arm, list, "--rate");
    }

    size_t count = values.count;
    string_index_free(&values);
    if (!is_numeric || count < FEWEST_VALUES)
        return 0;
    return sets_load ? SIZE_MAX : count;
}

static const char *choose_list(const struct comparison *comparison) {
    const char *best = NULL, *list;
    size_t best_score = 0;
    json_t *value;
    json_object_foreach (comparison->arms.items->values, list, value) {
        size_t score = score_list(comparison, list);
        if (score > best_score) {
            best = list;
            best_score = score;
        }
    }
    return best;
}

// The arm's name without its number. The caller frees it.
static char *line_name(const struct arm *arm, const char *list) {
    json_t *others = json_copy(arm->values);
    json_object_del(others, list);
    char *all = arm_name_of(arm->values), *rest = arm_name_of(others);
    char *name = string_format("%.*s%s", (int)(strlen(arm->name) - strlen(all)), arm->name, rest);

    free(all);
    free(rest);
    json_decref(others);
    return name;
}

static int compare_points(const void *first, const void *second) {
    const struct curve_point *a = first, *b = second;
    return (a->x > b->x) - (a->x < b->x);
}

// False if a line has a number twice, as with 1 and 1.0.
static bool collect_lines(const struct comparison *comparison, struct sweep_curve *curve) {
    struct string_index names = {0};
    for (size_t i = 0; i < comparison->arms.count; i++) {
        const struct arm *arm = &comparison->arms.items[i];
        struct curve_point point = {number_of(arm, curve->list), arm};
        if (isnan(point.x))
            continue;

        char *name = line_name(arm, curve->list);
        size_t line = string_index_number(&names, name);
        if (line == curve->lines.count)
            ARRAY_PUSH(&curve->lines, (struct curve_line){.name = abridge(string_trim(name))});
        ARRAY_PUSH(&curve->lines.items[line], point);
        free(name);
    }
    string_index_free(&names);

    for (size_t i = 0; i < curve->lines.count; i++) {
        struct curve_line *line = &curve->lines.items[i];
        qsort(line->items, line->count, sizeof *line->items, compare_points);
        for (size_t j = 1; j < line->count; j++)
            if (line->items[j].x == line->items[j - 1].x)
                return false;
    }
    return true;
}

// A phase such as pp512 may belong to one value only.
static bool spans_values(const struct comparison *comparison, const struct row *row) {
    size_t arms = 0;
    for (size_t i = 0; i < comparison->arms.count; i++)
        arms += row_shares_axis(comparison, row, i);
    return arms >= FEWEST_VALUES;
}

// A soak is drawn by its requests, and a run by its phases, or else by its total.
static int preference(const struct curve_figure *figure, const struct row *row) {
    if (row->role == ROLE_TOTAL)
        return 1;
    if (figure->is_of_total)
        return 0;
    return row->role == ROLE_REQUEST && string_equal(row->phase, PHASE_REQUESTS) ? 3 : 2;
}

static void add_columns(const struct comparison *comparison, const struct curve_figure *figure,
                        struct sweep_curve *curve) {
    if ((figure->needs_load && !comparison->has_load) ||
        comparison_table(comparison, figure->replaced_by).count)
        return;

    struct metric_rows table = comparison_table(comparison, figure->key);
    size_t first = curve->columns.count;
    int best = 1;
    for (size_t i = 0; i < table.count; i++) {
        const struct row *row = &table.rows[i];
        if (preference(figure, row) < best || !spans_values(comparison, row))
            continue;

        if (preference(figure, row) > best)
            curve->columns.count = first;
        best = preference(figure, row);
        if (curve->columns.count < first + MOST_PHASES)
            ARRAY_PUSH(&curve->columns, (struct curve_column){figure, row});
    }
}

// A time becomes a speed, so that one rule serves both.
static struct knee_point speed_at(const struct row *row, const struct curve_point *point) {
    const struct arm_figure *figure = &row->arms[point->arm->index];
    double speed = row->metric->better == MORE_IS_BETTER ? figure->mean : 1 / figure->mean;
    return (struct knee_point){point->x, speed, speed * figure->stddev / figure->mean,
                               figure->runs};
}

static struct curve_knee find_knee(const struct curve_line *line, const struct row *row) {
    struct knee_point *speeds = alloc_zeroed(line->count, sizeof *speeds);
    struct curve_knee knee = {line, row};
    size_t count = 0, with_other_work = 0;
    for (const struct curve_point *point = line->items; point < line->items + line->count;
         point++) {
        if (row->arms[point->arm->index].runs == 0)
            continue;

        with_other_work += row->arms[point->arm->index].verdict == VERDICT_OTHER_WORK;
        speeds[count++] = speed_at(row, point);
        knee.last = point;
    }

    // A line whose work is all unlike the baseline's may still be alike in itself.
    struct knee found = knee_find(speeds, count);
    knee.has_other_work = with_other_work > 0 && with_other_work < count;
    knee.verdict = knee.has_other_work ? KNEE_UNKNOWN : found.verdict;
    if (knee.verdict == KNEE_FOUND || knee.verdict == KNEE_UNCONFIRMED)
        knee.point = bsearch(&(struct curve_point){speeds[found.index].x}, line->items, line->count,
                             sizeof *line->items, compare_points);

    free(speeds);
    return knee;
}

static void find_knees(struct sweep_curve *curve) {
    const struct curve_column *first = curve->columns.items, *end = first + curve->columns.count;
    while (first < end && !first->figure->can_have_knee)
        first++;

    for (size_t i = 0; i < curve->lines.count; i++)
        for (const struct curve_column *at = first; at < end && at->figure == first->figure; at++)
            ARRAY_PUSH(&curve->knees, find_knee(&curve->lines.items[i], at->row));
}

// The axis is that of the line with the most points.
static void choose_axis(struct sweep_curve *curve) {
    const struct curve_line *longest = curve->lines.items;
    bool is_positive = true;
    for (size_t i = 0; i < curve->lines.count; i++) {
        is_positive &= curve->lines.items[i].items->x > 0;
        if (curve->lines.items[i].count > longest->count)
            longest = &curve->lines.items[i];
    }

    struct knee_point *points = alloc_zeroed(longest->count, sizeof *points);
    for (size_t i = 0; i < longest->count; i++)
        points[i].x = longest->items[i].x;
    curve->is_log = is_positive && knee_axis_is_log(points, longest->count);
    free(points);
}

void curve_collect(struct comparison *comparison) {
    struct sweep_curve *curve = &comparison->curve;
    curve->list = choose_list(comparison);
    if (!curve->list || !collect_lines(comparison, curve))
        return;

    for (size_t i = 0; i < COUNT_OF(FIGURES); i++)
        add_columns(comparison, &FIGURES[i], curve);
    if (curve->columns.count) {
        choose_axis(curve);
        find_knees(curve);
    }
}

struct mean_interval mean_interval(const struct arm_figure *figure) {
    if (figure->runs < 2)
        return (struct mean_interval){NAN, NAN};

    double t = student_t((100 - CONFIDENCE_PCT) / 100.0, figure->runs - 1);
    double reach = t * figure->stddev / sqrt((double)figure->runs);
    return (struct mean_interval){fmax(0, figure->mean - reach), figure->mean + reach};
}
