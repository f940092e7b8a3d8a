// The answer of a bench for a terminal, where it fills one screen, and as Markdown.
#include <stdlib.h>

#include "draw/grid.h"
#include "report/bench.h"
#include "report/cells.h"

static void add_headline(const struct headline *headline, struct notes *notes) {
    struct text line = {0};
    text_add(&line, *headline->figure.text ? headline->figure.text : NOT_MEASURED);
    if (*headline->figure.text && *headline->unit)
        text_add_item(&line, " ", headline->unit);
    if (*headline->margin.text)
        text_add_item(&line, " ", headline->margin.text);
    if (headline->test)
        text_addf(&line, " (%s)", headline->test);

    if (headline->energy.length)
        text_add_item(&line, ", ", headline->energy.data);
    if (headline->detail.length)
        text_add_item(&line, " ", headline->detail.data);
    notes_add(notes, headline->label, TONE_PLAIN, &line);
}

static void add_row(const struct summary *summary, const struct bench_point *point, bool has_share,
                    struct grid *grid) {
    if (!point->phase)
        return;

    grid_add(grid, point->phase->name);
    grid_add(grid, bench_cell(summary, point, "tokens_per_s").text);
    grid_add(grid, bench_speed_margin(point).text);
    grid_add(grid, has_share ? bench_cell(summary, point, "user_tokens_per_s").text : "");
    grid_add(grid, bench_cell(summary, point, "ttft_ms").text);
    grid_add(grid, bench_cell(summary, point, "j_per_token").text);
    grid_add(grid, bench_cell(summary, point, "power_w").text);
}

void bench_write_tests(const struct summary *summary, const struct bench_curve *curve,
                       struct style style, struct text *out) {
    static const struct grid_column columns[] = {
        {"test"},    {"tokens/s"}, {"", .is_margin = true}, {"for each user"}, {"TTFT"},
        {"J/token"}, {"watts"}};
    const struct bench *bench = summary->bench;
    struct grid grid = {columns, COUNT_OF(columns)};

    const struct bench_points *points = curve ? curve->points : &bench->depths;
    if (!curve)
        add_row(summary, &bench->prefill, false, &grid);
    for (size_t i = 0; i < points->count; i++)
        add_row(summary, &points->items[i], points == &bench->users, &grid);
    for (size_t i = 0; !curve && i < bench->users.count; i++)
        if (bench->users.items[i].users > 1)
            add_row(summary, &bench->users.items[i], true, &grid);

    style_section(out, style, NULL);
    grid_write(&grid, style, out);
}

// Moves the notes of a part to the end of `notes`.
static void gather(struct notes *part, struct notes *notes) {
    for (size_t i = 0; i < part->count; i++)
        ARRAY_PUSH(notes, part->items[i]);
    part->count = 0;
}

void bench_write_text(const struct summary *summary, struct style style, struct text *out) {
    struct answer answer = answer_make(summary);
    struct notes above = {0}, below = {0}, warnings = {0};
    bool is_markdown = style.dialect == DIALECT_MARKDOWN;
    char *title = string_format(*answer.weights ? "%s (%s)" : "%s", answer.model, answer.weights);
    for (size_t i = 0; i < HEADLINE_COUNT && bench_has_result(summary); i++)
        add_headline(&answer.headlines[i], &above);

    if (is_markdown) {
        // A forum joins lists that follow each other, so the table stands between the two.
        style_section(out, style, title);
        gather(&answer.setup, &above);
        notes_write(NULL, above, style, out);
        bench_write_tests(summary, NULL, style, out);
    } else {
        style_paragraph(out, style, BOLD, "Model", NOTES_LABEL_WIDTH, title);
        for (size_t i = 0; i < answer.setup.count; i++)
            style_paragraph(out, style, BOLD, answer.setup.items[i].label, NOTES_LABEL_WIDTH,
                            answer.setup.items[i].text);

        gather(&answer.curve_notes, &above);
        gather(&answer.details, &above);
        notes_write(NULL, above, style, out);
    }

    gather(&answer.verdict, &below);
    gather(&answer.details, &below);
    facts_add_warnings(summary, style, is_markdown ? &below : &warnings);
    notes_write(NULL, below, style, out);
    notes_write(NULL, warnings, style, out);
    answer_free(&answer);
    free(title);
}
