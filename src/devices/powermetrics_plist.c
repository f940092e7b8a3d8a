// powermetrics' plist: one XML document for each block. Its keys recur at several depths, so a
// value is known by the keys of the dictionaries around it.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/parse/stamp.h"
#include "base/units.h"
#include "devices/powermetrics_forms.h"

static const struct {
    const char *key;
    enum powermetrics_quantity quantity;
    double mj_per_unit;
} ENERGY_KEYS[] = {
    {"cpu_energy", POWERMETRICS_CPU_W, 1},
    {"gpu_energy", POWERMETRICS_GPU_W, 1},
    {"ane_energy", POWERMETRICS_ANE_W, 1},
    {"dram_energy", POWERMETRICS_DRAM_W, 1},
    {"package_joules", POWERMETRICS_INTEL_PACKAGE_W, 1e3},
};

static void take_top(struct powermetrics_parser *parser, const char *key, const char *text,
                     double number) {
    int64_t unix_ns;
    if (string_equal(key, "elapsed_ns"))
        parser->block.elapsed_ns = ns_of(number / 1e9);
    else if (string_equal(key, "timestamp") && stamp_parse_utc(text, &unix_ns))
        parser->block.end_unix_ns = unix_ns;
    else if (string_equal(key, "thermal_pressure"))
        powermetrics_put_pressure(parser, text);
}

static void take_processor(struct powermetrics_parser *parser, const char *key, double number) {
    for (size_t i = 0; i < COUNT_OF(ENERGY_KEYS); i++)
        if (string_equal(key, ENERGY_KEYS[i].key))
            parser->plist.energy_mj[ENERGY_KEYS[i].quantity] = number * ENERGY_KEYS[i].mj_per_unit;
    if (string_equal(key, "freq_hz"))
        powermetrics_put(parser, POWERMETRICS_INTEL_CLOCK_MHZ, number / 1e6);
}

static void take_gpu(struct powermetrics_parser *parser, const char *key, double number) {
    if (string_equal(key, "gpu_energy"))
        parser->plist.own_gpu_mj = number;
    else if (string_equal(key, "freq_hz")) // which here holds MHz
        powermetrics_put(parser, POWERMETRICS_GPU_CLOCK_MHZ, number);
    else if (string_equal(key, "idle_ratio"))
        powermetrics_put(parser, POWERMETRICS_GPU_LOAD_PCT, 100 * (1 - number));
}

static bool is_in_cluster(const struct powermetrics_parser *parser) {
    return parser->plist.depth == 3 && string_equal(parser->plist.keys[1], "processor") &&
           string_equal(parser->plist.keys[2], "clusters");
}

static void take_value(struct powermetrics_parser *parser, const char *text) {
    size_t depth = parser->plist.depth;
    const char *key = parser->plist.keys[depth], *section = parser->plist.keys[1];
    char *end;
    double number = strtod(text, &end);
    if (end == text || *end)
        number = NAN;

    if (depth == 1)
        take_top(parser, key, text, number);
    else if (depth == 2 && string_equal(section, "processor"))
        take_processor(parser, key, number);
    else if (depth == 2 && string_equal(section, "gpu"))
        take_gpu(parser, key, number);
    else if (is_in_cluster(parser) && string_equal(key, "name"))
        snprintf(parser->plist.cluster, sizeof parser->plist.cluster, "%s", text);
    else if (is_in_cluster(parser) && string_equal(key, "freq_hz"))
        parser->plist.cluster_mhz = number / 1e6;
}

static void close_dictionary(struct powermetrics_parser *parser) {
    if (is_in_cluster(parser)) {
        powermetrics_put_cluster(parser, parser->plist.cluster, parser->plist.cluster_mhz);
        parser->plist.cluster_mhz = NAN;
    }
    parser->plist.depth -= parser->plist.depth > 0;
}

static void open_document(struct powermetrics_parser *parser) {
    powermetrics_open_block(parser);
    memset(&parser->plist, 0, sizeof parser->plist);
    parser->plist.is_open = true;
    parser->plist.cluster_mhz = parser->plist.own_gpu_mj = NAN;
    for (size_t i = 0; i < COUNT_OF(parser->plist.energy_mj); i++)
        parser->plist.energy_mj[i] = NAN;
}

static bool close_document(struct powermetrics_parser *parser, struct powermetrics_block *whole) {
    if (parser->plist.is_open) {
        double elapsed_ms = seconds_of(parser->block.elapsed_ns) * 1e3;
        for (size_t i = 0; i < COUNT_OF(parser->plist.energy_mj); i++)
            powermetrics_put(parser, (enum powermetrics_quantity)i,
                             parser->plist.energy_mj[i] / elapsed_ms);
        powermetrics_put(parser, POWERMETRICS_GPU_W, parser->plist.own_gpu_mj / elapsed_ms);
    }

    parser->plist.is_open = false;
    return powermetrics_close_block(parser, whole);
}

bool powermetrics_take_tag(struct powermetrics_parser *parser, char *piece,
                           struct powermetrics_block *whole) {

    char *tag = strrchr(piece, '<');
    if (!tag)
        return false;

    *tag++ = '\0';
    size_t depth = parser->plist.depth;
    bool is_of_interest = parser->plist.is_open && depth < COUNT_OF(parser->plist.keys);
    if (string_starts(tag, "plist") || string_equal(tag, "/plist")) {
        bool is_whole = close_document(parser, whole);
        if (*tag != '/')
            open_document(parser);
        return is_whole;
    }

    if (string_equal(tag, "dict"))
        parser->plist.depth++;
    else if (string_equal(tag, "/dict"))
        close_dictionary(parser);
    else if (is_of_interest && string_equal(tag, "/key"))
        snprintf(parser->plist.keys[depth], sizeof parser->plist.keys[depth], "%s", piece);
    else if (is_of_interest && string_is_listed(tag, "/integer /real /string /date"))
        take_value(parser, string_trim(piece));
    else if (depth == 1 && string_starts(tag, "false")) // totals since the start, or since boot
        parser->is_summary |= string_equal(parser->plist.keys[1], "is_delta");
    return false;
}
