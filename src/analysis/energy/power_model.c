#include "analysis/energy/power_model.h"

#include <math.h>
#include <stdlib.h>

#include "base/units.h"

// The model's states. After these come the levels, then the energy at each open window's start.
enum { POWER, ENERGY, FIRST_LEVEL, MOST_WINDOWS = KALMAN_MOST_STATES - FIRST_LEVEL - MOST_LEVELS };

struct writer {
    const struct rail_model *rail;
    struct model *model;
    struct window tallied;
    size_t piece;
    int64_t now_ns;
    bool has_level[MOST_LEVELS];
};

static double square(double value) {
    return value * value;
}

// state[to] = keep * state[to] + gain * state[from] + noise
static struct instruction *assign(struct writer *writer, size_t to, double keep, size_t from,
                                  double gain, double variance) {
    ARRAY_PUSH(writer->model, (struct instruction){false, (uint8_t)to, (uint8_t)from,
                                                   KALMAN_NO_TALLY, keep, gain, variance});
    return ARRAY_LAST(writer->model);
}

static void loosen_power(struct writer *writer) {
    assign(writer, POWER, 1, POWER, 0, square(writer->rail->peak_w));
}

static void read_state(struct writer *writer, size_t state, double value, double variance) {
    ARRAY_PUSH(writer->model, (struct instruction){
                                  .is_reading = true, .to = (uint8_t)state, .variance = variance});
    ARRAY_PUSH(&writer->model->readings, value);
}

static double share_w(const struct writer *writer, enum parameter parameter) {
    const struct rail_model *rail = writer->rail;
    return rail->parameters[parameter] *
           rail->groups[rail->pieces->items[writer->piece].group].scale_w;
}

// How far a power may be from what is expected, before it is read. A sliver is expected to go on as
// the span before it, but may be idle. Short spans that repeat are averaged with their neighbours,
// so theirs can be well above the peak that shows.
static double prior_variance(const struct rail_model *rail, const struct piece *piece) {
    if (piece->is_sliver)
        return square(fmax(rail->groups[piece[-1].group].plain_w, rail->peak_w / 2) / 3);
    return square(piece->level == NO_LEVEL ? rail->spread_w : rail->peak_w);
}

static void enter_piece(struct writer *writer, size_t index) {
    const struct piece *piece = &writer->rail->pieces->items[writer->piece = index];
    if (piece->level == NO_LEVEL) {
        assign(writer, POWER, piece->is_sliver, POWER, 0, prior_variance(writer->rail, piece));
        return;
    }

    size_t level = FIRST_LEVEL + (size_t)piece->level;
    if (piece->is_first || !writer->has_level[piece->level])
        assign(writer, level, 0, level, 0, prior_variance(writer->rail, piece));
    writer->has_level[piece->level] = true;
    assign(writer, POWER, piece->is_sliver, level, 1, square(share_w(writer, BETWEEN_SPANS)));
}

// Within one piece. Splitting the time in halves integrates a random walk exactly.
static void elapse(struct writer *writer, int64_t to_ns) {
    if (to_ns <= writer->now_ns)
        return;
    double length_s = seconds_of(to_ns - writer->now_ns), step_s = writer->rail->step_s;
    double wander_w2 = square(share_w(writer, WANDER)) * length_s / step_s;
    double flicker_j2 = square(share_w(writer, FLICKER)) * length_s * step_s;
    bool is_tallied = writer->now_ns >= writer->tallied.from_ns && to_ns <= writer->tallied.to_ns;
    int32_t tally = is_tallied ? (int32_t)writer->piece : KALMAN_NO_TALLY;

    assign(writer, ENERGY, 1, POWER, length_s / 2, 0)->tally = tally;
    assign(writer, POWER, 1, POWER, 0, wander_w2);
    assign(writer, ENERGY, 1, POWER, length_s / 2, flicker_j2 + wander_w2 * square(length_s) / 12)
        ->tally = tally;
    writer->now_ns = to_ns;
}

static void advance_to(struct writer *writer, int64_t t_ns) {
    const struct pieces *pieces = writer->rail->pieces;
    while (writer->piece + 1 < pieces->count && pieces->items[writer->piece + 1].from_ns < t_ns) {
        elapse(writer, pieces->items[writer->piece + 1].from_ns);
        enter_piece(writer, writer->piece + 1);
    }
    elapse(writer, t_ns);
}

// When the update came, as nearly as its bracket and the jitter tell.
static struct window time_of(const struct rail_model *rail, const struct update *update) {
    int64_t jitter_ns = (int64_t)(rail->parameters[JITTER] * 1e9);
    return (struct window){max_ns(update->earliest_ns, update->likely_ns - jitter_ns),
                           min_ns(update->latest_ns, update->likely_ns + jitter_ns)};
}

static int64_t measured_ns(const struct rail_model *rail, const struct update *update) {
    struct window time = time_of(rail, update);
    return time.from_ns + (time.to_ns - time.from_ns) / 2 +
           (int64_t)(rail->parameters[SHIFT] * (double)update->shift_ns -
                     rail->parameters[DELAY] * 1e9);
}

static int64_t slack_ns(const struct rail_model *rail, const struct update *update) {
    struct window time = time_of(rail, update);
    return (time.to_ns - time.from_ns) / 2;
}

struct window power_model_window(const struct rail_model *rail, const struct update *update,
                                 const struct update *previous) {
    int64_t t_ns = measured_ns(rail, update), half_ns = (int64_t)(rail->parameters[WINDOW] * 5e8);
    if (!rail->is_gauge)
        return (struct window){
            previous && !update->follows_hole ? measured_ns(rail, previous) : t_ns, t_ns};
    if (update->is_merged)
        return (struct window){t_ns - (update->likely_ns - update->merged_from_ns), t_ns};
    return (struct window){t_ns - half_ns, t_ns + half_ns};
}

static double plain_watts(const struct rail_model *rail, size_t piece) {
    return rail->groups[rail->pieces->items[piece].group].plain_w;
}

// By how much an update within `slack_ns` of now exceeds one just now, on average, where an edge
// bends the curve in that time.
static double bend_j(const struct writer *writer, int64_t slack_ns) {
    const struct rail_model *rail = writer->rail;
    double joules = 0;
    for (size_t i = writer->piece; i <= writer->piece + 1 && i < rail->pieces->count; i++) {
        int64_t inside_ns = slack_ns - llabs(rail->pieces->items[i].from_ns - writer->now_ns);
        if (i > 0 && inside_ns > 0)
            joules += (plain_watts(rail, i) - plain_watts(rail, i - 1)) *
                      square(seconds_of(inside_ns)) / (4 * seconds_of(slack_ns));
    }
    return joules;
}

// Each reading is the energy since the last hole. An update at the wrong time gives one step too
// much and the next too little, which is just what noise on that running total does.
static void add_counter(struct writer *writer, struct update_range updates) {
    const struct rail_model *rail = writer->rail;
    double start_j = 0;
    int64_t start_ns = 0;
    for (const struct update *update = updates.first; update < updates.first + updates.count;
         update++) {
        if (update->is_merged)
            loosen_power(writer);
        advance_to(writer, measured_ns(rail, update));
        if (update == updates.first || update->follows_hole) {
            assign(writer, ENERGY, 0, ENERGY, 0, square(rail->peak_w * 100 * rail->step_s));
            start_j = update->value;
            start_ns = writer->now_ns;
        }

        // A gain is itself off when its update is, so a fast counter goes by its phase's power.
        bool is_fast = 8 * rail->update_s < rail->step_s;
        double stake_w = is_fast ? plain_watts(rail, writer->piece) : update->stake_w;
        stake_w = fmax(stake_w, rail->peak_w / 10);

        double timing_j = stake_w * seconds_of(slack_ns(rail, update));
        double noise_j = stake_w * rail->parameters[NOISE] * rail->update_s;
        double usual_j = start_j + rail->mean_w * seconds_of(writer->now_ns - start_ns);
        read_state(writer, ENERGY, update->value - usual_j - bend_j(writer, slack_ns(rail, update)),
                   square(timing_j) / 3 + square(noise_j));

        if (update->is_merged)
            loosen_power(writer);
    }
}

static bool is_edge_within(const struct writer *writer, int64_t reach_ns) {
    struct window piece = piece_window(writer->rail->pieces, writer->piece);
    return writer->now_ns - piece.from_ns < reach_ns || piece.to_ns - writer->now_ns < reach_ns;
}

struct open_window {
    int64_t from_ns;
    bool starts_at_edge;
};

// A wrong time matters only where it would move an edge into the window, or out of it.
static double gauge_variance(const struct writer *writer, const struct update *update,
                             struct open_window open) {
    const struct rail_model *rail = writer->rail;
    double variance = square(share_w(writer, NOISE));
    if (update->is_merged)
        return square(update->merged_error_w) + 1e-6 * variance;

    int64_t reach_ns = slack_ns(rail, update);
    if (!open.starts_at_edge && !is_edge_within(writer, reach_ns))
        return variance;

    double window_s = rail->parameters[WINDOW];
    double jump_w = update->stake_w * fmax(1, window_s / rail->step_s / 2);
    for (size_t i = writer->piece; i <= writer->piece + 1 && i < rail->pieces->count; i++)
        if (i > 0)
            jump_w = fmax(jump_w, fabs(plain_watts(rail, i) - plain_watts(rail, i - 1)));

    jump_w = fmin(rail->peak_w, jump_w);
    return variance + square(jump_w * fmin(1, seconds_of(reach_ns) / window_s)) / 3;
}

static size_t count_overlapping(const struct rail_model *rail, struct update_range updates) {
    size_t most = 1;
    for (size_t i = 0; i + most < updates.count; i++) {
        int64_t end_ns = power_model_window(rail, &updates.first[i], NULL).to_ns;
        while (i + most < updates.count && most < MOST_WINDOWS &&
               power_model_window(rail, &updates.first[i + most], NULL).from_ns < end_ns)
            most++;
    }
    return most;
}

// Windows overlap, so each keeps the energy at its start in a state of its own, taken in turn.
static void add_gauge(struct writer *writer, struct update_range updates) {
    const struct rail_model *rail = writer->rail;
    struct open_window open[MOST_WINDOWS];
    size_t ring = count_overlapping(rail, updates), first = FIRST_LEVEL + rail->pieces->levels;
    if (writer->model->states < first + ring)
        writer->model->states = first + ring;

    for (size_t opened = 0, closed = 0; closed < updates.count; closed++) {
        const struct update *update = &updates.first[closed];
        int64_t end_ns = power_model_window(rail, update, NULL).to_ns;
        for (; opened < updates.count && opened < closed + ring; opened++) {
            const struct update *next = &updates.first[opened];
            int64_t start_ns = power_model_window(rail, next, NULL).from_ns;
            if (opened > closed && start_ns >= end_ns)
                break;

            advance_to(writer, start_ns);
            if (opened == closed) // keeps the numbers small
                assign(writer, ENERGY, 0, ENERGY, 0, 0);
            if (next->is_merged)
                loosen_power(writer);

            assign(writer, first + opened % ring, 0, ENERGY, 1, 0);
            open[opened % ring] =
                (struct open_window){writer->now_ns, is_edge_within(writer, slack_ns(rail, next))};
        }

        struct open_window own = open[closed % ring];
        advance_to(writer, max_ns(end_ns, own.from_ns + US));
        double per_s = 1 / seconds_of(writer->now_ns - own.from_ns);
        assign(writer, first + closed % ring, -per_s, ENERGY, per_s, 0);
        read_state(writer, first + closed % ring, update->value - rail->mean_w,
                   gauge_variance(writer, update, own));
        if (update->is_merged)
            loosen_power(writer);
    }
}

void power_model_add(const struct rail_model *rail, struct update_range updates,
                     struct window tallied, struct model *model) {
    bool is_tallying = tallied.to_ns > tallied.from_ns;
    struct writer writer = {rail, model, tallied,
                            .now_ns = is_tallying ? tallied.from_ns : LONGEST_NS};
    if (updates.count)
        writer.now_ns =
            min_ns(writer.now_ns, power_model_window(rail, updates.first, NULL).from_ns);
    if (model->states < FIRST_LEVEL + rail->pieces->levels)
        model->states = FIRST_LEVEL + rail->pieces->levels;

    assign(&writer, POWER, 0, POWER, 0, square(rail->spread_w)); // in case it starts in a sliver
    enter_piece(&writer, pieces_seek(rail->pieces, writer.now_ns));
    if (rail->is_gauge)
        add_gauge(&writer, updates);
    else
        add_counter(&writer, updates);
    if (is_tallying)
        advance_to(&writer, tallied.to_ns);
}
