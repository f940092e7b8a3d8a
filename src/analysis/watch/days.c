// Differences of a watch's running totals, and the figures that follow from them.
#include "analysis/watch/days.h"

#include <math.h>
#include <stdlib.h>

static const double JOULES_PER_KWH = 3.6e6, LEAST_METERED_SHARE = 0.99;

static double if_known(bool is_known, double value) {
    return is_known ? value : NAN;
}

static double ratio(double dividend, double divisor) {
    return if_known(divisor > 0, dividend / divisor);
}

static void add_difference(const struct tally *from, const struct tally *to, double *sums) {
    for (size_t i = 0; i < TALLY_TOTALS; i++)
        sums[i] += to->totals[i] - from->totals[i];
}

static void find_times(const double *sums, struct watch_figures *figures) {
    bool has_states = sums[TALLY_BUSY_MS] + sums[TALLY_IDLE_MS] + sums[TALLY_UNLOADED_MS] > 0;
    figures->duration_s = sums[TALLY_WATCHED_MS] / 1e3;
    figures->busy_s = if_known(has_states, sums[TALLY_BUSY_MS] / 1e3);
    figures->idle_s = if_known(has_states, sums[TALLY_IDLE_MS] / 1e3);
    figures->unloaded_s = if_known(has_states, sums[TALLY_UNLOADED_MS] / 1e3);
    figures->metered_s = sums[TALLY_METERED_MS] / 1e3;
    figures->counted_s = sums[TALLY_COUNTED_MS] / 1e3;
    figures->inexact_s = sums[TALLY_INEXACT_MS] / 1e3;
}

static void find_energy(const double *sums, double price_per_j, struct watch_figures *figures) {
    bool has_states = sums[TALLY_BUSY_MJ] + sums[TALLY_IDLE_MJ] + sums[TALLY_UNLOADED_MJ] > 0;
    figures->energy_j = if_known(figures->metered_s > 0, sums[TALLY_ENERGY_MJ] / 1e3);
    figures->busy_j = if_known(has_states, sums[TALLY_BUSY_MJ] / 1e3);
    figures->idle_j = if_known(has_states, sums[TALLY_IDLE_MJ] / 1e3);
    figures->unloaded_j = if_known(has_states, sums[TALLY_UNLOADED_MJ] / 1e3);
    figures->may_lack_energy =
        figures->metered_s > 0 && figures->metered_s < LEAST_METERED_SHARE * figures->duration_s;

    double waiting_j = figures->idle_j + figures->unloaded_j;
    figures->mean_w = ratio(figures->energy_j, figures->metered_s);
    figures->idle_w = if_known(!figures->may_lack_energy, ratio(figures->idle_j, figures->idle_s));
    figures->idle_share_pct = 100 * ratio(waiting_j, waiting_j + figures->busy_j);

    figures->kwh = figures->energy_j / JOULES_PER_KWH;
    figures->cost = figures->energy_j * price_per_j;
    figures->busy_cost = figures->busy_j * price_per_j;
    figures->idle_cost = waiting_j * price_per_j;
}

static void find_tokens(const double *sums, double price_per_j, struct watch_figures *figures) {
    figures->tokens = if_known(figures->counted_s > 0, sums[TALLY_OUTPUT_TOKENS]);
    figures->prompt_tokens = if_known(sums[TALLY_PROMPT_COUNTED_MS] > 0, sums[TALLY_PROMPT_TOKENS]);
    figures->may_lack_tokens = figures->counted_s > 0 && sums[TALLY_INEXACT_MS] > 0;

    figures->j_per_token = ratio(sums[TALLY_PAIRED_MJ] / 1e3, sums[TALLY_PAIRED_TOKENS]);
    figures->busy_j_per_token =
        if_known(sums[TALLY_PAIRED_BUSY_MJ] > 0,
                 ratio(sums[TALLY_PAIRED_BUSY_MJ] / 1e3, sums[TALLY_PAIRED_TOKENS]));
    figures->cost_per_million_tokens = figures->j_per_token * 1e6 * price_per_j;
}

static struct watch_figures figures_of(const double *sums, double price_per_kwh) {
    struct watch_figures figures;
    double price_per_j = if_known(price_per_kwh > 0, price_per_kwh / JOULES_PER_KWH);
    find_times(sums, &figures);
    find_energy(sums, price_per_j, &figures);
    find_tokens(sums, price_per_j, &figures);
    return figures;
}

struct watch_figures watch_figures_between(const struct tally *from, const struct tally *to,
                                           double price_per_kwh) {
    double sums[TALLY_TOTALS] = {0};
    add_difference(from, to, sums);
    return figures_of(sums, price_per_kwh);
}

// The time from one row of the days to the next. The last one ends with the latest row.
struct stint {
    const struct tally *from, *to;
};

static struct stint stint_at(const struct history *history, size_t index) {
    static const struct tally nothing;
    const struct tallies *ends = &history->tiers[TIER_DAYS];
    return (struct stint){index ? &ends->items[index - 1] : &nothing,
                          index < ends->count ? &ends->items[index] : &history->latest};
}

// A date has several stints if the clock was set back over a midnight.
struct watch_figures watch_figures_today(const struct history *history, double price_per_kwh) {
    double sums[TALLY_TOTALS] = {0};
    for (size_t i = 0; i <= history->tiers[TIER_DAYS].count; i++) {
        struct stint stint = stint_at(history, i);
        if (stint.to->day == history->latest.day)
            add_difference(stint.from, stint.to, sums);
    }
    return figures_of(sums, price_per_kwh);
}

static int compare_dates(const void *a, const void *b) {
    int64_t first = ((const struct stint *)a)->to->day, second = ((const struct stint *)b)->to->day;
    return (first > second) - (first < second);
}

static void add_days(const struct history *history, struct watch_summary *summary) {
    size_t count = history->tiers[TIER_DAYS].count + 1;
    struct stint *stints = alloc_zeroed(count, sizeof *stints);
    for (size_t i = 0; i < count; i++)
        stints[i] = stint_at(history, i);
    qsort(stints, count, sizeof *stints, compare_dates);

    for (size_t i = 0; i < count;) {
        double sums[TALLY_TOTALS] = {0};
        int64_t day = stints[i].to->day;
        for (; i < count && stints[i].to->day == day; i++)
            add_difference(stints[i].from, stints[i].to, sums);
        if (sums[TALLY_WATCHED_MS] > 0 || sums[TALLY_OUTPUT_TOKENS] > 0)
            ARRAY_PUSH(&summary->days,
                       (struct watch_day){day, figures_of(sums, summary->price_per_kwh)});
    }
    free(stints);
}

struct watch_summary watch_summarise(const struct history *history, double price_per_kwh) {
    const json_t *settings = json_object_get(history->run, "settings");
    struct watch_summary summary = {json_deep_copy(history->run), price_per_kwh};
    if (!(price_per_kwh > 0))
        summary.price_per_kwh = fmax(0, json_number_at(settings, "price_per_kwh"));

    summary.total = figures_of(history->latest.totals, summary.price_per_kwh);
    add_days(history, &summary);
    watch_points_add(&history->tiers[TIER_SECONDS], KEPT_SECONDS, &history->latest,
                     &summary.seconds);
    watch_points_add(&history->tiers[TIER_MINUTES], KEPT_MINUTES, &history->latest,
                     &summary.minutes);
    return summary;
}

void watch_summary_free(struct watch_summary *summary) {
    json_decref(summary->run);
    free(summary->days.items);
    free(summary->seconds.items);
    free(summary->minutes.items);
}
