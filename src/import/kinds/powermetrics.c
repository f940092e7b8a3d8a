// macOS's powermetrics. Each block lasts its own elapsed time; its date, which has only whole
// seconds, places the log and shows where blocks are missing.
#include <stdlib.h>

#include "base/units.h"
#include "devices/powermetrics.h"
#include "import/sheet.h"
#include "os/file.h"

// A date may be this much later than the elapsed times explain, beyond its own second.
static const int64_t DATE_SLACK_NS = SECOND / 2;

struct blocks {
    ARRAY_OF(struct powermetrics_block);
};

static bool recognises(struct import *import) {
    for (size_t i = 0; i < import->lines.count; i++) // a list of tasks can come first
        if (powermetrics_recognises(import->lines.items[i]))
            return true;
    return false;
}

static void keep(struct blocks *blocks, const struct powermetrics_block *block) {
    if (blocks->count || powermetrics_has_power(block))
        ARRAY_PUSH(blocks, *block);
}

// From the file again, since the import's lines end at the NUL that precedes each plist.
static bool read_blocks(struct import *import, struct powermetrics_parser *parser,
                        struct blocks *blocks, struct error *error) {
    struct powermetrics_block block;
    char buffer[1 << 14];
    int fd = os_open_stream(import->path), count = fd;
    while (fd >= 0 && (count = os_read_at(fd, buffer, sizeof buffer, -1)) > 0)
        for (const char *at = buffer; powermetrics_next(parser, &at, buffer + count, &block);)
            keep(blocks, &block);

    os_close(fd);
    while (powermetrics_finish(parser, &block))
        keep(blocks, &block);
    if (count < 0)
        return FAIL(error, "cannot read %s: %s", import->path, os_error_text(count));

    if (parser->damaged_line)
        return FAIL_AT(import, parser->damaged_line, error,
                       "this block does not say how long it lasted, as in (104.51ms elapsed); mend "
                       "or remove it");

    if (blocks->count == 0)
        return FAIL(error, "%s holds no power reading: %s", import->path,
                    parser->summaries
                        ? "it has only powermetrics' summary, which is not counted"
                        : "run powermetrics with -s cpu_power,gpu_power, and keep its lines whole");

    if (parser->summaries)
        import_note(import, "powermetrics' summary is left out: it repeats the samples");
    return true;
}

// --show-initial-usage opens the log with a block for the whole uptime.
static size_t first_sample(struct import *import, const struct blocks *blocks) {
    int64_t first_ns = blocks->items[0].elapsed_ns;
    if (blocks->count < 2 || first_ns < 60 * SECOND || first_ns / 10 < blocks->items[1].elapsed_ns)
        return 0;
    import_note(import, "the first block is left out: at %s it is the time since boot",
                show_seconds(seconds_of(first_ns)).text);
    return 1;
}

struct layout {
    struct table *table;
    struct powermetrics_columns columns;
    int64_t t_ns, missing_ns, previous_unix_ns;
    int64_t earliest_zero_ns, latest_zero_ns; // between which the dates so far put t = 0
};

static void add_row(struct layout *layout, const struct powermetrics_block *block) {
    double values[POWERMETRICS_QUANTITIES];
    powermetrics_fill_row(&layout->columns, block, values);
    table_add_row(layout->table, layout->t_ns, values);
}

static void follow_date(struct layout *layout, const struct powermetrics_block *block) {
    int64_t zero_ns = block->end_unix_ns - block->elapsed_ns - layout->t_ns;
    if (!layout->previous_unix_ns) {
        layout->earliest_zero_ns = zero_ns;
        layout->latest_zero_ns = zero_ns + SECOND;
    } else if (zero_ns > layout->latest_zero_ns + DATE_SLACK_NS) {
        int64_t missing_ns = zero_ns - layout->earliest_zero_ns;
        layout->missing_ns += missing_ns;
        layout->t_ns += missing_ns;
        add_row(layout, NULL);
    } else if (!layout->missing_ns) {
        layout->earliest_zero_ns = max_ns(layout->earliest_zero_ns, zero_ns);
        layout->latest_zero_ns = min_ns(layout->latest_zero_ns, zero_ns + SECOND);
    }

    layout->previous_unix_ns = block->end_unix_ns;
}

static bool lay_out(struct import *import, const struct blocks *blocks, struct layout *layout,
                    struct error *error) {
    add_row(layout, NULL); // marks where the first block began
    for (size_t i = first_sample(import, blocks); i < blocks->count; i++) {
        const struct powermetrics_block *block = &blocks->items[i];
        if (block->end_unix_ns && block->end_unix_ns < layout->previous_unix_ns - SECOND)
            return FAIL_AT(import, block->line, error,
                           "the date goes back; if two logs were joined, import each alone");
        if (block->end_unix_ns)
            follow_date(layout, block);
        if ((layout->t_ns += block->elapsed_ns) > LONGEST_NS)
            return FAIL_AT(import, block->line, error, "this block's time cannot be right");
        add_row(layout, block);
    }

    if (layout->missing_ns)
        import_note(import, "by the dates, %s are missing between blocks, as after a sleep",
                    show_seconds(seconds_of(layout->missing_ns)).text);
    import->zero_unix_ns =
        layout->earliest_zero_ns + (layout->latest_zero_ns - layout->earliest_zero_ns) / 2;

    if (layout->previous_unix_ns)
        import->why_undated = NULL;
    return true;
}

static bool make_table(struct import *import, const struct powermetrics_parser *parser,
                       const struct blocks *blocks, struct error *error) {
    struct layout layout = {0};
    struct channels channels = {0};
    char *origin = string_format("%s: powermetrics", path_basename(import->path));
    powermetrics_add_channels(parser, origin, &channels, &layout.columns);
    layout.table = recording_add_table(&import->recording, "powermetrics", 0, &channels);
    channels_free(&channels);
    free(origin);
    return lay_out(import, blocks, &layout, error);
}

static bool read_log(struct sheet *sheet, struct error *error) {
    struct import *import = sheet->import;
    struct powermetrics_parser parser = {0};
    struct blocks blocks = {0};
    bool ok =
        read_blocks(import, &parser, &blocks, error) && make_table(import, &parser, &blocks, error);
    free(blocks.items);
    return ok;
}

const struct log_kind kind_powermetrics = {
    .name = "powermetrics", .allows_nul = true, .recognises = recognises, .read = read_log};
