// A Jetson's tegrastats: [DATE TIME] RAM 896/7859MB ... GR3D_FREQ 22% GPU@31C VDD_IN 1840/1835 ...
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "devices/names.h"
#include "import/columns.h"
#include "import/times.h"

// The first column is the time. The others are named as their channels.
enum { TIME_AT, MOST_COLUMNS = 256 };

// Where the fields start, or NULL when the line is no reading.
static const char *find_fields(const char *line) {
    const char *ram = strstr(line, "RAM ");
    return ram && isdigit((unsigned char)ram[4]) && strstr(ram, "(lfb ") ? ram : NULL;
}

static bool recognises(struct import *import) {
    for (size_t i = 0; i < import->lines.count && i < OPENING_LINES; i++)
        if (find_fields(import->lines.items[i]))
            return true;
    return false;
}

// Keeps the number at the start of `value`.
static void put(struct sheet *sheet, struct row *row, const char *label, const char *quantity,
                const char *value) {
    char *name = string_format("%s.%s", label, quantity);
    for (size_t i = 0; label[i]; i++)
        name[i] = (char)(isalnum((unsigned char)label[i]) ? tolower((unsigned char)label[i]) : '-');
    size_t column = sheet_find(sheet, name);
    if (column == NO_COLUMN && sheet->csv.header.count <= MOST_COLUMNS) {
        column = sheet->csv.header.count;
        strings_add(&sheet->csv.header, name);
    }

    free(name);
    if (column == NO_COLUMN)
        return;

    while (row->cells.count <= column)
        strings_add(&row->cells, "");
    string_replace(&row->cells.items[column], string_slice(value, strspn(value, DIGITS ".-")));
}

// "1840/1835" or "5542mW/5542mW": now, then the mean since the start. Memory ends in MB or kB.
static bool is_power(const char *word) {
    return isdigit((unsigned char)*word) && strchr(word, '/') && !word[strspn(word, DIGITS "mW/")];
}

// The PMIC's is a placeholder, and a zone that is switched off reads -256.
static void take_temperature(struct sheet *sheet, struct row *row, char *word) {
    char *at = strchr(word, '@');
    if (!at || !isalpha((unsigned char)*word) || !string_ends(at, "C") ||
        string_starts(word, "PMIC@") || string_starts(at, "@-256"))
        return;
    *at = '\0';
    put(sheet, row, word, "temperature_c", at + 1);
}

// "22%", "22%@1300" or "39%@[305,0]".
static void take_gpu(struct sheet *sheet, struct row *row, const char *word) {
    const char *clock = strchr(word, '@');
    if (strchr(word, '%'))
        put(sheet, row, "gpu", "load_pct", word);
    if (clock)
        put(sheet, row, "gpu", "clock_mhz", clock + strspn(clock, "@["));
}

static struct row parse_row(struct sheet *sheet, size_t line, const char *text) {
    const char *fields = find_fields(text);
    struct row row = {.line = line};
    struct strings words = {0};
    strings_add_owned(&row.cells, string_trim(string_slice(text, (size_t)(fields - text))));
    strings_add_split(&words, fields, " \t\r");

    for (size_t i = 1; i < words.count; i++) {
        const char *label = words.items[i - 1];
        if (string_equal(label, "GR3D_FREQ"))
            take_gpu(sheet, &row, words.items[i]);
        else if (is_power(words.items[i]) && !string_equal(label, "NC"))
            put(sheet, &row, label, "power_w", words.items[i]);
        else
            take_temperature(sheet, &row, words.items[i]);
    }

    strings_free(&words);
    return row;
}

// As when a logger that was killed is started again on the same file.
static bool holds_two(const char *fields) {
    const char *cpu = strstr(fields, " CPU [");
    return cpu && strstr(cpu + 1, " CPU [");
}

static bool take_line(struct sheet *sheet, size_t line, struct error *error) {
    struct import *import = sheet->import;
    const char *text = import->lines.items[line - 1], *fields = find_fields(text);
    bool may_be_cut = import->is_torn && line == import->lines.count;
    if (fields && holds_two(fields))
        return FAIL_AT(import, line, error, "two readings have run together; remove the line");

    struct row row = fields ? parse_row(sheet, line, text) : (struct row){0};
    if (sheet->csv.header.count > MOST_COLUMNS) {
        strings_free(&row.cells);
        return FAIL_AT(import, line, error, "the log has over %d sensors", MOST_COLUMNS - 1);
    }

    if (may_be_cut && row.cells.count < sheet->csv.header.count) {
        import_note_torn(import);
        strings_free(&row.cells);
    } else if (fields) {
        ARRAY_PUSH(&sheet->rows, row);
    } else if (sheet->rows.count || strstr(text, "(lfb")) { // no title has that
        return FAIL_AT(import, line, error, "this is not a line of tegrastats");
    }
    return true;
}

static enum component component_of(const char *device) {
    if (strstr(device, "gpu"))
        return COMPONENT_GPU;
    return strstr(device, "cpu") ? COMPONENT_CPU : COMPONENT_NONE;
}

static bool make_table(struct sheet *sheet, struct error *error) {
    struct columns columns = {0};
    for (size_t i = TIME_AT + 1; i < sheet->csv.header.count; i++) {
        const char *name = sheet_name(sheet, i);
        char *device = string_slice(name, strcspn(name, "."));
        struct channel *channel = columns_add(&columns, sheet, i, device, name + strlen(device) + 1,
                                              component_of(device));
        if (channel && channel->rail)
            ARRAY_LAST(&columns)->scale = 1e-3;
        free(device);
    }

    bool ok = columns_make_table(&columns, sheet, "tegrastats", 0, error);
    jetson_describe_rails(&ARRAY_LAST(&sheet->import->recording.tables)->channels);

    return ok;
}

static bool read_log(struct sheet *sheet, struct error *error) {
    struct import *import = sheet->import;
    sheet->has_decimal_point = true;
    strings_add(&sheet->csv.header, "time");
    for (size_t i = 0; i < import->lines.count; i++)
        if (!csv_is_filler(import->lines.items[i]) && !take_line(sheet, i + 1, error))
            return false;
    if (sheet->rows.count == 0)
        return FAIL(error, "%s holds no power reading", import->path);

    bool is_timed = *row_cell(&sheet->rows.items[0], TIME_AT);
    struct time_format format = {is_timed ? TIME_AT : NO_COLUMN, DATE_MONTH_FIRST, REPEATS_SPREAD};
    return times_read(sheet, format, error) && make_table(sheet, error);
}

const struct log_kind kind_tegrastats = {
    .name = "tegrastats", .recognises = recognises, .read = read_log};
