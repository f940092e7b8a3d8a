#include "base/parse/csv_table.h"

#include <csv.h>
#include <string.h>

static void add_cell(void *bytes, size_t length, void *cells) {
    strings_add_owned(cells, string_slice(length ? bytes : "", length));
}

void csv_split(const char *line, char delimiter, char quote, struct strings *cells) {
    struct csv_parser parser;
    csv_init(&parser, 0);
    csv_set_delim(&parser, (unsigned char)delimiter);
    csv_set_quote(&parser, (unsigned char)quote);
    csv_parse(&parser, line, strlen(line), add_cell, NULL, cells);
    csv_fini(&parser, add_cell, NULL, cells);
    csv_free(&parser);
}
