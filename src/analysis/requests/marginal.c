// The joules that one more input token, or one more output token, adds under load.
//
// Each stretch of time is one equation: its joules are a constant, plus so much for each input
// token and so much for each output token that the server worked on. The mix of the two differs
// from stretch to stretch, so least squares tells them apart. tests/analysis/test_load.py holds the
// intervals to simulated servers.
#include <stdlib.h>

#include "analysis/requests/bins.h"
#include "analysis/requests/steps.h"

enum { FEWEST_STRETCHES = 12, MOST_STRETCHES = 100 };
// We do not see when within a request its joules were spent, so a stretch must hold several
// requests end to end. It must also hold several of the sensor's steps.
enum { REQUESTS_IN_STRETCH = 6, STEPS_IN_STRETCH = 5 };
// What that leaves of a bias, and what a straight line misses, as a share of the figure.
static const double MODEL_ERROR = 0.05;
// A figure is given if its error is under half of it, or would be a twentieth of all the joules.
static const double USELESS = 0.5, NEGLIGIBLE = 0.05;

enum { INPUT, OUTPUT, JOULES, COLUMNS };

// When the server worked on a request, which leaves out its time in a queue.
static struct window work_window(const struct request *request, double s_per_input_token) {
    double prefill_s = request->server_prefill_s;
    if (isnan(prefill_s))
        prefill_s = s_per_input_token * request->prompt_tokens;
    return (struct window){max_ns(request->sent_ns, request->first_token_ns - ns_of(prefill_s)),
                           request->done_ns};
}

// The quickest prefill did not wait in a queue.
static double least_s_per_input_token(const struct requests *requests, size_t first) {
    double least_s = INFINITY;
    for (size_t i = first; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        if (request->first_token_ns)
            least_s = fmin(least_s, seconds_of(request->first_token_ns - request->sent_ns) /
                                        request->prompt_tokens);
    }
    return least_s;
}

static double shortest_stretch_s(const struct summary *summary, double s_per_input_token) {
    const struct requests *requests = &summary->recording->requests;
    const struct stretch *whole = &summary->soak->whole;
    double work_s = 0;
    for (size_t i = whole->first; i < whole->end; i++)
        work_s += window_length_s(work_window(&requests->items[i], s_per_input_token));

    double length_s = REQUESTS_IN_STRETCH * work_s / (double)(whole->end - whole->first);
    for (size_t i = 0; i < summary->rails.count; i++) {
        const struct rail *rail = &summary->rails.items[i];
        if (rail->in_scope)
            length_s =
                fmax(length_s, STEPS_IN_STRETCH * seconds_of(curve_resolution_ns(&rail->curve)));
    }
    return length_s;
}

// A failed request leaves its stretches unknown. Both kinds of token are spread over the same time,
// so only the requests' lengths can tell them apart, and no guess at their timing.
static void fill_columns(const struct summary *summary, double s_per_input_token,
                         struct bins *columns) {
    const struct requests *requests = &summary->recording->requests;
    for (size_t i = summary->soak->whole.first; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        struct window window = work_window(request, s_per_input_token);
        if (request->error && !request->first_token_ns)
            continue;

        bool is_known = request_is_timed(request);
        bins_add(&columns[INPUT], window, is_known ? request->prompt_tokens : NAN);
        bins_add(&columns[OUTPUT], window, request_tokens(request));
    }

    for (size_t i = 0; i < columns[JOULES].count; i++) {
        struct window window = bins_window(&columns[JOULES], i);
        columns[JOULES].amounts[i] = rails_energy_j(&summary->rails, &window, 1);
    }
}

// The sums of the products of each two columns, about the point through which the plane must pass.
struct moments {
    size_t count;
    double means[COLUMNS], products[COLUMNS][COLUMNS];
};

static bool is_known(const struct bins *columns, size_t row) {
    return !isnan(columns[INPUT].amounts[row] + columns[OUTPUT].amounts[row] +
                  columns[JOULES].amounts[row]);
}

// `idle_j` is the constant of each equation, or NaN to fit it too.
static struct moments sum_moments(const struct bins *columns, double idle_j) {
    struct moments moments = {0};
    for (size_t row = 0; row < columns->count; row++) {
        if (!is_known(columns, row))
            continue;
        moments.count++;
        for (size_t i = 0; i < COLUMNS; i++)
            moments.means[i] +=
                (columns[i].amounts[row] - moments.means[i]) / (double)moments.count;
    }

    const double *origin = isnan(idle_j) ? moments.means : (double[COLUMNS]){[JOULES] = idle_j};
    for (size_t row = 0; row < columns->count; row++)
        for (size_t i = 0; i < COLUMNS && is_known(columns, row); i++)
            for (size_t j = 0; j < COLUMNS; j++)
                moments.products[i][j] +=
                    (columns[i].amounts[row] - origin[i]) * (columns[j].amounts[row] - origin[j]);
    return moments;
}

// Leaves both results as they are if the figure would be useless.
static void solve(const struct moments *moments, size_t kind, double *joules, double *error_j) {
    const double(*sum)[COLUMNS] = moments->products;
    size_t other = kind == INPUT ? OUTPUT : INPUT, degrees = moments->count - COLUMNS;

    // What the other kind of token explains is taken out first.
    double spread = sum[kind][kind] - sum[kind][other] * sum[kind][other] / sum[other][other];
    double shared = sum[kind][JOULES] - sum[kind][other] * sum[other][JOULES] / sum[other][other];
    double left = sum[JOULES][JOULES] - sum[other][JOULES] * sum[other][JOULES] / sum[other][other];
    if (!(spread > 1e-6 * sum[kind][kind]))
        return;

    double slope = shared / spread, variance = fmax(0, left - slope * shared) / (double)degrees;
    double error = student_t(0.05, degrees) * sqrt(variance / spread) + MODEL_ERROR * fabs(slope);
    bool is_negligible = error * moments->means[kind] < NEGLIGIBLE * moments->means[JOULES];
    if (error < USELESS * slope || (is_negligible && slope + error > 0)) {
        *joules = fmax(0, slope);
        *error_j = error;
    }
}

// A server that is never short of work fills every stretch, so the stretches cannot show what it
// would draw without any.
static bool is_always_busy(const struct soak *soak) {
    return soak->traffic.rate_per_s == 0 || soak->is_overloaded;
}

static const char *find_obstacle(const struct summary *summary) {
    const struct soak *soak = summary->soak;
    if (!soak->is_load)
        return "the requests did not overlap, so see the phases prefill and decode";
    if (isnan(soak->whole.j_per_token))
        return "the joules per token are unknown";
    if (soak->traffic.turns > 1)
        return "what a token costs changes as a conversation grows";
    if (isnan(soak->input_tokens))
        return "the server did not say how many input tokens it processed";
    if (is_always_busy(soak) && isnan(summary->idle_power_w))
        return "the idle power is unknown; leave --idle on";
    return NULL;
}

void soak_fit_marginal(const struct summary *summary, struct soak *soak) {
    struct marginal *marginal = &soak->marginal;
    *marginal = (struct marginal){NAN, NAN, NAN, NAN, find_obstacle(summary)};
    if (marginal->reason)
        return;

    // The drain at the end is left out, because fewer users share each step then.
    const struct requests *requests = &summary->recording->requests;
    struct window steady = {soak->whole.window.from_ns, requests_last_sent_ns(requests)};
    double s_per_input_token = least_s_per_input_token(requests, soak->whole.first);
    double count = window_length_s(steady) / shortest_stretch_s(summary, s_per_input_token);
    struct bins columns[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++)
        columns[i] = bins_divide(steady, fmin(count, MOST_STRETCHES));
    fill_columns(summary, s_per_input_token, columns);

    double idle_j = summary->idle_power_w * seconds_of(columns->width_ns);
    struct moments moments = sum_moments(columns, is_always_busy(soak) ? idle_j : NAN);
    for (size_t i = 0; i < COLUMNS; i++)
        free(columns[i].amounts);
    if (moments.count < FEWEST_STRETCHES) {
        marginal->reason = "the soak was too short";
        return;
    }

    solve(&moments, INPUT, &marginal->input_j, &marginal->input_error_j);
    solve(&moments, OUTPUT, &marginal->output_j, &marginal->output_error_j);
    if (isnan(marginal->input_j + marginal->output_j))
        marginal->reason = "the lengths varied too little for so short a soak; give "
                           "--prompt-tokens and --output-tokens wide ranges, or soak for longer";
}
