// A log as rows of text cells, which every kind is turned into before its numbers are read.
#pragma once

#include "base/parse/csv_table.h"
#include "base/parse/quantity.h"
#include "import/kinds/kind.h"

#define NO_COLUMN SIZE_MAX

struct row {
    size_t line;
    struct strings cells;
    int64_t t_ns; // set by times_read
};

struct sheet {
    struct import *import;
    struct csv_reader csv; // has the header
    struct {
        ARRAY_OF(struct row);
    } rows;
    bool has_decimal_point, has_decimal_comma; // in a number that leaves no doubt
};

// Whether one of the opening lines, split at some delimiter, passes the test. It becomes the
// header.
bool sheet_find_header(struct sheet *sheet, header_test *test);
bool sheet_read_rows(struct sheet *sheet, struct error *error);
// Takes over the row's cells.
void sheet_add_row(struct sheet *sheet, struct row row);
void sheet_free(struct sheet *sheet);

// The column of this name, or NO_COLUMN. It ignores case, and a unit in square brackets that `name`
// lacks.
size_t header_find(const struct strings *header, const char *name);
// The same in the sheet's own header.
size_t sheet_find(const struct sheet *sheet, const char *name);
// The column that the user gave to --`option`, by name or by number from 1.
bool sheet_find_typed(const struct sheet *sheet, const char *typed, const char *option,
                      size_t *column, struct error *error);
const char *sheet_name(const struct sheet *sheet, size_t column);

// The column's first cell that is no failed read, or NULL.
const char *sheet_first_reading(const struct sheet *sheet, size_t column);
// Empty where the row has none.
const char *row_cell(const struct row *row, size_t column);
// The value is NaN for a failed read.
bool sheet_quantity(const struct sheet *sheet, const struct row *row, size_t column,
                    struct quantity *quantity, struct error *error);
