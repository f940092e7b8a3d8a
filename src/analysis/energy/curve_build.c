// From readings to a curve, in three passes: cut the readings into segments that each gained some
// energy, judge which of those cannot be believed, and bridge them.
#include <math.h>
#include <stdlib.h>

#include "analysis/energy/curve.h"
#include "base/units.h"

static const double HIGHEST_CHIP_W = 2000, HIGHEST_SYSTEM_W = 50000, OUTLIER_RATIO = 10;

static const int64_t LONGEST_WINDOW_NS = 2500 * MS, EDGE_REACH_NS = 4 * SECOND;

enum { SOUND = -1, MANY_SEGMENTS = 100000 };

// Runs from the end of the one before. The first only marks the start. A day has a million,
// so they are kept small.
struct segment {
    int64_t to_ns;
    double joules;
    float slack_s;
    float fall_j;     // by which a counter's reading fell, as in a wrap or a reset
    float reading_j;  // that reading
    int16_t fault;    // SOUND or a hole_kind
    bool stood_still; // for longer than a working sensor does
};

struct builder {
    const struct series *series;
    const struct edges *edges;
    struct cadence cadence;
    struct {
        ARRAY_OF(struct segment);
    } segments;
};

static void add(struct builder *builder, struct segment segment) {
    if (builder->segments.count) // keeps every segment longer than nothing
        segment.to_ns = max_ns(segment.to_ns, ARRAY_LAST(&builder->segments)->to_ns + 1);
    ARRAY_PUSH(&builder->segments, segment);
}

static int64_t length_ns(const struct segment *segment) {
    return segment->to_ns - segment[-1].to_ns;
}

static bool is_gap(const struct builder *builder, int64_t between_readings_ns) {
    // A gauge keeps no sum, and its step is learnt from repeats, which a steady load also gives.
    int64_t usual_ns = builder->series->channel->kind == CHANNEL_GAUGE
                           ? builder->cadence.poll_ns
                           : max_ns(builder->cadence.poll_ns, builder->cadence.step_ns);
    return between_readings_ns > max_ns(4 * usual_ns, 500 * MS);
}

static bool is_stall(const struct builder *builder, int64_t still_ns) {
    const struct channel *channel = builder->series->channel;
    int64_t least_ns = channel->kind == CHANNEL_COUNTER ? 250 * MS : SECOND;
    return !channel->may_rest && still_ns > max_ns(least_ns, 4 * builder->cadence.step_ns);
}

// The next reading that succeeded, from `index` on.
static size_t next_valid(const struct series *series, size_t index) {
    while (index < series->count && isnan(series_at(series, index)))
        index++;
    return index;
}

// Also passes over a reading that dips below `previous` and is back with the next: a wrap stays
// down.
static size_t next_count(const struct series *series, size_t previous) {
    size_t index = next_valid(series, previous + 1), after = next_valid(series, index + 1);
    bool is_dip = after < series->count && series_at(series, index) < series_at(series, previous) &&
                  series_at(series, after) >= series_at(series, previous);
    if (!is_dip)
        return index;

    double range_j = series->channel->range * channel_joules_per_unit(series->channel);
    bool may_be_whole_turn =
        range_j > 0 &&
        range_j < HIGHEST_CHIP_W / 4 * seconds_of(series->t_ns[after] - series->t_ns[previous]);
    return may_be_whole_turn ? index : after;
}

// A new value appeared after the previous reading, and at most a step ago.
static struct segment update_between(const struct builder *builder, int64_t previous_ns,
                                     int64_t t_ns) {
    int64_t slack_ns = min_ns(t_ns - previous_ns, builder->cadence.step_ns) / 2;
    return (struct segment){
        .to_ns = t_ns - slack_ns, .slack_s = (float)seconds_of(slack_ns), .fault = SOUND};
}

// Knots at both ends show that it gained nothing all along, and not only on the whole.
static void add_rest(struct builder *builder, struct window rest) {
    int64_t early_ns = rest.from_ns + max_ns(builder->cadence.step_ns, builder->cadence.poll_ns);
    if (early_ns + builder->cadence.poll_ns < rest.to_ns)
        add(builder, (struct segment){.to_ns = early_ns, .fault = SOUND});
    add(builder, (struct segment){.to_ns = rest.to_ns, .fault = SOUND});
}

// A counter has a knot at each of its own steps, not at each of our polls.
static void cut_counter(struct builder *builder) {
    const struct series *series = builder->series;
    const int64_t *t_ns = series->t_ns, step_ns = builder->cadence.step_ns;
    size_t previous = next_valid(series, 0), changed = previous;
    double joules_per_unit = channel_joules_per_unit(series->channel);
    if (previous == series->count)
        return;

    add(builder, update_between(builder, t_ns[previous] - step_ns, t_ns[previous]));
    for (size_t i; (i = next_count(series, previous)) < series->count; previous = i) {
        double gained = series_at(series, i) - series_at(series, previous);
        if (gained == 0)
            continue;

        struct segment segment = update_between(builder, t_ns[previous], t_ns[i]);
        segment.fall_j = (float)((gained < 0 ? -gained : 0) * joules_per_unit);
        segment.reading_j = (float)(series_at(series, i) * joules_per_unit);
        gained += gained < 0 ? series->channel->range : 0;
        segment.joules = gained * joules_per_unit;

        int64_t still_ns = t_ns[previous] - t_ns[changed];
        segment.stood_still = is_stall(builder, still_ns);
        if (gained < 0 || is_gap(builder, t_ns[i] - t_ns[previous]))
            segment.fault = gained < 0 ? HOLE_LOST : HOLE_UNREAD;

        if (series->channel->may_rest && still_ns > 2 * step_ns)
            add_rest(builder, (struct window){t_ns[changed], t_ns[previous] - step_ns});
        else if (builder->segments.count == 1 && still_ns > 0) // the first came a step earlier
            builder->segments.items[0].to_ns =
                max_ns(t_ns[changed] - step_ns, min_ns(segment.to_ns - step_ns, t_ns[changed]));

        add(builder, segment);
        changed = i;
    }

    // Standing still for more than a step shows that nothing was gained until a step ago.
    int64_t still_ns = t_ns[previous] - t_ns[changed];
    if (still_ns > 2 * step_ns)
        add(builder, (struct segment){.to_ns = t_ns[previous] - step_ns,
                                      .fault = SOUND,
                                      .stood_still = is_stall(builder, still_ns)});
}

static void add_level(struct builder *builder, struct segment segment, double watts) {
    segment.joules =
        watts * seconds_of(max_ns(1, segment.to_ns - ARRAY_LAST(&builder->segments)->to_ns));
    if (watts == 0)
        segment.stood_still =
            is_stall(builder, segment.to_ns - ARRAY_LAST(&builder->segments)->to_ns);
    add(builder, segment);
}

// A value holds from halfway since the reading before to halfway until the next, which is the same
// integral as straight lines between them. The first and the last hold for one more poll.
static void cut_gauge(struct builder *builder) {
    const struct series *series = builder->series;
    const int64_t *t_ns = series->t_ns, poll_ns = builder->cadence.poll_ns;
    size_t previous = next_valid(series, 0);
    if (previous == series->count)
        return;

    add(builder, (struct segment){.to_ns = t_ns[previous] - poll_ns, .fault = SOUND});
    for (size_t i; (i = next_valid(series, previous + 1)) < series->count; previous = i) {
        int64_t between_ns = t_ns[i] - t_ns[previous];
        if (is_gap(builder, between_ns)) {
            add_level(builder,
                      (struct segment){.to_ns = t_ns[previous] + poll_ns / 2, .fault = SOUND},
                      series_at(series, previous));
            add(builder, (struct segment){.to_ns = t_ns[i] - poll_ns / 2, .fault = HOLE_LOST});
        } else if (series_at(series, i) != series_at(series, previous) || series->channel->decays) {
            add_level(builder,
                      (struct segment){t_ns[i] - between_ns / 2,
                                       .slack_s = (float)seconds_of(between_ns / 2),
                                       .fault = SOUND},
                      series_at(series, previous));
        }
    }

    add_level(builder, (struct segment){.to_ns = t_ns[previous] + poll_ns * 3 / 2, .fault = SOUND},
              series_at(series, previous));
}

// Each row is the mean since the row before, so the first row only marks the start.
static void cut_means(struct builder *builder) {
    const struct series *series = builder->series;
    for (size_t i = 0; i < series->count; i++) {
        struct segment segment = {.to_ns = series->t_ns[i], .fault = SOUND};
        if (i > 1 && series_at(series, i) == 0 && series_at(series, i - 1) == 0 &&
            !series->channel->may_rest)
            builder->segments.count--; // a run of zeros is one segment, which may be a stall
        if (i > 0 && isnan(series_at(series, i)))
            segment.fault = HOLE_LOST;

        if (i == 0 || segment.fault == HOLE_LOST)
            add(builder, segment);
        else
            add_level(builder, segment, series_at(series, i));
    }
}

// A counter's gain is judged over at least a step: two readings can be microseconds apart.
static double judged_watts(const struct builder *builder, const struct segment *segment) {
    double margin_s = 0;
    if (builder->series->channel->kind == CHANNEL_COUNTER)
        margin_s = seconds_of(builder->cadence.step_ns) + segment->slack_s + segment[-1].slack_s;
    return segment->joules / (seconds_of(length_ns(segment)) + margin_s);
}

static double highest_sound_watts(const struct builder *builder) {
    double highest_w = 0;
    for (size_t i = 1; i < builder->segments.count; i++)
        if (builder->segments.items[i].fault == SOUND && builder->segments.items[i].fall_j == 0)
            highest_w = fmax(highest_w, judged_watts(builder, &builder->segments.items[i]));
    return highest_w;
}

static void find_impossible(struct builder *builder) {
    const struct channel *channel = builder->series->channel;
    bool is_chip = channel->component != COMPONENT_SYSTEM &&
                   channel->component != COMPONENT_BOARD && channel->component != COMPONENT_NONE;
    for (size_t i = 1; i < builder->segments.count; i++) {
        struct segment *segment = &builder->segments.items[i];
        double watts = judged_watts(builder, segment);

        // A "wrap" that implies such power was a reset, as after a suspend or a driver reload.
        if (segment->fault != HOLE_LOST &&
            (watts < 0 || watts > (is_chip ? HIGHEST_CHIP_W : HIGHEST_SYSTEM_W)))
            segment->fault = segment->fall_j > 0 ? HOLE_LOST : HOLE_SPIKE;

        // A reading that jumped up and came back is one fault, whatever its size.
        if (segment->fault == HOLE_LOST && segment->fall_j > 0 &&
            segment->fall_j <= (float)segment[-1].joules) {
            segment->fault = segment[-1].fault = HOLE_SPIKE;
            segment->joules = 0;
        }
    }
}

// The higher power of the sound segments beside one that holds a single value of a gauge, or NaN.
static double watts_around_lone(const struct builder *builder, size_t index) {
    const struct segment *segment = &builder->segments.items[index];
    double around_w = NAN;
    if (segment->fault != SOUND ||
        length_ns(segment) > builder->cadence.step_ns + builder->cadence.poll_ns * 3 / 2)
        return NAN;

    if (index > 1 && segment[-1].fault == SOUND)
        around_w = judged_watts(builder, segment - 1);
    if (index + 1 < builder->segments.count && segment[1].fault == SOUND)
        around_w = fmax(around_w, judged_watts(builder, segment + 1));
    return around_w;
}

static bool stands_out(const struct builder *builder, size_t index) {
    return judged_watts(builder, &builder->segments.items[index]) >=
           OUTLIER_RATIO * watts_around_lone(builder, index);
}

// A part can go from idle to full power for a single reading. A GPU does so at any time; of the
// others it is believed only just after an edge, or in a log that has none.
static bool may_be_burst(const struct builder *builder, const struct segment *segment) {
    static const double highest_w[] = {
        [COMPONENT_NONE] = 1000,  [COMPONENT_CPU] = 400, [COMPONENT_DRAM] = 100,
        [COMPONENT_GPU] = 1000,   [COMPONENT_NPU] = 100, [COMPONENT_BOARD] = 150,
        [COMPONENT_SYSTEM] = 1000};
    const struct channel *channel = builder->series->channel;
    const struct edges *edges = builder->edges;
    size_t next = edges_seek(edges, segment[-1].to_ns - builder->cadence.step_ns - SECOND);
    bool is_near_edge = next < edges->count && edges->items[next] <= segment->to_ns + SECOND;
    return judged_watts(builder, segment) <= highest_w[channel->component] &&
           (channel->component == COMPONENT_GPU || channel->may_rest || edges->count == 0 ||
            is_near_edge);
}

// Meters and drivers give 0 or all ones for a read that failed.
static void find_glitches(struct builder *builder) {
    struct segment *segments = builder->segments.items;
    double others_w = 0;
    for (size_t i = 1; i < builder->segments.count; i++)
        if (segments[i].fault == SOUND && !stands_out(builder, i))
            others_w = fmax(others_w, judged_watts(builder, &segments[i]));

    for (size_t i = 1; i < builder->segments.count; i++) {
        double watts = judged_watts(builder, &segments[i]);
        if (watts == 0 && !builder->series->channel->may_rest && watts_around_lone(builder, i) > 0)
            segments[i].fault = HOLE_LOST;
        else if (others_w > 0 && watts >= OUTLIER_RATIO * others_w && stands_out(builder, i) &&
                 !may_be_burst(builder, &segments[i]))
            segments[i].fault = HOLE_SPIKE;
    }
}

static void find_doubtful(struct builder *builder) {
    const struct channel *channel = builder->series->channel;
    double highest_w = highest_sound_watts(builder);
    double range_j = channel->range * channel_joules_per_unit(channel);

    // A counter that was only late makes up for it; one that froze gains no more than in a poll.
    double ordinary_gain_j =
        1.5 * highest_w * seconds_of(builder->cadence.poll_ns + builder->cadence.step_ns);
    for (size_t i = 1; i < builder->segments.count; i++) {
        struct segment *segment = &builder->segments.items[i];
        if (segment->fault == SOUND && segment->stood_still && segment->joules <= ordinary_gain_j)
            segment->fault = HOLE_STALL;
        bool may_hide_wrap =
            range_j > 0 && segment->joules + range_j < highest_w * seconds_of(length_ns(segment));

        // Counting from zero explains the reading, and a wrap would take unheard-of power.
        bool looks_reset = segment->fall_j > 0 && highest_w > 0 &&
                           judged_watts(builder, segment) > 3 * highest_w &&
                           segment->reading_j <= 1.5 * highest_w * seconds_of(length_ns(segment));
        if (looks_reset || (segment->fault == HOLE_UNREAD && may_hide_wrap))
            segment->fault = HOLE_LOST;
    }
}

static bool is_believed(const struct segment *segment) {
    return segment->fault == SOUND || segment->fault == HOLE_UNREAD;
}

// The mean power of the believed segments next to `index`, going one way, over a few polls.
static double watts_beside(const struct builder *builder, size_t index, bool forwards) {
    double joules = 0;
    int64_t span_ns = 0;
    for (size_t i = index;
         i > 0 && i < builder->segments.count && span_ns < builder->cadence.poll_ns;
         forwards ? i++ : i--) {
        const struct segment *segment = &builder->segments.items[i];
        if (!is_believed(segment))
            break;
        joules += segment->joules;
        span_ns += length_ns(segment);
    }
    return span_ns ? joules / seconds_of(span_ns) : NAN;
}

static double bridge_watts(const struct builder *builder, size_t first) {
    size_t after = first;
    while (after < builder->segments.count && !is_believed(&builder->segments.items[after]))
        after++;
    double before_w = watts_beside(builder, first - 1, false),
           after_w = watts_beside(builder, after, true);
    return isnan(before_w + after_w) ? fmax(0, fmax(before_w, after_w)) : (before_w + after_w) / 2;
}

// A long recording keeps a knot a second where nothing happens: far from any edge, at a steady
// power.
static bool may_skip_knot(const struct builder *builder, const struct curve *curve, size_t index,
                          double joules, size_t *next_edge) {
    const struct segment *segment = &builder->segments.items[index];
    const struct edges *edges = builder->edges;
    if (builder->segments.count < MANY_SEGMENTS || builder->series->channel->decays || index == 0 ||
        index + 1 == builder->segments.count || segment->fault != SOUND ||
        segment[1].fault != SOUND)
        return false;

    while (*next_edge < edges->count && edges->items[*next_edge] < segment->to_ns - EDGE_REACH_NS)
        ++*next_edge;
    if (*next_edge < edges->count && edges->items[*next_edge] < segment->to_ns + EDGE_REACH_NS)
        return false;

    const struct knot *last = ARRAY_LAST(&curve->knots);
    double usual_j = (joules - last->joules) * (double)length_ns(segment + 1) /
                     (double)(segment->to_ns - last->t_ns);
    return segment->to_ns - last->t_ns < SECOND && fabs(segment[1].joules - usual_j) <= usual_j / 4;
}

static void join_segments(const struct builder *builder, struct curve *curve) {
    double joules = 0, bridge_w = 0;
    size_t next_edge = 0;
    ARRAY_RESERVE(&curve->knots, builder->segments.count);
    for (size_t i = 0; i < builder->segments.count; i++) {
        const struct segment *segment = &builder->segments.items[i];
        if (i > 0 && segment->fault != SOUND)
            ARRAY_PUSH(&curve->holes, (struct hole){(enum hole_kind)segment->fault,
                                                    {segment[-1].to_ns, segment->to_ns},
                                                    segment->joules});

        if (i > 0 && !is_believed(segment) && is_believed(segment - 1))
            bridge_w = bridge_watts(builder, i);
        if (i > 0)
            joules +=
                is_believed(segment) ? segment->joules : bridge_w * seconds_of(length_ns(segment));
        if (!may_skip_knot(builder, curve, i, joules, &next_edge))
            ARRAY_PUSH(&curve->knots,
                       (struct knot){segment->to_ns, ns_of(segment->slack_s), joules});
    }
}

static double watts_at(const struct curve *curve, size_t segment) {
    const struct knot *knot = &curve->knots.items[segment];
    return (knot[1].joules - knot[0].joules) / seconds_of(knot[1].t_ns - knot[0].t_ns);
}

// An average over W, updated every S, shows a jump as a ramp that climbs at most S / W of it in
// one update. A load can be slower than its sensor but not faster, so the steepest ramp hints at W.
static int64_t guess_window_ns(const struct curve *curve) {
    double highest_w = 0, fewest_updates = INFINITY;
    size_t segments = curve->knots.count - 1;
    for (size_t i = 0; i < segments; i++)
        highest_w = fmax(highest_w, watts_at(curve, i));

    for (size_t first = 0, last; first + 1 < segments; first = last) {
        double direction = watts_at(curve, first + 1) > watts_at(curve, first) ? 1 : -1,
               largest_w = 0;
        for (last = first; last + 1 < segments; last++) {
            double change_w = direction * (watts_at(curve, last + 1) - watts_at(curve, last));
            bool has_paused =
                last > first && curve->knots.items[last + 1].t_ns - curve->knots.items[last].t_ns >
                                    2 * curve->cadence.step_ns + curve->cadence.poll_ns;
            if (change_w < 0 || has_paused)
                break;
            largest_w = fmax(largest_w, change_w);
        }

        last += last == first;
        double rise_w = fabs(watts_at(curve, last) - watts_at(curve, first));
        if (rise_w > 0.3 * highest_w)
            fewest_updates = fmin(fewest_updates, rise_w / largest_w);
    }

    double update_s = seconds_of(max_ns(curve->cadence.step_ns, curve->cadence.poll_ns));
    int64_t window_ns = ns_of(fewest_updates * update_s);
    return fewest_updates > 1.2 && window_ns <= LONGEST_WINDOW_NS ? window_ns : 0;
}

// An exponential average still owes its time constant times its reading. With that added, its
// integral is the true energy at each knot, as a counter's is.
static void undo_decay(struct curve *curve, double time_constant_s) {
    double watts = 0;
    for (size_t i = 0; i < curve->knots.count; i++) {
        struct knot *knot = &curve->knots.items[i];
        if (i + 1 < curve->knots.count)
            watts = watts_at(curve, i);
        // From halfway between two readings to the second.
        knot->joules += (time_constant_s + seconds_of(knot->slack_ns)) * watts;
        knot->t_ns += knot->slack_ns;
    }
    curve->is_gauge = false;
}

void curve_build(const struct series *series, const struct edges *edges, struct curve *curve) {
    enum channel_kind kind = series->channel->kind;
    struct builder builder = {
        .series = series, .edges = edges, .cadence = cadence_of(series, edges)};
    ARRAY_RESERVE(&builder.segments, series->count);
    if (kind == CHANNEL_COUNTER) {
        cut_counter(&builder);
    } else if (kind == CHANNEL_MEAN) {
        builder.cadence.step_ns = builder.cadence.poll_ns;
        cut_means(&builder);
    } else {
        cut_gauge(&builder);
    }

    find_impossible(&builder);
    if (kind == CHANNEL_GAUGE)
        find_glitches(&builder);
    find_doubtful(&builder);

    *curve = (struct curve){.cadence = builder.cadence, .is_gauge = kind == CHANNEL_GAUGE};
    join_segments(&builder, curve);
    free(builder.segments.items);

    if (!curve->is_gauge || curve->knots.count < 2)
        return;

    if (series->channel->decays)
        undo_decay(curve, seconds_of(series->channel->window_ns));
    else if (series->channel->window_ns)
        curve->window_ns = series->channel->window_ns;
    else
        curve->window_ns = guess_window_ns(curve);
}
