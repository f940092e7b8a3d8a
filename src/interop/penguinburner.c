// PenguinBurner's telemetry, in the columns of record_vf_bench.py's telemetry.csv.
#include <math.h>

#include "base/units.h"
#include "report/report.h"

static const struct table *find_table(const struct summary *summary) {
    for (size_t i = 0; i < summary->recording->tables.count; i++)
        if (string_equal(summary->recording->tables.items[i].name, "penguinburner"))
            return &summary->recording->tables.items[i];
    return NULL;
}

static const char *refusal(const struct summary *summary) {
    return find_table(summary)
               ? NULL
               : "the recording has no PenguinBurner telemetry; record with --penguinburner";
}

static double value_of(const struct table *table, size_t row, const char *ending) {
    for (size_t i = 0; i < table->channels.count; i++)
        if (string_ends(table->channels.items[i].name, ending))
            return samples_at(&table->columns[i], row);
    return NAN;
}

static void write_row(const struct table *table, size_t row, struct text *out) {
    static const struct {
        const char *ending;
        bool is_real; // Python writes a whole one with ".0"
    } columns[] = {{".request_ms", true}, {".clock_mhz"},     {".memory_clock_mhz"},
                   {".voltage_mv"},       {".power_w", true}, {".temperature_c", true},
                   {".load_pct"},         {".throttle_mask"}};
    double unix_s = value_of(table, row, ".unix_s");
    text_addf(out, "%.9f,", seconds_of(table->t_ns[row]));
    if (!isnan(unix_s))
        text_addf(out, "%.0f%09.0f", unix_s, value_of(table, row, ".unix_nanos"));
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        double value = value_of(table, row, columns[i].ending);
        text_add(out, ",");
        if (!isnan(value))
            text_addf(out, "%.15g%s", value,
                      columns[i].is_real && value == floor(value) ? ".0" : "");
    }
    text_add(out, "\r\n");
}

static void write_penguinburner(const struct summary *summary, struct style style,
                                struct text *out) {
    (void)style;
    const struct table *table = find_table(summary);
    text_add(out, "elapsed_s,unix_ns,request_ms,graphics_mhz,memory_mhz,voltage_mv,power_w,"
                  "temperature_c,utilization_pct,throttle_mask\r\n");
    for (size_t row = 0; row < table->rows; row++)
        if (!table_row_is_empty(table, row))
            write_row(table, row, out);
}

const struct report_format format_penguinburner = {"penguinburner", write_penguinburner, refusal};
