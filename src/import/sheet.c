// Reads a log's header, rows and numbers.
#include "import/sheet.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/units.h"
#include "import/words.h"

size_t header_find(const struct strings *header, const char *name) {
    size_t length = strlen(name), without_unit = NO_COLUMN;
    for (size_t i = 0; i < header->count; i++) {
        if (strncasecmp(header->items[i], name, length) != 0)
            continue;
        if (!header->items[i][length])
            return i;
        if (*string_skip_blanks(header->items[i] + length) == '[' && without_unit == NO_COLUMN)
            without_unit = i;
    }
    return without_unit;
}

size_t sheet_find(const struct sheet *sheet, const char *name) {
    return header_find(&sheet->csv.header, name);
}

bool sheet_find_typed(const struct sheet *sheet, const char *typed, const char *option,
                      size_t *column, struct error *error) {
    double number;
    *column = sheet_find(sheet, typed);
    if (*column == NO_COLUMN && parse_count(typed, &number) && number >= 1 &&
        number <= (double)sheet->csv.header.count)
        *column = (size_t)number - 1;
    if (*column != NO_COLUMN)
        return true;

    char *names = strings_join(&sheet->csv.header, "', '");
    error_set(error, "--%s: %s has no column '%s'; its columns are '%.1200s'", option,
              sheet->import->path, typed, names);
    free(names);
    return false;
}

const char *sheet_name(const struct sheet *sheet, size_t column) {
    return sheet->csv.header.items[column];
}

const char *sheet_first_reading(const struct sheet *sheet, size_t column) {
    for (size_t i = 0; column != NO_COLUMN && i < sheet->rows.count; i++)
        if (!quantity_is_absent(row_cell(&sheet->rows.items[i], column)))
            return row_cell(&sheet->rows.items[i], column);
    return NULL;
}

const char *row_cell(const struct row *row, size_t column) {
    return column < row->cells.count ? row->cells.items[column] : "";
}

// A time and a reading, or a reading alone.
static bool has_numbers(const struct strings *cells) {
    size_t numbers = 0;
    for (size_t i = 0; i < cells->count; i++)
        numbers += isdigit((unsigned char)cells->items[i][0]) != 0;
    return numbers >= (cells->count == 1 ? 1 : 2);
}

// Instruments write their units in a row under the names.
static bool is_units_row(const struct strings *cells, const struct strings *header) {
    bool has_unit = false;
    for (size_t i = 0; i < cells->count; i++) {
        const char *cell = cells->items[i];
        if (strpbrk(cell, "0123456789 _"))
            return false;
        has_unit |= !isnan(words_unit(cell, unit_watts)) || !isnan(words_unit(cell, unit_seconds));
    }
    return has_unit && cells->count == header->count;
}

struct header_search {
    const struct import *import;
    header_test *test;
};

// A title can use a header's words, but only the header stands above numbers.
static int score_header(const void *context, const struct strings *cells,
                        const struct strings *below) {
    const struct header_search *search = context;
    if (cells->count == 1 && (!has_numbers(below) || strpbrk(cells->items[0], CSV_DELIMITERS)))
        return 0;
    int fit = search->test(search->import, cells);
    return fit ? 2 * fit + (has_numbers(below) || is_units_row(below, cells)) : 0;
}

static void trim_cells(struct strings *cells) {
    for (size_t i = 0; i < cells->count; i++)
        string_trim(cells->items[i]);
}

bool sheet_find_header(struct sheet *sheet, header_test *test) {
    sheet->csv = (struct csv_reader){&sheet->import->lines, .has_comments = true};
    bool exists = csv_find_header(&sheet->csv, OPENING_LINES, score_header,
                                  &(struct header_search){sheet->import, test});
    trim_cells(&sheet->csv.header);
    return exists;
}

// A cell that was cut has lost decimals or its unit, or else digits, against the one above it.
static bool looks_whole(const char *cell, const char *above) {
    const char *tail = cell + strspn(cell, "+-" DIGITS);
    const char *tail_above = above + strspn(above, "+-" DIGITS);
    if (*cell == '[')
        return string_ends(cell, "]");
    return *tail_above ? strlen(tail) >= strlen(tail_above) : strlen(cell) >= strlen(above);
}

static bool is_cut(const struct sheet *sheet, const struct csv_row *row) {
    size_t width = sheet->csv.header.count;
    if (!sheet->import->is_torn || sheet->csv.next < sheet->import->lines.count)
        return false;
    if (row->is_broken || row->cells.count != width || sheet->rows.count == 0)
        return row->cells.count <= width;
    return !looks_whole(row->cells.items[width - 1], row_cell(ARRAY_LAST(&sheet->rows), width - 1));
}

// Adds the units to the names, unless one says otherwise than its name.
static bool take_units(struct strings *header, const struct strings *units) {
    if (!is_units_row(units, header))
        return false;
    for (size_t i = 0; i < units->count; i++) {
        const char *unit = units->items[i], *name = header->items[i];
        if (fabs(words_unit(unit, unit_watts) - words_unit(name, unit_watts)) > 0 ||
            fabs(words_unit(unit, unit_seconds) - words_unit(name, unit_seconds)) > 0)
            return false;
    }

    for (size_t i = 0; i < units->count; i++)
        if (!quantity_is_absent(units->items[i]))
            string_replace(&header->items[i],
                           string_format("%s [%s]", header->items[i], units->items[i]));
    return true;
}

// Spreadsheets in many languages group a number's digits with no-break spaces.
static void join_digit_groups(char *cell) {
    for (char *at = cell + strspn(cell, DIGITS); at > cell; at += strspn(at, DIGITS)) {
        const char *group = string_after(at, *at == '\xc2' ? "\xc2\xa0" : "\xe2\x80\xaf");
        if (!group || strspn(group, DIGITS) != 3)
            return;
        memmove(at, group, strlen(group) + 1);
    }
}

void sheet_add_row(struct sheet *sheet, struct row row) {
    for (size_t i = 0; i < row.cells.count; i++) {
        char *cell = row.cells.items[i];
        join_digit_groups(cell);

        // Parsing is slow, and only a mark that is not yet known makes it worth while.
        bool may_be_new = (!sheet->has_decimal_point && strchr(cell, '.')) ||
                          (!sheet->has_decimal_comma && strchr(cell, ','));
        struct quantity quantity;
        if (may_be_new && quantity_parse(cell, 0, &quantity) && !quantity.is_ambiguous) {
            sheet->has_decimal_point |= quantity.decimal_mark == '.';
            sheet->has_decimal_comma |= quantity.decimal_mark == ',';
        }
    }
    ARRAY_PUSH(&sheet->rows, row);
}

// Totals and remarks under the rows, which start with a word where the rows start with a number.
static void drop_footer(struct sheet *sheet) {
    size_t count = sheet->rows.count;
    if (count == 0 || !isdigit((unsigned char)*row_cell(&sheet->rows.items[0], 0)))
        return;

    while (isalpha((unsigned char)*row_cell(&sheet->rows.items[count - 1], 0)) &&
           !quantity_is_absent(row_cell(&sheet->rows.items[count - 1], 0)))
        count--;

    if (count < sheet->rows.count)
        import_note(sheet->import, "the text from line %zu on is left out: it holds no readings",
                    sheet->rows.items[count].line);
    while (sheet->rows.count > count)
        strings_free(&sheet->rows.items[--sheet->rows.count].cells);
}

static bool check_row(const struct sheet *sheet, const struct csv_row *row, struct error *error) {
    return csv_check_row(&sheet->csv, row, error) ||
           FAIL_AT(sheet->import, row->line, error, "%s", error->message);
}

bool sheet_read_rows(struct sheet *sheet, struct error *error) {
    struct csv_reader *csv = &sheet->csv;
    for (struct csv_row row; csv_next_row(csv, &row); strings_free(&row.cells)) {
        trim_cells(&row.cells);
        bool may_be_units = csv->header_line && sheet->rows.count == 0;

        if (is_cut(sheet, &row)) {
            import_note_torn(sheet->import);
        } else if (row.is_broken) {
            strings_free(&row.cells);
            return check_row(sheet, &row, error);
        } else if (!may_be_units || !take_units(&csv->header, &row.cells)) {
            sheet_add_row(sheet, (struct row){row.line, row.cells});
            row.cells = (struct strings){0};
        }
    }

    drop_footer(sheet);
    for (size_t i = 0; i < sheet->rows.count; i++)
        if (!check_row(sheet,
                       &(struct csv_row){sheet->rows.items[i].line, sheet->rows.items[i].cells},
                       error))
            return false;
    return sheet->rows.count > 0 ||
           FAIL(error, "%s has no rows under its header", sheet->import->path);
}

static bool is_only_decimal_mark(const struct sheet *sheet, char mark) {
    if (mark == ',')
        return sheet->has_decimal_comma && !sheet->has_decimal_point;
    return !sheet->has_decimal_comma && (sheet->has_decimal_point || sheet->csv.delimiter == ',');
}

bool sheet_quantity(const struct sheet *sheet, const struct row *row, size_t column,
                    struct quantity *quantity, struct error *error) {
    const char *cell = row_cell(row, column), *decimal = sheet->import->options->decimal;
    char mark = 0;
    if (decimal)
        mark = string_equal(decimal, "comma") ? ',' : '.';

    *quantity = (struct quantity){.value = NAN, .unit = ""};
    // Power that is worked out from energy fails where no time has passed.
    bool is_formula_error =
        !isdigit((unsigned char)*cell) && string_is_listed(cell, "#div/0! #value! inf");
    if (quantity_is_absent(cell) || is_formula_error)
        return true;

    if (!quantity_parse(cell, mark, quantity))
        return FAIL_AT(sheet->import, row->line, error, "'%s' in column '%s' is not a number", cell,
                       sheet_name(sheet, column));
    return !quantity->is_ambiguous || is_only_decimal_mark(sheet, quantity->decimal_mark) ||
           FAIL_AT(sheet->import, row->line, error,
                   "the '%c' in '%s' may mark decimals or thousands; say which is the decimal mark "
                   "with --decimal point or --decimal comma",
                   quantity->decimal_mark, cell);
}

void sheet_free(struct sheet *sheet) {
    for (size_t i = 0; i < sheet->rows.count; i++)
        strings_free(&sheet->rows.items[i].cells);
    free(sheet->rows.items);
    strings_free(&sheet->csv.header);
}
