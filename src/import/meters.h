// What each power column of a CSV measures, and which of them contain others.
#pragma once

#include "import/devices.h"

// From the innermost to the outermost.
enum level {
    LEVEL_UNKNOWN,
    LEVEL_PART,   // of a CPU or GPU, such as its cores
    LEVEL_WHOLE,  // a component, or the whole system
    LEVEL_SUM,    // of all the components of its kind
    LEVEL_SUPPLY, // one of the machine's inputs, such as a plug
    LEVEL_TOTAL,
};

struct rail_kind {
    enum component component;
    enum level level;
    const char *name; // of the rail, or of the part
    long number;      // or -1
    bool is_package, is_jetson;
};

// One device's readings in one column.
struct meter {
    const struct device *device;
    size_t column;
    const char *typed_rail; // --rail, or NULL
    double watts_per_unit, mean_w;

    struct rail_kind kind;
    struct channel channel; // its rail, component, within, may_rest and on_request
};

struct meters {
    ARRAY_OF(struct meter);
};

// Of a lone meter's --rail.
enum component meter_component_of_rail(const char *rail);
// What a column's name or a device's label says that it measures.
struct rail_kind meter_kind_of(const char *label);

// The name that tegrastats would give its rail. The caller frees it.
char *meter_jetson_rail(const struct meter *meter);

// Fills in the kinds and channels. It drops a reading that is repeated in each device's row.
void meters_describe(struct meters *meters, const struct devices *devices);
void meters_free(struct meters *meters);

// Corrects the kinds that depend on what else the log has. It comes before the rails are named.
void nesting_settle_kinds(struct meters *meters);
// Sets what contains each rail, and sets aside those whose place is unknown.
void nesting_apply(struct meters *meters);
