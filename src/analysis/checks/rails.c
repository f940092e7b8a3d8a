#include <math.h>
#include <stdlib.h>

#include "analysis/checks/checks.h"
#include "base/units.h"

struct tally {
    size_t count;
    double seconds, joules, first_s;
};

static struct tally tally_holes(const struct summary *summary, const struct curve *curve,
                                enum hole_kind kind) {
    struct tally tally = {0};
    for (size_t i = 0; i < curve->holes.count; i++) {
        const struct hole *hole = &curve->holes.items[i];
        if (hole->kind != kind || hole->window.to_ns <= summary->window.from_ns ||
            hole->window.from_ns >= summary->window.to_ns)
            continue;

        bool continues = tally.count && hole->joules == 0 && hole[-1].kind == kind &&
                         hole[-1].window.to_ns == hole->window.from_ns;
        if (!continues && tally.count++ == 0)
            tally.first_s = seconds_of(max_ns(0, hole->window.from_ns - summary->window.from_ns));

        tally.seconds += seconds_of(hole->window.to_ns - hole->window.from_ns);
        tally.joules += hole->joules;
    }
    return tally;
}

static void check_gaps(struct summary *summary, const struct rail *rail) {
    const char *channel = rail->series.channel->name;
    struct window extent = curve_extent(&rail->curve), window = summary->window;
    struct tally lost = tally_holes(summary, &rail->curve, HOLE_LOST);
    struct tally unread = tally_holes(summary, &rail->curve, HOLE_UNREAD);
    if (rail->excess.readings)
        return; // its own warning tells of them

    if (extent.from_ns > window.from_ns || extent.to_ns < window.to_ns)
        warn(&summary->warnings, WARNING_GAP, channel,
             "%s has no readings for the %s of the run, so time that reaches there has no energy. "
             "The sensor failed or went away; see dmesg.",
             rail->name, extent.to_ns < window.to_ns ? "end" : "start");

    if (lost.count)
        warn(&summary->warnings, WARNING_GAP, channel,
             "%s lost %s, first at %s: readings are missing or its counter was reset, as by a "
             "suspend or a driver reload. That time is bridged and added to the error; a phase "
             "mostly inside it has no energy.",
             rail->name, show_seconds(lost.seconds).text, show_seconds(lost.first_s).text);

    if (unread.count)
        warn(&summary->warnings, WARNING_GAP, channel,
             "%s went unread for %s, first at %s. Its counter kept the sum, but phases that start "
             "or end there share it evenly.",
             rail->name, show_seconds(unread.seconds).text, show_seconds(unread.first_s).text);
}

static void check_stalls(struct summary *summary, const struct rail *rail) {
    const char *channel = rail->series.channel->name;
    struct tally stalls = tally_holes(summary, &rail->curve, HOLE_STALL);
    if (stalls.count)
        warn(&summary->warnings, WARNING_STALLED, channel,
             "%s stood still for %s, first at %s, which a running device cannot do. Phases that "
             "overlap this by over a tenth have no energy. Its driver may have hung; run it again.",
             rail->name, show_seconds(stalls.seconds).text, show_seconds(stalls.first_s).text);
}

static void check_spikes(struct summary *summary, const struct rail *rail) {
    const char *channel = rail->series.channel->name;
    struct tally spikes = tally_holes(summary, &rail->curve, HOLE_SPIKE);
    if (spikes.count)
        warn(&summary->warnings, WARNING_SPIKE, channel,
             "%s gave %zu impossible reading%s, first at %s, claiming %.0f J in %s (%s W). That is "
             "a sensor fault, and is left out.",
             rail->name, spikes.count, spikes.count == 1 ? "" : "s",
             show_seconds(spikes.first_s).text, spikes.joules, show_seconds(spikes.seconds).text,
             show_number(spikes.joules / spikes.seconds).text);
}

static void check_replacement(struct summary *summary, const struct rail *rail) {
    if (rail->dead_channel && rail->was_dead_implausible)
        warn(&summary->warnings, WARNING_IMPLAUSIBLE, rail->dead_channel,
             "Its readings cannot be true of this device, so %s is used instead.",
             rail->series.channel->name);
    else if (rail->dead_channel)
        warn(&summary->warnings, WARNING_STALLED, rail->dead_channel,
             "It gained no energy for most of the recording, so %s is used instead.",
             rail->series.channel->name);
}

static void check_plausibility(struct summary *summary, const struct rail *rail) {
    const char *channel = rail->series.channel->name;
    const struct excess *excess = &rail->excess;
    if (rail->shortfall)
        warn(&summary->warnings, WARNING_IMPLAUSIBLE, channel,
             "%s read %.3g W, which %s. It is left out.", rail->name,
             curve_mean_watts(&rail->curve), rail->shortfall);
    else if (excess->readings)
        warn(&summary->warnings, WARNING_IMPLAUSIBLE, channel,
             "%s read up to %s W, but its device is limited to %s W. That is a sensor fault, so "
             "%.0f%% of its readings are left out, the first at %s. %s A newer driver may mend it, "
             "or measure at the wall with --meter.",
             rail->name, show_number(excess->highest_w).text, show_number(rail->limit_w).text,
             ceil(100 * excess->share),
             show_seconds(seconds_of(max_ns(0, excess->first_ns - summary->window.from_ns))).text,
             rail->state == RAIL_IMPLAUSIBLE
                 ? "It gives no energy."
                 : "A phase that lacks over a tenth of its readings has no energy.");
}

// For a daemon, each failed request is a row with nothing in it.
static void count_failed_reads(struct summary *summary, const struct table *table) {
    const struct channel *first = table->channels.items;
    size_t failed = 0;
    if (table->channels.count == 0 || !first->rail || first->on_request || table->period_ns == 0)
        return;

    for (size_t row = 0; row < table->rows; row++)
        failed += table_row_is_empty(table, row);
    if (failed)
        warn(&summary->warnings, WARNING_GAP, table->name,
             "%zu of its %zu reads failed: the sensor or its daemon hung, refused or went away.",
             failed, table->rows);
}

void check_rails(struct summary *summary) {
    for (size_t i = 0; i < summary->rails.count; i++) {
        const struct rail *rail = &summary->rails.items[i];
        const char *channel = rail->series.channel->name;
        bool is_meter = rail->series.channel->component == COMPONENT_SYSTEM && rail->curve.is_gauge;

        // An APU's sensor is not missed while RAPL has its package.
        bool is_inner = rail->series.channel->within && !rail->was_wanted && !rail->in_scope;
        if (!is_inner)
            check_plausibility(summary, rail);

        if (rail->state == RAIL_STALLED && rail->series.channel->may_rest) {
            warn(&summary->warnings, WARNING_STALLED, channel,
                 "%s stood still whenever the CPU's rail did. It may have rested or frozen with "
                 "it, so it is left out.",
                 rail->name);
        } else if (rail->state == RAIL_STALLED &&
                   !(rail->has_stand_in && series_latest(&rail->series) == 0)) {
            warn(&summary->warnings, WARNING_STALLED, channel,
                 "%s gained no energy for most of the recording, which a running device cannot do, "
                 "so it is left out. Virtual machines and some firmware freeze it; try another "
                 "rail with --scope.",
                 rail->name);
            check_spikes(summary, rail);
        } else if (rail->state == RAIL_UNREADABLE && (rail->was_wanted || is_meter)) {
            warn(&summary->warnings, WARNING_GAP, channel,
                 "%s gave no reading at all, so it is left out. See `infermeter sensors`, and the "
                 "logs in raw/.",
                 rail->name);
        } else if (rail->state == RAIL_SOUND && (rail->in_scope || is_meter)) {
            check_stalls(summary, rail);
            check_spikes(summary, rail);
            check_gaps(summary, rail);
            check_replacement(summary, rail);
        }
    }

    for (size_t i = 0; i < summary->recording->tables.count; i++)
        count_failed_reads(summary, &summary->recording->tables.items[i]);
}
