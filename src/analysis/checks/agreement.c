// An energy counter against the power gauges of the same rail.
#include <math.h>
#include <stdlib.h>

#include "analysis/checks/checks.h"
#include "analysis/energy/phase_energy.h"
#include "analysis/energy/split.h"
#include "base/units.h"

struct gauges {
    ARRAY_OF(struct rail);
};

// Sampling a gauge misses a little at every change of load, so a tenth is let pass.
static double excess_j(const struct rail *counter, const struct rail *gauge,
                       const struct windows *windows) {
    double counted_j = rail_energy_j(counter, windows->items, windows->count);
    double gauged_j = rail_energy_j(gauge, windows->items, windows->count);
    return fabs(counted_j - gauged_j) - 0.1 * fmin(counted_j, gauged_j);
}

// A gauge that is read at the wrong moments of a pulsing load misses more, so one that agrees
// outvotes it. Splitting is slow, and a gauge that agrees without it needs none.
static const struct rail *find_differing_gauge(const struct summary *summary,
                                               const struct rail *counter,
                                               const struct gauges *gauges,
                                               const struct phase *phase) {
    const struct rail *differing = NULL;
    for (size_t i = 0; i < gauges->count; i++) {
        struct rail *gauge = &gauges->items[i];
        if (!string_equal(gauge->name, counter->name))
            continue;
        if (excess_j(counter, gauge, &phase->windows) > 0 && !gauge->curve.split.pieces)
            curve_split(&gauge->series, &summary->pieces, &gauge->curve);

        double beyond_j = excess_j(counter, gauge, &phase->windows);
        if (beyond_j <= 0)
            return NULL;
        if (!differing && beyond_j > phase_energy_error_j(summary, counter, phase) +
                                         phase_energy_error_j(summary, gauge, phase))
            differing = gauge;
    }
    return differing;
}

static void compare(struct summary *summary, const struct rail *counter,
                    const struct gauges *gauges, const struct phase *phase) {
    const struct windows *windows = &phase->windows;
    const struct rail *gauge = find_differing_gauge(summary, counter, gauges, phase);
    bool is_total = phase == &summary->total;
    if (gauge)
        warn(&summary->warnings, WARNING_DISAGREE,
             is_total ? counter->series.channel->name : phase->name,
             "The counter rose %s, but %s integrates to %s. The counter is used.%s",
             show_joules(rail_energy_j(counter, windows->items, windows->count)).text,
             gauge->series.channel->name,
             show_joules(rail_energy_j(gauge, windows->items, windows->count)).text,
             is_total ? " Some drivers get one of them wrong, mostly at low load; check against a "
                        "wall meter."
                      : " Run it again to see whether that repeats.");
}

static bool is_checked(const struct rail *rail) {
    return rail->state == RAIL_SOUND && rail->in_scope && !rail->curve.is_gauge;
}

static void load_gauges(const struct summary *summary, struct gauges *gauges) {
    struct series series;
    for (size_t i = 0; recording_series_at(summary->recording, i, &series); i++) {
        for (size_t j = 0; series.channel->kind == CHANNEL_GAUGE && j < summary->rails.count; j++) {
            const struct rail *counter = &summary->rails.items[j];
            if (is_checked(counter) && string_equal(series.channel->rail, counter->name))
                ARRAY_PUSH(gauges, (struct rail){.series = series, .limit_w = counter->limit_w});
        }
    }
    rails_load(gauges->items, gauges->count, &summary->edges);
}

void check_agreement(struct summary *summary) {
    struct gauges gauges = {0};
    load_gauges(summary, &gauges);
    for (size_t i = 0; i < summary->rails.count; i++) {
        const struct rail *counter = &summary->rails.items[i];
        if (!is_checked(counter))
            continue;
        compare(summary, counter, &gauges, &summary->total);
        // A jump that is lost in the whole run can still be most of a phase.
        for (size_t j = 0; j < summary->phases.count; j++)
            if (summary->phases.items[j].figures.tokens > 0 &&
                summary->phases.items[j].figures.energy_j > 0)
                compare(summary, counter, &gauges, &summary->phases.items[j]);
    }

    for (size_t i = 0; i < gauges.count; i++)
        rail_free(&gauges.items[i]);
    free(gauges.items);
}
