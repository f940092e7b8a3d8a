// Finds a CSV file's header and rows, and has libcsv read their cells.
#include "base/parse/csv_table.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"

enum {
    NO_DELIMITER = 0x1F, // for a file of one column, whose commas are text
    MOST_PROBED_LINES = 200,
};

struct record {
    struct strings *cells;
    bool has_ended;
};

static void add_cell(void *bytes, size_t length, void *record) {
    strings_add_owned(((struct record *)record)->cells, string_slice(length ? bytes : "", length));
}

static void end_record(int terminator, void *record) {
    (void)terminator;
    ((struct record *)record)->has_ended = true;
}

static int is_line_end(unsigned char byte) {
    return byte == '\n';
}

static int is_space(unsigned char byte) {
    return byte == ' ' || byte == '\t' || byte == '\r';
}

// Returns how many lines the record at `reader->next` takes, or 0 if it is broken.
static size_t parse_record(const struct csv_reader *reader, size_t most_lines, bool is_strict,
                           char quote, struct strings *cells) {
    struct csv_parser parser;
    csv_init(&parser, is_strict ? CSV_STRICT : 0);
    csv_set_delim(&parser, (unsigned char)reader->delimiter);
    csv_set_quote(&parser, (unsigned char)quote);
    csv_set_term_func(&parser, is_line_end);
    csv_set_space_func(&parser, is_space);

    struct record record = {cells};
    size_t count = 0;
    bool ok = true;
    strings_free(cells);

    while (ok && !record.has_ended && count < most_lines &&
           reader->next + count < reader->lines->count) {
        const char *line = unicode_skip_bom(reader->lines->items[reader->next + count]);
        if (count++ == 0 && reader->has_comments && reader->header_line == reader->next + 1)
            line += strspn(line, "#"); // as NumPy writes a header
        size_t length = strlen(line);
        ok = csv_parse(&parser, line, length, add_cell, end_record, &record) == length &&
             csv_parse(&parser, "\n", 1, add_cell, end_record, &record) == 1;
    }

    csv_fini(&parser, add_cell, NULL, &record); // the cell of a quote that was left open
    csv_free(&parser);
    return ok && record.has_ended ? count : 0;
}

// People type quotes in the middle of a cell, and most TSV files know no quoting. So a record that
// breaks the rules is read again, but only to the end of its line: one stray quote would otherwise
// swallow the rows after it.
static bool read_record(struct csv_reader *reader, size_t most_lines, struct strings *cells) {
    size_t count = parse_record(reader, most_lines, true, '"', cells);
    if (count == 0)
        count = parse_record(reader, 1, false, reader->delimiter == '\t' ? 0 : '"', cells);
    reader->next += count ? count : 1;
    return count > 0;
}

void csv_split(const char *line, char delimiter, char quote, struct strings *cells) {
    struct strings lines = {(char *[]){(char *)line}, 1};
    parse_record(&(struct csv_reader){&lines, .delimiter = delimiter}, 1, false, quote, cells);
}

static bool is_fence(const char *line) {
    return string_starts(line, "```");
}

// A row that starts with a spreadsheet's #N/A or #DIV/0! is none.
static bool is_comment(const char *line) {
    line = string_skip_blanks(line);
    if (*line != '#')
        return false;
    char after = line[1 + strspn(line + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")];
    return after != '/' && after != '!' && after != '?';
}

// Also the rule under the header of a Markdown table.
static bool is_empty(const char *line) {
    return !line[strspn(line, CSV_DELIMITERS " \r\x1a")] ||
           (strchr(line, '|') && !line[strspn(line, "|-: \r")]);
}

bool csv_is_filler(const char *line) {
    return is_empty(line) || is_comment(line) || is_fence(line);
}

static bool repeats_opening(const struct csv_reader *reader, const char *line) {
    for (size_t i = 0; i < reader->opening_lines; i++)
        if (string_equal(unicode_skip_bom(line), reader->lines->items[i]))
            return true;
    return false;
}

// What follows a code block is prose, up to the next one.
static bool seek_row(struct csv_reader *reader) {
    for (bool is_prose = false; reader->next < reader->lines->count; reader->next++) {
        const char *line = reader->lines->items[reader->next];
        if (reader->is_fenced && is_fence(line))
            is_prose = !is_prose;
        else if (!is_prose && !is_empty(line) && !repeats_opening(reader, line) &&
                 !(reader->has_comments && csv_is_filler(line)))
            return true;
    }
    return false;
}

bool csv_next_row(struct csv_reader *reader, struct csv_row *row) {
    while (seek_row(reader)) {
        *row = (struct csv_row){.line = reader->next + 1};
        row->is_broken = !read_record(reader, SIZE_MAX, &row->cells);
        if (row->is_broken || strings_filled_count(&row->cells) > 0)
            return true;
        strings_free(&row->cells);
    }
    return false;
}

bool csv_check_row(const struct csv_reader *reader, const struct csv_row *row,
                   struct error *error) {
    size_t width = strings_filled_count(&reader->header), found = row->cells.count;
    if (row->is_broken)
        return FAIL(error, "a quote opens a cell and does not close it. Close it, and write any "
                           "quote inside the cell twice");

    if (found >= width && strings_filled_count(&row->cells) <= width)
        return true;
    if (found && is_fence(row->cells.items[0]))
        return FAIL(error, "this Markdown fence closes no code block; remove the line");

    return FAIL(error, "expected %zu cells, and found %zu%s", width, found,
                found > width ? ". If a cell contains the delimiter, it needs quotes around it"
                              : "");
}

// Reads the line at `trial->next` as the header.
static int try_header(struct csv_reader *trial, csv_header_score *score, const void *context) {
    trial->header_line = trial->next + 1;
    if (!read_record(trial, MOST_PROBED_LINES, &trial->header) ||
        (trial->header.count < 2 && trial->delimiter != NO_DELIMITER))
        return 0;
    trial->opening_lines = trial->next;

    struct csv_reader ahead = *trial;
    struct strings below = {0};
    if (seek_row(&ahead))
        read_record(&ahead, MOST_PROBED_LINES, &below);
    int points = score(context, &trial->header, &below);
    strings_free(&below);
    return points;
}

bool csv_find_header(struct csv_reader *reader, size_t most_lines, csv_header_score *score,
                     const void *context) {
    static const char delimiters[] = CSV_DELIMITERS "\x1F";
    const struct strings *lines = reader->lines;
    int best = 0;
    bool is_fenced = false;

    for (size_t i = 0; i < lines->count && most_lines > 0; i++) {
        const char *line = lines->items[i];
        is_fenced ^= is_fence(line);
        if (is_fence(line) || is_empty(line))
            continue;
        most_lines--;
        if (best && string_equal(line, lines->items[reader->header_line - 1]))
            continue;

        for (const char *delimiter = delimiters; *delimiter; delimiter++) {
            struct csv_reader trial = {lines, reader->has_comments, *delimiter, .next = i,
                                       .is_fenced = is_fenced};
            int points = try_header(&trial, score, context);
            strings_free(points > best ? &reader->header : &trial.header);
            if (points > best) {
                *reader = trial;
                best = points;
            }
        }
    }
    return best > 0;
}

void csv_number_columns(struct csv_reader *reader) {
    for (size_t i = 0; i < reader->header.count; i++) {
        free(reader->header.items[i]);
        reader->header.items[i] = string_format("%zu", i + 1);
    }
    reader->next = reader->opening_lines = reader->header_line - 1;
    reader->header_line = 0;
}
