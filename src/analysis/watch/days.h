// The figures of a watch: its days, their total, and the recent past for charts.
#pragma once

#include "base/json.h"
#include "recording/watch/tally.h"

// Of any stretch of a watch. What is unknown is NaN.
struct watch_figures {
    double duration_s, busy_s, idle_s, unloaded_s; // see enum tally_total
    double metered_s, counted_s;
    double energy_j, busy_j, idle_j, unloaded_j;
    double mean_w, idle_w;
    double idle_share_pct; // of the energy: idle and unloaded together
    double kwh, cost, busy_cost, idle_cost;
    double tokens, prompt_tokens;
    bool may_lack_tokens; // so they are a lower bound, and joules per token an upper one
    double j_per_token, busy_j_per_token; // with and without the energy of waiting
    double cost_per_million_tokens;
};

// Of the time between two rows. A price of 0 is none.
struct watch_figures watch_figures_between(const struct tally *from, const struct tally *to,
                                           double price_per_kwh);

struct watch_day {
    int64_t day; // YYYYMMDD
    struct watch_figures figures;
};

// The time between two rows, for a chart. NaN is a gap.
struct watch_point {
    double age_s; // from its end to the latest row
    double duration_s;
    double power_w, tokens_per_s, busy_pct;
    double gauges[TALLY_GAUGES];
};

struct watch_points {
    ARRAY_OF(struct watch_point); // the oldest first
};

struct watch_summary {
    json_t *run; // run.json
    double price_per_kwh;
    struct watch_figures total;
    struct {
        ARRAY_OF(struct watch_day); // by date
    } days;
    struct watch_points seconds; // the last 600 readings
    struct watch_points minutes; // the last 24 hours
};

void watch_summary_free(struct watch_summary *summary);
