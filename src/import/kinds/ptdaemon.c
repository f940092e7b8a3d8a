// SPEC PTDaemon: no header, and keys and values in turn. Time,03-01-2021 00:44:41.775,Watts,9.9,...
#include <ctype.h>

#include "import/columns.h"
#include "import/meters.h"

enum { TIME_AT = 1, WATTS_AT = 3 };

static bool is_entry(const struct strings *cells) {
    return cells->count > WATTS_AT && string_equal(cells->items[0], "Time") &&
           isdigit((unsigned char)*cells->items[TIME_AT]);
}

static int is_reading(const struct import *import, const struct strings *cells) {
    (void)import;
    return is_entry(cells) && string_equal(cells->items[WATTS_AT - 1], "Watts");
}

static bool take_line(struct sheet *sheet, size_t line, struct error *error) {
    struct import *import = sheet->import;
    struct row row = {.line = line};
    csv_split(import->lines.items[line - 1], sheet->csv.delimiter, '"', &row.cells);

    bool is_cut = import->is_torn && line == import->lines.count && row.cells.count <= WATTS_AT + 1;
    if (!is_cut && is_reading(import, &row.cells)) {
        if (*row.cells.items[WATTS_AT] == '-') // its mark for a failed read is -1
            *row.cells.items[WATTS_AT] = '\0';
        sheet_add_row(sheet, row);
        return true;
    }

    // An entry without watts is a notice or an error of the daemon's.
    bool is_title = sheet->rows.count == 0 && !strings_contain(&row.cells, "Watts");
    bool ok = is_cut || is_title || is_entry(&row.cells);
    if (is_cut)
        import_note_torn(import);

    strings_free(&row.cells);
    return ok ||
           FAIL_AT(import, line, error,
                   "this is not a line of PTDaemon: expected Time, a date, Watts and a number");
}

static bool read_log(struct sheet *sheet, struct error *error) {
    struct import *import = sheet->import;
    strings_free(&sheet->csv.header);
    strings_add_split(&sheet->csv.header, "key Time key Watts", " ");
    for (size_t i = 0; i < import->lines.count; i++)
        if (!csv_is_filler(import->lines.items[i]) && !take_line(sheet, i + 1, error))
            return false;

    if (!sheet_first_reading(sheet, WATTS_AT))
        return FAIL(error, "%s holds no power reading", import->path);
    if (!times_read(sheet, (struct time_format){TIME_AT, DATE_MONTH_FIRST, REPEATS_KEPT}, error))
        return false;

    const struct import_options *options = import->options;
    const char *rail = options->rails.count ? options->rails.items[0] : "wall";
    struct columns columns = {0};
    columns_add(&columns, sheet, WATTS_AT, rail, "power_w", meter_component_of_rail(rail));
    ARRAY_LAST(&columns)->scale = unit_watts(options->power_unit ? options->power_unit : "W");
    return columns_make_table(&columns, sheet, "ptdaemon", 0, error);
}

const struct log_kind kind_ptdaemon = {
    .name = "ptdaemon", .is_meter = true, .is_header = is_reading, .read = read_log};
