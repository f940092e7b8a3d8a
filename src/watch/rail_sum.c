#include "watch/rail_sum.h"

#include <math.h>

#include "analysis/energy/plausibility.h"
#include "base/units.h"

static const double HIGHEST_CHIP_W = 2000, HIGHEST_SYSTEM_W = 50000;
// A battery or a wall meter may take this long over a step, without saying so.
static const int64_t CHIP_PATIENCE_NS = 5 * SECOND, SYSTEM_PATIENCE_NS = 90 * SECOND;
// A counter's step may be this much older than the reading that shows it, unless it says more.
static const int64_t STEP_NS = 50 * MS;

struct rail_sum rail_sum_start(const struct channel *channel, int64_t period_ns) {
    bool is_slow = channel->component == COMPONENT_SYSTEM;
    int64_t patience_ns = max_ns(is_slow ? SYSTEM_PATIENCE_NS : CHIP_PATIENCE_NS,
                                 4 * max_ns(period_ns, channel->update_ns));
    return (struct rail_sum){.channel = channel,
                             .patience_ns = patience_ns,
                             .shortest_ns = period_ns / 2,
                             .limit_w = channel->limit_w,
                             .previous = NAN,
                             .alive_ns = -1,
                             .power_w = NAN,
                             .has_hole = true};
}

static bool is_believable(const struct rail_sum *sum, double watts) {
    bool is_system = sum->channel->component == COMPONENT_SYSTEM;
    return watts >= 0 && watts <= (is_system ? HIGHEST_SYSTEM_W : HIGHEST_CHIP_W) &&
           !plausibility_is_excess(watts, sum->limit_w);
}

static bool is_alive(const struct rail_sum *sum, int64_t t_ns) {
    return sum->alive_ns >= 0 && t_ns - sum->alive_ns <= sum->patience_ns;
}

// Takes the power to have stayed as it was.
static void hold_power(struct rail_sum *sum, int64_t t_ns) {
    if (t_ns <= sum->until_ns)
        return;
    if (is_alive(sum, t_ns) && !isnan(sum->power_w))
        sum->energy_j += sum->power_w * seconds_of(t_ns - sum->until_ns);
    else
        sum->has_hole = true;
    sum->until_ns = t_ns;
}

static void add_power(struct rail_sum *sum, int64_t t_ns, double watts, bool is_asleep) {
    if (!is_believable(sum, watts) || (watts == 0 && !is_asleep && !sum->channel->may_rest))
        return;

    if (sum->channel->kind == CHANNEL_MEAN) // it tells of the time before it, not after
        sum->power_w = watts;
    hold_power(sum, t_ns);
    sum->power_w = watts;
    sum->alive_ns = t_ns;
}

static void start_count(struct rail_sum *sum, int64_t t_ns, double value) {
    sum->has_hole |= !is_alive(sum, t_ns);
    sum->previous = value;
    sum->previous_ns = sum->until_ns = sum->alive_ns = t_ns;
}

static void add_count(struct rail_sum *sum, int64_t t_ns, double value) {
    const struct channel *channel = sum->channel;
    if (isnan(value) || (value == sum->previous && !channel->may_rest))
        return;
    if (isnan(sum->previous) || !is_alive(sum, t_ns)) {
        start_count(sum, t_ns, value);
        return;
    }

    double gained = value - sum->previous + (value < sum->previous ? channel->range : 0);
    double joules = gained * channel_joules_per_unit(channel);
    int64_t length_ns = t_ns - sum->previous_ns;
    if (is_believable(sum, joules / seconds_of(length_ns + max_ns(channel->update_ns, STEP_NS)))) {
        sum->energy_j += joules;
        sum->until_ns = sum->alive_ns = t_ns;
        sum->has_moved = true;
        if (length_ns >= sum->shortest_ns)
            sum->power_w = joules / seconds_of(length_ns);
    } else { // a reset or a spike
        hold_power(sum, t_ns);
    }

    sum->previous = value;
    sum->previous_ns = t_ns;
}

void rail_sum_add(struct rail_sum *sum, int64_t t_ns, double value, bool is_asleep) {
    if (is_asleep) {
        sum->previous = NAN; // what its counter gains meanwhile is not the sleeper's
        add_power(sum, t_ns, 0, true);
    } else if (sum->channel->kind == CHANNEL_COUNTER) {
        add_count(sum, t_ns, value);
    } else {
        add_power(sum, t_ns, value, false);
    }
}

double rail_sum_take(struct rail_sum *sum, int64_t t_ns) {
    if (sum->channel->kind == CHANNEL_GAUGE)
        hold_power(sum, t_ns);
    if (!is_alive(sum, t_ns))
        sum->power_w = NAN;

    bool is_known =
        !sum->has_hole && is_alive(sum, t_ns) && (sum->has_moved || !isnan(sum->power_w));
    double joules = is_known ? sum->energy_j : NAN;
    sum->energy_j = 0;
    sum->has_hole = false;
    return joules;
}
