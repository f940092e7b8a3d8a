// Which readings are drawn over time, and in which chart. What was not measured gets none.
#pragma once

#include "analysis/summary.h"

// One line of a chart.
struct trace {
    char *name;
    struct series series; // NaN is a gap
    int64_t gap_ns;       // and so are readings further apart than this
    // Each value is the mean of an interval, and its time is the middle. They follow one another.
    bool is_mean;
    int64_t first_from_ns;
    bool is_guide; // drawn broad and pale, so that it shows under a line that follows it
    double low, high;
    const struct rail *rail; // or NULL
    int64_t *own_t_ns;       // NULL while the series' are borrowed, as are the next
    double *own_values;
};

enum quantity {
    QUANTITY_SPEED,
    QUANTITY_POWER,
    QUANTITY_CLOCK,
    QUANTITY_VOLTAGE,
    QUANTITY_TEMPERATURE,
    QUANTITY_FAN,
    QUANTITY_LOAD,
    QUANTITY_MEMORY,
    QUANTITY_TRAFFIC,
    QUANTITY_READS,
    QUANTITY_COUNT,
};

struct panel {
    const char *title, *unit;
    double scale; // the readings' units in one of `unit`
    enum quantity quantity;
    bool starts_at_zero;
    struct {
        ARRAY_OF(struct trace); // no more than there are colours
    } traces;
};

struct panels {
    ARRAY_OF(struct panel);
    struct window view; // the command's time, and a little of the idle time around it
    size_t left_out;    // traces that found no room
};

void panels_make(const struct summary *summary, struct panels *panels);
void panels_free(struct panels *panels);

// A soak's speed over short stretches, with gaps for failures and restarts. Under load, it is that
// of all users. These two traces own their readings.
struct trace speed_of_answers(const struct summary *summary);
// The first and the sustained speed, each over the time for which it held.
struct trace speed_levels(const struct sustained *sustained);
