// Separated values as people save them, for logs and eval sets alike. libcsv reads the cells; this
// finds the header and its delimiter, and passes over the lines that are no rows.
#pragma once

#include "base/text.h"

// The comma is last, because files with any other delimiter have commas in their cells.
#define CSV_DELIMITERS "\t;|,"

struct csv_reader {
    const struct strings *lines; // without their ends
    bool has_comments;           // a line that starts with # is no row, but may be the header

    char delimiter;
    struct strings header; // the caller frees it
    size_t header_line;    // from 1, or 0 when there is none
    size_t next;           // the index of the line to read next
    size_t opening_lines;  // the title and the header, which joined files repeat
    bool is_fenced;        // the header is in a Markdown code block
};

struct csv_row {
    size_t line; // where it starts, from 1
    struct strings cells;
    bool is_broken; // by a quote that is not closed; the cells are then incomplete
};

// How well `cells` would do as the header of the row `below`; 0 for not at all.
typedef int csv_header_score(const void *context, const struct strings *cells,
                             const struct strings *below);

// Takes the first line and delimiter with the best score, among so many lines that hold anything.
bool csv_find_header(struct csv_reader *reader, size_t most_lines, csv_header_score *score,
                     const void *context);
// Makes the line that was found the first row, and names the columns 1, 2 and so on.
void csv_number_columns(struct csv_reader *reader);

// False at the end. The caller frees the row's cells.
bool csv_next_row(struct csv_reader *reader, struct csv_row *row);
// Whether the row is whole and as wide as the header. The error names neither file nor line.
bool csv_check_row(const struct csv_reader *reader, const struct csv_row *row, struct error *error);

// Empty, a comment, a fence, or nothing but delimiters.
bool csv_is_filler(const char *line);

// Sets `cells` to those of one line, without their quotes or the blanks around them. A `quote` of 0
// is none.
void csv_split(const char *line, char delimiter, char quote, struct strings *cells);
