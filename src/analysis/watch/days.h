// The figures of a watch: its days, their total, and the recent past for charts.
#pragma once

#include "recording/watch/history.h"

// Of any stretch of a watch. What is unknown is NaN.
struct watch_figures {
    double duration_s, busy_s, idle_s, unloaded_s; // see enum tally_total
    double metered_s, counted_s, inexact_s;
    double energy_j, busy_j, idle_j, unloaded_j;
    bool may_lack_energy; // over a hundredth of the time was not metered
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

// A server's counter may move this long after its work has ended.
enum { LATEST_COUNT_MS = 30000 };

// Adds a point for each pair of the last `count` rows. Tokens that were counted late are spread
// over the busy time that made them.
void watch_points_add(const struct tallies *rows, size_t count, const struct tally *latest,
                      struct watch_points *points);
// Of the history's latest day.
struct watch_figures watch_figures_today(const struct history *history, double price_per_kwh);
// A price of 0 means the recording's own.
struct watch_summary watch_summarise(const struct history *history, double price_per_kwh);
void watch_summary_free(struct watch_summary *summary);
