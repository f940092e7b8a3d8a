// PenguinBurner's telemetry, in the columns of record_vf_bench.py's telemetry.csv.
#include <math.h>

#include "analysis/readings.h"
#include "base/units.h"
#include "report/report.h"

static struct series series_of(const struct summary *summary, const char *ending) {
    return readings_of_source(summary, "penguinburner", ending);
}

static double value_at(const struct series *series, size_t row) {
    return series->count ? series_at(series, row) : NAN;
}

static const char *refusal(const struct summary *summary) {
    if (series_of(summary, "").table)
        return NULL;
    return "the recording has no PenguinBurner telemetry; record the run with --penguinburner";
}

static void write_penguinburner(const struct summary *summary, struct style style,
                                struct text *out) {
    (void)style;
    const struct table *table = series_of(summary, "").table;
    struct series unix_s = series_of(summary, ".unix_s"), nanos = series_of(summary, ".unix_nanos");
    const struct {
        struct series series;
        bool is_real; // Python writes a whole one with ".0"
    } columns[] = {
        {series_of(summary, ".request_ms"), true}, {series_of(summary, ".clock_mhz")},
        {series_of(summary, ".memory_clock_mhz")}, {series_of(summary, ".voltage_mv")},
        {series_of(summary, ".power_w"), true},    {series_of(summary, ".temperature_c"), true},
        {series_of(summary, ".load_pct")},         {series_of(summary, ".throttle_mask")}};

    text_add(out, "elapsed_s,unix_ns,request_ms,graphics_mhz,memory_mhz,voltage_mv,power_w,"
                  "temperature_c,utilization_pct,throttle_mask\r\n");
    for (size_t row = 0; row < table->rows; row++) {
        if (table_row_is_empty(table, row))
            continue;

        text_addf(out, "%.9f,", seconds_of(table->t_ns[row]));
        if (!isnan(value_at(&unix_s, row)))
            text_addf(out, "%.0f%09.0f", value_at(&unix_s, row), value_at(&nanos, row));

        for (size_t i = 0; i < COUNT_OF(columns); i++) {
            double value = value_at(&columns[i].series, row);
            text_add(out, ",");
            if (!isnan(value))
                text_addf(out, "%.15g%s", value,
                          columns[i].is_real && value == floor(value) ? ".0" : "");
        }
        text_add(out, "\r\n");
    }
}

const struct report_format format_penguinburner = {"penguinburner", write_penguinburner, refusal};
