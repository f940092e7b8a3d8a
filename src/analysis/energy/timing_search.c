#include "analysis/energy/timing_search.h"

#include <math.h>
#include <stdlib.h>

#include "base/units.h"

enum { MOST_CANDIDATES = 200, MOST_WINDOWS_OPEN = 16 };

static const double LONGEST_WINDOW_S = 4;

struct candidates {
    double values[MOST_CANDIDATES];  // in ascending order
    double weights[MOST_CANDIDATES]; // their probabilities, up to a factor
    size_t count;
};

struct delay_prior delay_prior_of(const struct channel *channel, struct cadence cadence) {
    double uncertainty_s = seconds_of(min_ns(cadence.step_ns, cadence.poll_ns)) + 0.003;
    if (channel->has_other_clock)
        return (struct delay_prior){uncertainty_s / 3, 3, 0.8, -30, 30, true};
    if (channel->kind == CHANNEL_MEAN) // it is stamped when it is printed
        return (struct delay_prior){0.01, 1, 0, -0.03, 0.03};
    if (channel->kind == CHANNEL_COUNTER && cadence.step_ns == channel->update_ns) // such as RAPL
        return (struct delay_prior){1, 1};
    if (channel->component == COMPONENT_SYSTEM)
        return (struct delay_prior){uncertainty_s / 3, 1.5, 0.6, -uncertainty_s, 10};
    return (struct delay_prior){uncertainty_s / 3, 0.4, 0.3, -uncertainty_s, 2.5};
}

static double laplace_below(double x, double scale) {
    return x < 0 ? exp(x / scale) / 2 : 1 - exp(-x / scale) / 2;
}

static double prior_below(const struct delay_prior *prior, double delay_s) {
    double far = laplace_below(delay_s, prior->far_s);
    if (!prior->may_be_early)
        far = fmax(0, 2 * far - 1);
    return prior->far_share * far + (1 - prior->far_share) * laplace_below(delay_s, prior->near_s);
}

// The probability that the model's delay lies in this range.
static double prior_between(const struct timing_search *search, double from_s, double to_s) {
    double own_s = search->evidence->rail->parameters[WINDOW] / 2;
    return 1e-12 + prior_below(&search->prior, to_s - own_s) -
           prior_below(&search->prior, from_s - own_s);
}

// The model pays at each edge for allowing any change there. Without a refund, it would favour a
// delay that moves an uneventful edge out of the readings.
static double refund_for_edges(const struct timing_search *search) {
    const struct rail_model *rail = search->evidence->rail;
    const double *parameters = rail->parameters;
    double share = hypot(hypot(parameters[WANDER], parameters[FLICKER]), parameters[NOISE]);
    double refund = 0;

    for (size_t end = 0;
         end < COUNT_OF(search->evidence->ends) && search->evidence->ends[end].count; end++) {
        struct update_range range = search->evidence->ends[end];
        int64_t from_ns = power_model_window(rail, range.first, NULL).from_ns;
        int64_t to_ns = power_model_window(rail, &range.first[range.count - 1], NULL).to_ns;
        size_t last = pieces_seek(rail->pieces, to_ns);

        for (size_t i = pieces_seek(rail->pieces, from_ns) + 1; i <= last; i++) {
            const struct piece *piece = &rail->pieces->items[i];
            // Edges within one step are paid for together.
            bool is_apart = seconds_of(piece->from_ns - piece[-1].from_ns) > rail->step_s;
            if (is_apart && !piece->is_sliver && (piece->level == NO_LEVEL || piece->is_first))
                refund +=
                    fmax(0, log(rail->spread_w / (share * rail->groups[piece->group].scale_w)));
        }
    }
    return refund;
}

static void offer(struct candidates *candidates, double value) {
    if (candidates->count < MOST_CANDIDATES)
        candidates->values[candidates->count++] = value;
}

// The value of `index`, and halfway to each neighbour.
static void cell_of(const struct candidates *candidates, size_t index, double *from, double *to) {
    const double *values = candidates->values;
    *from = (values[index] + values[index > 0 ? index - 1 : index]) / 2;
    *to = (values[index] + values[index + 1 < candidates->count ? index + 1 : index]) / 2;
}

static void set_timing(struct timing_search *search, enum parameter parameter, double value) {
    double *parameters = search->evidence->rail->parameters;
    if (parameter == WINDOW && search->holds_window_end)
        parameters[DELAY] += (value - parameters[WINDOW]) / 2;
    parameters[parameter] = value;
}

// Keeps the best candidate for the delay or the window, and weighs them all. The model is never
// quite true, so a candidate loses only half as much as its misfit says.
static void scan(struct timing_search *search, enum parameter parameter,
                 struct candidates *candidates) {
    double *parameters = search->evidence->rail->parameters;
    double best = parameters[parameter], best_cost = INFINITY, least_cost = INFINITY;
    for (size_t i = 0; i < candidates->count; i++) {
        set_timing(search, parameter, candidates->values[i]);
        double from_s = parameters[DELAY] - 1e-4, to_s = parameters[DELAY] + 1e-4;
        if (parameter == DELAY && candidates->count > 1)
            cell_of(candidates, i, &from_s, &to_s);
        double misfit = evidence_misfit(search->evidence, NULL) - refund_for_edges(search);
        double cost = misfit / 2 - log(prior_between(search, from_s, to_s));
        if (parameters[WINDOW] != search->expected_window_s)
            cost += search->is_window_declared ? 3 : 1;
        cost += parameters[SHIFT] * parameters[SHIFT] / 4;

        candidates->weights[i] = cost;
        least_cost = fmin(least_cost, cost);
        if (cost + log(to_s - from_s) < best_cost) {
            best_cost = cost + log(to_s - from_s);
            best = candidates->values[i];
        }
    }

    set_timing(search, parameter, best);
    for (size_t i = 0; i < candidates->count; i++)
        candidates->weights[i] = exp(least_cost - candidates->weights[i]);
}

// Evenly spaced quantiles, taken in strides so that two parameters' draws do not rise together.
static void draw_from(const struct candidates *candidates, size_t stride, double *draws) {
    double sum = 0, below = 0;
    for (size_t i = 0; i < candidates->count; i++)
        sum += candidates->weights[i];
    for (size_t draw = 0, i = 0; draw < SPLIT_DRAWS; draw++) {
        double wanted = sum * ((double)draw + 0.5) / SPLIT_DRAWS;
        while (i + 1 < candidates->count && below + candidates->weights[i] < wanted)
            below += candidates->weights[i++];
        draws[draw * stride % SPLIT_DRAWS] = candidates->values[i];
    }
}

void timing_scan_all_delays(struct timing_search *search, double stride_s, double *draws) {
    struct candidates candidates = {0};
    double expected_s = search->evidence->rail->parameters[WINDOW] / 2;
    int first = (int)(search->prior.lowest_s / stride_s);
    for (int i = first; i * stride_s <= search->prior.highest_s; i++)
        offer(&candidates, expected_s + i * stride_s);
    scan(search, DELAY, &candidates);
    draw_from(&candidates, 1, draws);
}

void timing_scan_near_delays(struct timing_search *search, double reach_s, double *draws) {
    enum { SIDE = 10 };
    struct candidates candidates = {0};
    double delay_s = search->evidence->rail->parameters[DELAY];
    for (int i = -SIDE; i <= SIDE; i++) {
        double distance_s = reach_s * (double)(abs(i) * i * i) / (SIDE * SIDE * SIDE);
        offer(&candidates, delay_s + (i < 0 ? -distance_s : distance_s));
    }
    scan(search, DELAY, &candidates);
    draw_from(&candidates, 1, draws);
}

void timing_scan_windows(struct timing_search *search, double spacing_s, bool is_close,
                         double *draws) {
    static const double near[] = {0.25, 0.5, 0.71, 0.84, 0.93, 1, 1.07, 1.19, 1.41, 2};
    struct candidates candidates = {0};
    double window_s = search->evidence->rail->parameters[WINDOW];
    double longest_s = fmax(window_s, fmin(LONGEST_WINDOW_S, MOST_WINDOWS_OPEN * spacing_s));
    offer(&candidates, SHORTEST_WINDOW_S);

    if (!is_close || window_s == SHORTEST_WINDOW_S)
        window_s = fmax(window_s, search->evidence->rail->step_s / 2);

    for (size_t i = 0; i < COUNT_OF(near); i++) {
        double tried_s = window_s * (is_close ? near[i] : near[i] * near[i]);
        if (tried_s > SHORTEST_WINDOW_S && tried_s <= longest_s)
            offer(&candidates, tried_s);
    }

    scan(search, WINDOW, &candidates);
    draw_from(&candidates, 7, draws);
}

// A standard deviation is 0.3 of the range in which the age must lie.
void timing_scan_shifts(struct timing_search *search, double *draws) {
    struct candidates candidates = {0};
    for (int i = -8; i <= 8; i++)
        offer(&candidates, i / 5.0);
    scan(search, SHIFT, &candidates);
    draw_from(&candidates, 5, draws);
}
