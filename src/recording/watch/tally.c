// A watch's row as a line of CSV.
#include "recording/watch/tally.h"

#include <math.h>
#include <string.h>

#include "recording/cell.h"

// Above it, a double no longer holds every whole number.
static const double LARGEST_TOTAL = 9e15;

void tally_add_header(struct text *out) {
    text_add(out, "row,unix_ms,day,"
                  "watched_ms,busy_ms,idle_ms,unloaded_ms,"
                  "metered_ms,energy_mj,busy_mj,idle_mj,unloaded_mj,"
                  "counted_ms,inexact_ms,output_tokens,prompt_counted_ms,prompt_tokens,"
                  "paired_mj,paired_busy_mj,paired_tokens,"
                  "temperature_c,cpu_mhz,gpu_mhz,memory_bytes,gpu_memory_bytes\n");
}

void tally_add_line(const struct tally *tally, struct text *out) {
    char line[(3 + TALLY_TOTALS + TALLY_GAUGES) * (CELL_MAX_BYTES + 1)], *end = line;
    const int64_t keys[] = {tally->number, tally->unix_ms, tally->day};
    for (size_t i = 0; i < COUNT_OF(keys); i++, *end++ = ',')
        end = cell_write_integer(end, keys[i]);
    for (size_t i = 0; i < TALLY_TOTALS; i++, *end++ = ',')
        end = cell_write_integer(end, (int64_t)tally->totals[i]);
    for (size_t i = 0; i < TALLY_GAUGES; i++, *end++ = ',')
        end = cell_write_number(end, round(tally->gauges[i] * 10) / 10);

    end[-1] = '\n';
    text_add_bytes(out, line, (size_t)(end - line));
}

// Returns the next cell, or NULL. A whole number is never a line's last cell.
static const char *read_whole(const char *cell, double *value) {
    const char *end = cell ? cell_read(cell, value) : NULL;
    bool is_whole = end && *value >= 0 && *value <= LARGEST_TOTAL && *value == floor(*value);
    return is_whole && *end == ',' ? end + 1 : NULL;
}

bool tally_parse(const char *line, struct tally *tally) {
    double keys[3];
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        line = read_whole(line, &keys[i]);
    for (size_t i = 0; i < TALLY_TOTALS; i++)
        line = read_whole(line, &tally->totals[i]);

    // A later release may add cells after these.
    for (size_t i = 0; line && i < TALLY_GAUGES; i++) {
        const char *end = cell_read(line, &tally->gauges[i]);
        if (!end || (*end != ',' && i + 1 < TALLY_GAUGES))
            return false;
        line = end + 1;
    }

    if (!line || keys[2] > 99991231)
        return false;
    tally->number = (int64_t)keys[0];
    tally->unix_ms = (int64_t)keys[1];
    tally->day = (int64_t)keys[2];
    return true;
}

bool tally_follows(const struct tally *tally, const struct tally *earlier) {
    for (size_t i = 0; i < TALLY_TOTALS; i++)
        if (tally->totals[i] < earlier->totals[i])
            return false;
    return tally->number > earlier->number;
}
