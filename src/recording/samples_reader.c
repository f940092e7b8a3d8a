// Reads a samples file. A day's file has tens of millions of cells. It is taken in batches of
// lines, whose slices are parsed side by side while the next batch is read.
#include "recording/reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "os/parallel.h"
#include "recording/cell.h"
#include "recording/format.h"

enum { BATCH_BYTES = 1 << 20, BATCH_CELLS = 1 << 19, SLICE_ROWS = 64 };

// In the place of the time of a row that is empty or wrong.
static const int64_t NO_TIME = INT64_MIN;

struct batch_line {
    size_t offset, number;
};

struct batch {
    ARRAY_OF(struct batch_line);
    struct text text;
};

struct parser {
    struct appended *file;
    struct table *table;
    // For each column of the file, its place among a row's values: one for each channel, then the
    // time, then one for columns that we do not know.
    struct {
        ARRAY_OF(size_t);
    } slots;
    size_t values_per_row;
    struct batch batch, next_batch;
};

static bool parse_header(struct parser *parser, char *line, struct error *error) {
    const struct channels *channels = &parser->table->channels;
    size_t found = 0;
    for (char *name = line, *next; name; name = next) {
        if ((next = strchr(name, ',')))
            *next++ = '\0';
        name += strspn(name, "\" ");
        name[strcspn(name, "\" ")] = '\0';
        if (parser->slots.count > MOST_CHANNELS)
            return FAIL(error, "it has over %d channels", MOST_CHANNELS);

        size_t slot = string_equal(name, "t_ns") ? channels->count : channels->count + 1;
        for (size_t i = 0; i < channels->count; i++)
            if (string_equal(name, channels->items[i].name))
                slot = i;

        found += slot <= channels->count;
        ARRAY_PUSH(&parser->slots, slot);
    }

    return found == channels->count + 1 ||
           FAIL(error,
                "the header must list t_ns and the channels in run.json, with commas between them");
}

static bool parse_row(const struct parser *parser, size_t index, double *values, int64_t *t_ns,
                      struct error *error) {
    const char *line = parser->batch.text.data + parser->batch.items[index].offset, *cell = line;
    *t_ns = NO_TIME;
    for (size_t i = 0; i < parser->slots.count; i++) {
        const char *end = cell_read(cell, &values[parser->slots.items[i]]);
        if (!end)
            return FAIL(error, "'%.*s' is not a number", (int)strcspn(cell, ","), cell);
        if ((*end == '\0') != (i + 1 == parser->slots.count))
            return FAIL(error, "expected %zu cells, as in the header", parser->slots.count);
        cell = end + 1;
    }

    double time = values[parser->table->channels.count];
    if (fabs(time) < (double)LONGEST_NS)
        *t_ns = (int64_t)time;
    else if (line[strspn(line, ",")])
        return FAIL(error, "t_ns is missing or out of range");
    return true;
}

// Fills rows past the table's end. A column's cells are written together, which spares the cache.
static void parse_slice(const struct parser *parser, size_t first) {
    struct table *table = parser->table;
    size_t count = min_size(parser->batch.count - first, SLICE_ROWS),
           width = parser->values_per_row;
    double *values = alloc_zeroed(count * width, sizeof *values);
    struct error ignored;

    for (size_t i = 0; i < count; i++)
        parse_row(parser, first + i, &values[i * width], &table->t_ns[table->rows + first + i],
                  &ignored);

    for (size_t column = 0; column < table->channels.count; column++) {
        const struct samples *own = &table->columns[column];
        double *cells = &own->rest[table->rows + first - own->packed_rows];
        for (size_t i = 0; i < count; i++)
            cells[i] = values[i * width + column];
    }
    free(values);
}

static void read_next_batch(struct parser *parser) {
    struct batch *batch = &parser->next_batch;
    struct appended *file = parser->file;
    batch->count = batch->text.length = 0;
    while (batch->text.length < BATCH_BYTES &&
           batch->count * parser->values_per_row < BATCH_CELLS && appended_next(file)) {
        ARRAY_PUSH(batch, (struct batch_line){batch->text.length, file->lines.number});
        text_add_bytes(&batch->text, file->lines.line, file->length + 1);
    }
}

static void read_or_parse(void *parser, size_t job) {
    if (job == 0)
        read_next_batch(parser);
    else
        parse_slice(parser, (job - 1) * SLICE_ROWS);
}

// Makes the parsed rows the table's. One that is wrong or has to move up is parsed again.
static bool keep_rows(const struct parser *parser, double *values, struct error *error) {
    struct table *table = parser->table;
    for (size_t i = 0, row = table->rows; i < parser->batch.count; i++, row++) {
        int64_t t_ns = table->t_ns[row];
        bool is_in_place = t_ns != NO_TIME && row == table->rows;
        bool ok = is_in_place || parse_row(parser, i, values, &t_ns, error);
        if (ok && t_ns == NO_TIME)
            continue;

        if (ok && table->rows && t_ns < table->t_ns[table->rows - 1])
            ok = FAIL(error, "t_ns goes backwards; the rows must be in the order of their times");
        if (!ok)
            return appended_fail_at(parser->file, parser->batch.items[i].number, error);

        if (is_in_place)
            table->rows++;
        else
            table_add_row(table, t_ns, values);
    }
    return true;
}

static void pack_column(void *context, size_t index) {
    struct table *table = context;
    samples_pack(&table->columns[index], table->rows);
}

bool samples_read(struct appended *file, struct table *table, struct error *error) {
    if (!appended_next(file))
        return true;

    struct parser parser = {file, table, .values_per_row = table->channels.count + 2};
    double *values = alloc_zeroed(parser.values_per_row, sizeof *values);
    bool ok = parse_header(&parser, file->lines.line, error) ||
              appended_fail_at(file, file->lines.number, error);

    for (read_next_batch(&parser); ok && parser.next_batch.count;) {
        struct batch parsed = parser.batch;
        parser.batch = parser.next_batch;
        parser.next_batch = parsed;
        size_t rows = parser.batch.count, slices = (rows + SLICE_ROWS - 1) / SLICE_ROWS;
        table_reserve(table, table->rows + rows);
        parallel_for(1 + slices, rows * parser.slots.count, read_or_parse, &parser);
        ok = keep_rows(&parser, values, error);
        parallel_for(table->channels.count, rows * parser.slots.count, pack_column, table);
    }

    free(parser.batch.items);
    free(parser.batch.text.data);
    free(parser.next_batch.items);
    free(parser.next_batch.text.data);
    free(parser.slots.items);
    free(values);
    return ok;
}
