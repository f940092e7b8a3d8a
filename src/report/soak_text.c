// A soak's tables and lists: its windows and passes, its times, and its answers.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"
#include "base/units.h"
#include "draw/grid.h"
#include "os/terminal.h"
#include "recording/recording.h"
#include "report/soak.h"

// summary.json has them all.
enum { MOST_WINDOWS = 30, MOST_PASSES = 6, MOST_ANSWERS = 5 };
enum { QUOTE_WIDTH = 48 };

// The table has no room for the p99 of each window.
static bool is_column(const struct figure *figure) {
    return figure->label && !string_ends(figure->key, ".p99");
}

static const char *heading_of(const struct soak *soak, const struct figure *figure) {
    const char *statistic = string_after(figure->key, "latency_ms.");
    const struct channel *fan = soak->gauges.fan.channel;
    if (statistic)
        return string_equal(statistic, "mean") ? "mean ms" : statistic;
    if (string_equal(figure->key, "tokens_per_s") && !isnan(soak->whole.decode_tokens_per_s))
        return soak->is_load ? "all users" : "overall";
    if (string_equal(figure->key, "clock_mhz") && soak->gauges.clock_is_requested)
        return "MHz asked";
    if (string_equal(figure->key, "fan") && fan && *channel_unit(fan))
        return string_equal(channel_unit(fan), "rpm") ? "fan rpm" : "fan %";
    return figure->label;
}

static void add_stretch(struct grid *grid, const struct soak *soak, const struct stretch *stretch) {
    for (const struct figure *figure = STRETCH_FIGURES; figure->key; figure++) {
        double value = figure_value(figure, stretch);
        if (string_equal(figure->key, "failed") && soak->whole.failed == 0)
            value = NAN;

        bool is_inferred = figure->is_counted && soak->tokens_are_inferred && !isnan(value);
        bool is_time = figure->unit == UNIT_MILLISECONDS; // its unit is in the heading
        if (is_column(figure))
            grid_addf(grid, "%s%s", is_inferred ? WARNINGS[WARNING_INFERRED].mark : "",
                      (is_time ? show_number(value) : figure_show(figure, value)).text);
    }

    char *limits = strings_join(&stretch->limits, ", ");
    grid_add(grid, limits);
    free(limits);
}

// A long list is thinned evenly, keeping its first and last.
static void add_stretches(struct grid *grid, const struct soak *soak, const struct stretches *list,
                          size_t most) {
    size_t shown = list->count < most ? list->count : most;
    for (size_t row = 0; row < shown; row++) {
        size_t index = row ? row * (list->count - 1) / (shown - 1) : 0;
        const struct stretch *stretch = &list->items[index];
        double end_s = seconds_of(stretch->window.to_ns - soak->whole.window.from_ns);
        if (list == &soak->passes)
            grid_addf(grid, "pass %zu%s", stretch->pass, stretch->is_complete ? "" : " (part)");
        else if (soak->whole.window.to_ns - soak->whole.window.from_ns < 60 * SECOND)
            grid_addf(grid, "to %.1f s", end_s);
        else
            grid_addf(grid, "to %.0f:%02.0f", floor(round(end_s) / 60), fmod(round(end_s), 60));
        add_stretch(grid, soak, stretch);
    }
}

static void write_stretches(const struct soak *soak, struct style style, struct text *out) {
    struct {
        ARRAY_OF(struct grid_column);
    } columns = {0};
    ARRAY_PUSH(&columns, (struct grid_column){"", true});
    for (const struct figure *figure = STRETCH_FIGURES; figure->key; figure++)
        if (is_column(figure))
            ARRAY_PUSH(&columns, (struct grid_column){heading_of(soak, figure)});
    ARRAY_PUSH(&columns, (struct grid_column){"limited by", true});

    struct grid grid = {columns.items, columns.count, .last_row_is_total = true};
    if (soak->windows.count > 1)
        add_stretches(&grid, soak, &soak->windows, MOST_WINDOWS);
    if (soak->passes.count > 1)
        add_stretches(&grid, soak, &soak->passes, MOST_PASSES);
    grid_add(&grid, "all");
    add_stretch(&grid, soak, &soak->whole);
    grid_write(&grid, style, out);
    free(columns.items);

    if (soak->windows.count > MOST_WINDOWS)
        text_addf(out, "More of the %zu windows are in summary.json.\n", soak->windows.count);
    if (soak->passes.count > MOST_PASSES)
        text_addf(out, "More of the %zu passes are in summary.json.\n",
                  ARRAY_LAST(&soak->passes)->pass);
    text_add(out, "\n");
}

static void write_timings(const struct soak *soak, struct style style, struct text *out) {
    static const struct grid_column columns[] = {{"ms", true}, {"mean"}, {"p50"}, {"p95"}, {"p99"}};
    bool answers_later = soak->first_answer_ms.mean > soak->ttft_ms.mean;
    const struct {
        const char *name;
        const struct spread *spread;
    } rows[] = {
        {"latency", &soak->whole.latency_ms},
        {"first token (TTFT)", &soak->ttft_ms},
        {"first answer token", answers_later ? &soak->first_answer_ms : NULL},
        {soak->tokens_are_inferred ? "between chunks" : "between tokens (ITL)", &soak->itl_ms},
        {"any gap in a stream", &soak->chunk_gap_ms}};
    struct grid grid = {columns, COUNT_OF(columns)};

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct spread *spread = rows[i].spread;
        if (!spread || (isnan(spread->mean) && isnan(spread->p50)))
            continue;
        grid_add(&grid, rows[i].name);
        grid_add(&grid, show_number(spread->mean).text);
        grid_add(&grid, show_number(spread->p50).text);
        grid_add(&grid, show_number(spread->p95).text);
        grid_add(&grid, show_number(spread->p99).text);
    }

    bool has_rows = grid.cells.count > 0;
    grid_write(&grid, style, out);
    text_add(out, has_rows ? "\n" : "");
}

static void write_accuracy(const struct soak *soak, struct style style, struct text *out) {
    static const struct grid_column columns[] = {
        {"set", true},          {"n"},        {"match", true},       {"right %"},
        {"95% interval", true}, {"action %"}, {"95% interval", true}};
    struct grid grid = {columns, COUNT_OF(columns), .last_row_is_total = soak->sets.count > 1};

    for (size_t i = 0; i < soak->sets.count + grid.last_row_is_total; i++) {
        const struct accuracy *set = i < soak->sets.count ? &soak->sets.items[i] : &soak->accuracy;
        const struct score *scores[] = {&set->right, &set->action};
        grid_add(&grid, set->set ? set->set : "all");
        grid_addf(&grid, "%zu", set->count);
        grid_add(&grid, set->match ? set->match : "");

        for (size_t j = 0; j < COUNT_OF(scores); j++) {
            if (scores[j]->scored) {
                grid_addf(&grid, "%.1f", scores[j]->pct);
                grid_addf(&grid, "%.0f to %.0f", scores[j]->low_pct, scores[j]->high_pct);
            } else {
                grid_add(&grid, "");
                grid_add(&grid, "");
            }
        }
    }

    grid_write(&grid, style, out);
    if (soak->sets.count && !soak->asked_every_prompt)
        text_add(out, "This covers only the prompts that were asked, which were not all.\n");
    text_add(out, soak->sets.count ? "\n" : "");
}

static void add_quote(struct text *line, const char *before, const char *text) {
    char *printable = unicode_printable(text);
    size_t fits = os_text_fit(printable, QUOTE_WIDTH);
    text_addf(line, "%s\"%.*s%s\"", before, (int)fits, printable, printable[fits] ? "..." : "");
    free(printable);
}

// False where only the prompt's place may be shown.
static bool describe_answer(const struct summary *summary, const struct request *request,
                            struct text *line) {
    const struct prompt *prompt = &summary->recording->requests.prompts.items[request->prompt];
    text_addf(line, "%s:%zu", prompt->set, prompt->line);
    if (recording_is_redacted(summary->recording))
        return false;

    add_quote(line, " ", prompt->text);
    if (request->output)
        add_quote(line, " gave ", request->output);
    else
        text_add(line, " failed");
    return true;
}

static void describe_wrong(const struct summary *summary, size_t index, struct text *line) {
    const struct wrong_answer *wrong = &summary->soak->wrong.items[index];
    const struct prompt *prompt =
        &summary->recording->requests.prompts.items[wrong->request->prompt];
    if (!describe_answer(summary, wrong->request, line))
        text_add(line, wrong->request->output ? " was answered wrongly" : " failed");
    else if (wrong->misses_target)
        add_quote(line, ", not ", prompt->target);
    else
        add_quote(line, ", not the action ", prompt->action);
    text_add(line, wrong->is_near ? " (only case or blanks differ)" : "");
    text_add(line, wrong->request->was_capped ? " (cut off by --max-tokens)" : "");
}

static void describe_changed(const struct summary *summary, size_t index, struct text *line) {
    const struct changed_answer *changed = &summary->soak->changed.items[index];
    if (!describe_answer(summary, changed->first, line)) {
        text_addf(line, " got another answer in pass %zu", changed->later->pass);
        return;
    }
    text_addf(line, ", but in pass %zu", changed->later->pass);
    add_quote(line, " ", changed->later->output);
}

static void describe_failure(const struct summary *summary, size_t index, struct text *line) {
    const struct failure *failure = &summary->soak->failures.items[index];
    text_addf(line, "%zu x %s", failure->count, failure->reason);
}

static void write_lists(const struct summary *summary, struct style style, struct text *out) {
    const struct {
        const char *label;
        size_t count;
        void (*describe)(const struct summary *summary, size_t index, struct text *line);
    } lists[] = {{"Failed", summary->soak->failures.count, describe_failure},
                 {"Wrong", summary->soak->wrong.count, describe_wrong},
                 {"Changed", summary->soak->changed.count, describe_changed}};
    struct text line = {0};

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (size_t index = 0; index < lists[i].count && index <= MOST_ANSWERS; index++) {
            text_clear(&line);
            if (index == MOST_ANSWERS && lists[i].count > index + 1)
                text_addf(&line, "and %zu more, in summary.json", lists[i].count - index);
            else
                lists[i].describe(summary, index, &line);
            style_paragraph(out, style, BOLD, index ? "" : lists[i].label, SOAK_LABEL_WIDTH,
                            line.data);
        }
        text_add(out, lists[i].count ? "\n" : "");
    }
    free(line.data);
}

void soak_write_text(const struct summary *summary, struct style style, struct text *out) {
    const struct soak *soak = summary->soak;
    if (!soak)
        return;

    soak_write_headlines(summary, style, out);
    text_add(out, "\n");

    // The report of a load is to fit on one screen, so only the page has its windows.
    if (soak->whole.count && (!soak->is_load || style.dialect == DIALECT_HTML))
        write_stretches(soak, style, out);
    write_timings(soak, style, out);
    write_accuracy(soak, style, out);
    write_lists(summary, style, out);
}
