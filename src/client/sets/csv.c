// Reads an eval set in CSV, whose columns are given by name or by number.
#include <stdlib.h>
#include <string.h>

#include "base/parse/csv_table.h"
#include "base/units.h"
#include "client/sets/file.h"

enum { MOST_TITLE_LINES = 20 };

// From 1, or 0 for a field that is given by name.
static size_t number_of(const char *field) {
    double number;
    return parse_count(field, &number) && number < 1e6 ? (size_t)number : 0;
}

static size_t count_named(const struct strings *cells, const char *field) {
    size_t count = 0;
    for (size_t i = 0; i < cells->count && !number_of(field); i++)
        count += string_equal_loosely(cells->items[i], field);
    return count;
}

// A title can hold the word "text" too, so the line that names the most fields is the header.
static int score_names(const void *context, const struct strings *cells,
                       const struct strings *below) {
    const struct set_file *file = context;
    (void)below;
    int named = 0;
    for (enum set_field field = 0; field < FIELD_COUNT; field++)
        named += count_named(cells, file->fields[field]) > 0;
    bool has_text =
        number_of(file->fields[FIELD_TEXT]) || count_named(cells, file->fields[FIELD_TEXT]);
    return has_text ? named : 0;
}

// Without names, the right delimiter gives the numbered columns, and two rows of one width.
static int score_width(const void *context, const struct strings *cells,
                       const struct strings *below) {
    const struct set_file *file = context;
    bool has_all = true;
    for (enum set_field field = 0; field < FIELD_COUNT; field++)
        has_all &= number_of(file->fields[field]) <= cells->count;
    return 1 + 2 * has_all + (below->count == cells->count || below->count == 0);
}

// Columns may be given by number although the file has a header, which must not be asked.
static bool looks_like_header(const struct set_file *file, const struct strings *cells) {
    static const char *const names[] = {"text",   "prompt",   "question", "input",  "instruction",
                                        "query",  "problem",  "target",   "answer", "label",
                                        "output", "response", "solution", "action"};
    for (enum set_field field = 0; field < FIELD_COUNT; field++) {
        size_t number = number_of(file->fields[field]);
        for (size_t i = 0; number && number <= cells->count && i < COUNT_OF(names); i++)
            if (string_equal_loosely(cells->items[number - 1], names[i]))
                return true;
    }

    return cells->count > 1 && string_equal(cells->items[0], "0") &&
           string_equal(cells->items[1], "1"); // as pandas names columns
}

static bool find_header(const struct set_file *file, struct csv_reader *csv, struct error *error) {
    if (!csv_find_header(csv, MOST_TITLE_LINES, score_names, file)) {
        if (!csv_find_header(csv, 1, score_width, file))
            return FAIL_IN_SET(file, 1, error, "%s", "no row can be read here");

        if (!number_of(file->fields[FIELD_TEXT])) {
            char *cells = strings_join(&csv->header, "', '");
            (void)FAIL_IN_SET(file, csv->header_line, error,
                              "no header has a column '%s' (the first row has: '%.300s'); give the "
                              "prompt's column to --text-field, by name or by number from 1",
                              file->fields[FIELD_TEXT], cells);
            free(cells);
            return false;
        }

        if (!looks_like_header(file, &csv->header))
            csv_number_columns(csv);
    }

    for (enum set_field field = 0; field < FIELD_COUNT; field++)
        if (count_named(&csv->header, file->fields[field]) > 1)
            return FAIL_IN_SET(file, csv->header_line, error, "%s",
                               "the header names one field twice");
    return true;
}

// MMLU's files have no header: a question, four choices, and the right one's letter.
static bool is_mmlu(const struct set_file *file, const struct csv_reader *csv) {
    return !csv->header_line && csv->header.count == 6 &&
           number_of(file->fields[FIELD_TEXT]) == 1 && number_of(file->fields[FIELD_TARGET]) == 6;
}

static json_t *object_of(const struct set_file *file, const struct csv_reader *csv,
                         const struct strings *cells) {
    json_t *row = json_object();
    for (size_t i = 0; i < csv->header.count && i < cells->count; i++) {
        const char *cell = *cells->items[i] ? cells->items[i] : NULL;
        json_put_text(row, csv->header.items[i], cell);
        for (enum set_field field = 0; field < FIELD_COUNT; field++)
            if (number_of(file->fields[field]) == i + 1)
                json_put_text(row, file->fields[field], cell);
        if (is_mmlu(file, csv) && i >= 1 && i <= 4)
            json_put_text(row, (char[]){(char)('A' + i - 1), '\0'}, cells->items[i]);
    }
    return row;
}

static bool read_rows(const struct set_file *file, struct csv_reader *csv, struct error *error) {
    bool ok = true;
    for (struct csv_row row; ok && csv_next_row(csv, &row);) {
        struct error cause;
        json_t *object = object_of(file, csv, &row.cells);
        ok = csv_check_row(csv, &row, &cause)
                 ? set_take_row(file, row.line, object, error)
                 : FAIL_IN_SET(file, row.line, error, "%s", cause.message);
        json_decref(object);
        strings_free(&row.cells);
    }
    return ok;
}

bool set_read_csv(const struct set_file *file, struct error *error) {
    struct strings lines = {0}; // borrowed from the content
    for (char *at = file->content; *at;) {
        ARRAY_PUSH(&lines, at);
        at += strcspn(at, "\n");
        if (*at)
            *at++ = '\0';
    }

    struct csv_reader csv = {&lines};
    bool ok = find_header(file, &csv, error) && read_rows(file, &csv, error);
    strings_free(&csv.header);
    free(lines.items);
    return ok;
}
