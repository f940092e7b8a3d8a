// A figure is one row in a table, which describes a number in a struct. JSON, CSV, OpenMetrics, the
// tables for people and `compare` are all made from the rows. A table ends with an empty row.
#pragma once

#include <stddef.h>

#include "base/json.h"
#include "base/units.h"

enum figure_unit {
    UNIT_NUMBER, // a rate or a ratio, whose unit is in its label
    UNIT_COUNT,
    UNIT_SECONDS,
    UNIT_MILLISECONDS,
    UNIT_JOULES,
    UNIT_WATTS,
    UNIT_CELSIUS,
    UNIT_PERCENT,
    UNIT_BYTES,
    UNIT_BYTES_PER_TOKEN, // shown in MiB
};

enum better { NOT_COMPARED, MORE_IS_BETTER, LESS_IS_BETTER };

struct figure {
    const char *key; // in JSON and CSV; "ttft_ms.p50" is `p50` in the object `ttft_ms`
    struct {
        size_t offset;
        bool is_size_t; // otherwise it is a double, which is NaN when unknown
    } field;
    enum figure_unit unit;
    const char *label; // its heading in the tables for people, or NULL to leave it out of them
    enum better better;
    const char *help;

    // The rest is optional.
    // Its name in OpenMetrics, which ends with its base unit. Neighbours that share a name are told
    // apart by the label `statistic`, which is what follows the dot in the key.
    const char *metric;
    int column;        // its place in the tables for people, from 1; those without one come last
    double shown_from; // its column is left out unless some value reaches this
    bool is_detail;    // the terminal's table has no room for it
    bool is_margin;    // it is shown as ±% after the figure in the row above
    bool is_energy;    // it holds for the energy scope only, and carries the caveats of energy
    bool is_counted;   // it rests on the token counts, and so is in doubt when those were inferred
    struct {
        const char *key;         // where it differs from the one above
        const char *topic;       // for --only, and in sentences
        const char *title;       // where the label is too short for a heading
        const char *more, *less; // as in "20% faster", where "more" and the label will not do
        double resolution;       // a smaller difference cannot be measured
    } compare;
};

// The `field` of a row.
#define FIGURE_FIELD(type, member)                                                                 \
    { offsetof(type, member), _Generic(((type *)0)->member, size_t : true, double : false) }

// NULL if the table has no such key.
const struct figure *figure_find(const struct figure *table, const char *key);
// `values` points to the struct that the figure's table describes.
double figure_value(const struct figure *figure, const void *values);
// For people. It is empty for an unknown value.
struct shown figure_show(const struct figure *figure, double value);
// Puts every figure of the table into a JSON object.
void figure_table_put_json(json_t *object, const struct figure *table, const void *values);
