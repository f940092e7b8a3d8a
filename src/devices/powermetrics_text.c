// powermetrics' text: a header, then sections of `LABEL: NUMBER UNIT` lines.
//
//     *** Sampled system activity (Fri Nov 10 12:37:08 2023 +0100) (104.51ms elapsed) ***
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/parse/stamp.h"
#include "base/units.h"
#include "devices/powermetrics_forms.h"

static const struct {
    const char *label;
    enum powermetrics_quantity quantity;
} POWER_LINES[] = {
    {"CPU Power", POWERMETRICS_CPU_W},
    {"Clusters Total Power", POWERMETRICS_CPU_W}, // macOS 11
    {"GPU Power", POWERMETRICS_GPU_W},
    {"ANE Power", POWERMETRICS_ANE_W},
    {"DRAM Power", POWERMETRICS_DRAM_W},
    {"Intel energy model derived package power", POWERMETRICS_INTEL_PACKAGE_W},
};

// NaN unless the number is followed by this unit.
static double number_in(const char *text, const char *unit) {
    char *end = NULL;
    double number = text ? strtod(text, &end) : NAN;
    return text && end > text && string_starts(string_skip_blanks(end), unit) ? number : NAN;
}

static const char *after_last_bracket(const char *text) {
    const char *bracket = strrchr(text, '(');
    return bracket ? bracket + 1 : NULL;
}

// "Fri Nov 10 12:37:08 2023 +0100". 0 for anything else.
static int64_t read_date(const char *text) {
    char day[16], time[9], year[5], zone[6], reordered[48];
    if (sscanf(text, "%*3s %6c %8s %4s %5s", day, time, year, zone) != 4)
        return 0;

    int64_t unix_ns;
    snprintf(reordered, sizeof reordered, "%.6s %s %s %s", day, year, time, zone);
    return stamp_parse_utc(reordered, &unix_ns) ? unix_ns : 0;
}

static void take_header(struct powermetrics_parser *parser, const char *line) {
    powermetrics_open_block(parser);
    parser->is_summary = !strstr(line, "Sampled system activity");
    parser->block.elapsed_ns = ns_of(number_in(after_last_bracket(line), "ms elapsed") / 1e3);
    parser->block.end_unix_ns = read_date(strchr(line, '(') + 1);
}

// "P0-Cluster HW active frequency", or without the HW as before macOS 13.
static void take_clock(struct powermetrics_parser *parser, char *label, const char *value) {
    label[strcspn(label, " ")] = '\0';
    if (string_equal(label, "GPU"))
        powermetrics_put(parser, POWERMETRICS_GPU_CLOCK_MHZ, number_in(value, "MHz"));
    else if (string_ends(label, "-Cluster"))
        powermetrics_put_cluster(parser, label, number_in(value, "MHz"));
}

static void take_value(struct powermetrics_parser *parser, char *label, const char *value) {
    for (size_t i = 0; i < COUNT_OF(POWER_LINES); i++)
        if (string_starts(label, POWER_LINES[i].label))
            powermetrics_put(parser, POWER_LINES[i].quantity,
                             fmax(number_in(value, "mW") / 1e3, number_in(value, "W")));

    if (string_equal(label, "GPU HW active residency") ||
        string_equal(label, "GPU active residency"))
        powermetrics_put(parser, POWERMETRICS_GPU_LOAD_PCT, number_in(value, "%"));
    else if (string_starts(label, "System Average frequency"))
        powermetrics_put(parser, POWERMETRICS_INTEL_CLOCK_MHZ,
                         number_in(after_last_bracket(value), "Mhz"));
    else if (string_equal(label, "Current pressure level"))
        powermetrics_put_pressure(parser, value);
    else if (string_ends(label, " active frequency"))
        take_clock(parser, label, value);
}

bool powermetrics_take_line(struct powermetrics_parser *parser, char *line,
                            struct powermetrics_block *whole) {
    if (strstr(line, " system activity (")) {
        bool is_whole = powermetrics_close_block(parser, whole);
        take_header(parser, line);
        return is_whole;
    }

    char *colon = strchr(line, ':');
    if (colon) {
        *colon = '\0';
        take_value(parser, string_trim(line), string_skip_blanks(colon + 1));
    }
    return false;
}
