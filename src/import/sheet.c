#include "import/sheet.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "import/words.h"

#define DIGITS "0123456789"

size_t sheet_find(const struct strings *header, const char *name) {
    size_t without_unit = NO_COLUMN;
    for (size_t i = 0; i < header->count; i++) {
        const char *have = header->items[i], *want = name;
        while (*want && tolower((unsigned char)*have) == tolower((unsigned char)*want))
            have++, want++;
        if (!*want && !*have)
            return i;
        if (!*want && *string_skip_blanks(have) == '[' && without_unit == NO_COLUMN)
            without_unit = i;
    }
    return without_unit;
}

bool sheet_find_typed(const struct sheet *sheet, const char *typed, const char *option,
                      size_t *column, struct error *error) {
    const struct strings *header = &sheet->csv.header;
    double number;
    *column = sheet_find(header, typed);
    if (*column == NO_COLUMN && parse_count(typed, &number) && number >= 1 &&
        number <= (double)header->count)
        *column = (size_t)number - 1;
    if (*column != NO_COLUMN)
        return true;

    char *names = strings_join(header, "', '");
    error_set(error, "--%s: %s has no column '%s'; its columns are '%.1200s'", option,
              sheet->import->path, typed, names);
    free(names);
    return false;
}

const char *sheet_name(const struct sheet *sheet, size_t column) {
    return sheet->csv.header.items[column];
}

const char *row_cell(const struct row *row, size_t column) {
    return column < row->cells.count ? row->cells.items[column] : "";
}

// A time and a reading, or a reading alone.
static bool has_figures(const struct strings *cells) {
    size_t figures = 0;
    for (size_t i = 0; i < cells->count; i++)
        figures += isdigit((unsigned char)cells->items[i][0]) != 0;
    return figures >= (cells->count == 1 ? 1 : 2);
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

// A title can use a header's words, but only the header stands above figures.
static int score_header(const void *context, const struct strings *cells,
                        const struct strings *below) {
    const struct header_search *search = context;
    if (cells->count == 1 && (!has_figures(below) || strpbrk(cells->items[0], CSV_DELIMITERS)))
        return 0;
    int fit = search->test(search->import, cells);
    return fit ? 2 * fit + (has_figures(below) || is_units_row(below, cells)) : 0;
}

static bool find_header(const struct import *import, header_test *test, struct csv_reader *csv) {
    *csv = (struct csv_reader){&import->lines, .has_comments = true};
    return csv_find_header(csv, OPENING_LINES, score_header, &(struct header_search){import, test});
}

bool sheet_exists(const struct import *import, header_test *test) {
    struct csv_reader csv;
    bool exists = find_header(import, test, &csv);
    strings_free(&csv.header);
    return exists;
}

static void trim_cells(struct strings *cells) {
    for (size_t i = 0; i < cells->count; i++)
        string_trim(cells->items[i]);
}

bool sheet_open(struct import *import, header_test *test, struct sheet *sheet) {
    *sheet = (struct sheet){.import = import};
    bool exists = find_header(import, test, &sheet->csv);
    trim_cells(&sheet->csv.header);
    return exists;
}

// A cell that was cut has lost decimals or its unit, or else digits, against the one above it.
static bool looks_whole(const char *cell, const char *above) {
    const char *tail = cell + strspn(cell, "+-0123456789");
    const char *tail_above = above + strspn(above, "+-0123456789");
    if (*cell == '[')
        return string_ends(cell, "]");
    return *tail_above ? strlen(tail) >= strlen(tail_above) : strlen(cell) >= strlen(above);
}

static bool is_cut(const struct sheet *sheet, const struct csv_row *row) {
    size_t width = sheet->csv.header.count;
    if (!sheet->import->is_torn || sheet->csv.next < sheet->import->lines.count)
        return false;
    if (row->cells.count != width || sheet->rows.count == 0)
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

    for (size_t i = 0; i < units->count; i++) {
        char *name = header->items[i];
        if (!quantity_is_absent(units->items[i])) {
            header->items[i] = string_format("%s [%s]", name, units->items[i]);
            free(name);
        }
    }
    return true;
}

// Spreadsheets in many languages group a number's digits with no-break spaces.
static void join_digit_groups(char *cell) {
    for (char *at = cell + strspn(cell, DIGITS); at > cell; at += strspn(at, DIGITS)) {
        const char *group = string_after(at, "\xc2\xa0");
        group = group ? group : string_after(at, "\xe2\x80\xaf");
        if (!group || strspn(group, DIGITS) != 3)
            return;
        memmove(at, group, strlen(group) + 1);
    }
}

void sheet_add_row(struct sheet *sheet, struct row row) {
    for (size_t i = 0; i < row.cells.count; i++) {
        join_digit_groups(row.cells.items[i]);
        struct quantity quantity;
        if (!strpbrk(row.cells.items[i], ".,") ||
            !quantity_parse(row.cells.items[i], 0, &quantity) || quantity.is_ambiguous)
            continue;
        sheet->has_decimal_point |= quantity.decimal_mark == '.';
        sheet->has_decimal_comma |= quantity.decimal_mark == ',';
    }
    ARRAY_PUSH(&sheet->rows, row);
}

// Totals and remarks under the rows, which start with a word where the rows start with a figure.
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

bool sheet_read_rows(struct sheet *sheet, struct error *error) {
    struct csv_reader *csv = &sheet->csv;
    struct csv_row row = {0};
    struct error cause;
    while (csv_next_row(csv, &row)) {
        trim_cells(&row.cells);
        if (is_cut(sheet, &row)) {
            import_note_torn(sheet->import);
        } else if (row.is_broken && !csv_check_row(csv, &row, &cause)) {
            strings_free(&row.cells);
            return FAIL_AT(sheet->import, row.line, error, "%s", cause.message);
        } else if (!csv->header_line || sheet->rows.count ||
                   !take_units(&csv->header, &row.cells)) {
            sheet_add_row(sheet, (struct row){row.line, row.cells});
            continue;
        }
        strings_free(&row.cells);
    }

    drop_footer(sheet);
    for (size_t i = 0; i < sheet->rows.count; i++) {
        row = (struct csv_row){sheet->rows.items[i].line, sheet->rows.items[i].cells};
        if (!csv_check_row(csv, &row, &cause))
            return FAIL_AT(sheet->import, row.line, error, "%s", cause.message);
    }
    return sheet->rows.count > 0 ||
           FAIL(error, "%s has no rows under its header", sheet->import->path);
}

static bool is_only_decimal_mark(const struct sheet *sheet, char mark) {
    if (mark == ',')
        return sheet->has_decimal_comma && !sheet->has_decimal_point;
    return !sheet->has_decimal_comma && (sheet->has_decimal_point || sheet->csv.delimiter == ',');
}

// Power that is worked out from energy fails where no time has passed.
static bool is_failed_formula(const char *cell) {
    return string_among(cell, (const char *const[]){"#DIV/0!", "#VALUE!", "inf", "Inf", NULL});
}

bool sheet_quantity(const struct sheet *sheet, const struct row *row, size_t column,
                    struct quantity *quantity, struct error *error) {
    const char *cell = row_cell(row, column), *decimal = sheet->import->options->decimal;
    char mark = 0;
    if (decimal)
        mark = string_equal(decimal, "comma") ? ',' : '.';

    *quantity = (struct quantity){.value = NAN, .unit = ""};
    if (quantity_is_absent(cell) || is_failed_formula(cell))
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
