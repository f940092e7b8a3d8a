// The load that the server was really under, and whether it kept up with it.
#include <stdlib.h>

#include "analysis/requests/steps.h"

// A queue that only fills and empties by chance seldom grows in each quarter of the arrivals, to
// twice its length, and by a fiftieth of the time that passed.
enum { QUARTERS = 4, FEWEST_IN_QUARTER = 5 };
static const double QUARTER_GROWTH = 1.1, WHOLE_GROWTH = 2, LEAST_SLOPE = 0.02;

// A request that failed or was cut off had waited at least as long as it was open.
static void judge_overload(const struct requests *requests, struct window arrivals,
                           struct soak *soak) {
    struct numbers latencies_s[QUARTERS] = {0};
    for (size_t i = soak->whole.first; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        double share = seconds_of(request->due_ns - arrivals.from_ns) / window_length_s(arrivals);
        if (!request->was_cut_off && !request->was_paused)
            ARRAY_PUSH(&latencies_s[(size_t)fmax(0, fmin(share * QUARTERS, QUARTERS - 1))],
                       window_length_s(request_window(request)));
    }

    double medians_s[QUARTERS];
    bool kept_growing = true;
    for (size_t i = 0; i < QUARTERS; i++) {
        medians_s[i] = numbers_median(&latencies_s[i]);
        kept_growing &= latencies_s[i].count >= FEWEST_IN_QUARTER;
        kept_growing &= i == 0 || medians_s[i] > QUARTER_GROWTH * medians_s[i - 1];
        free(latencies_s[i].items);
    }

    double first_s = medians_s[0], last_s = medians_s[QUARTERS - 1];
    soak->first_latency_ms = 1e3 * first_s;
    soak->last_latency_ms = 1e3 * last_s;
    soak->is_overloaded = kept_growing && last_s > WHOLE_GROWTH * first_s &&
                          last_s - first_s > LEAST_SLOPE * window_length_s(arrivals);
}

void soak_measure_load(const struct requests *requests, struct soak *soak) {
    struct window arrivals = {soak->whole.window.from_ns, 0}, ended = arrivals;
    double open_s = 0, tokens = 0, answering_s = 0;
    for (size_t i = soak->whole.first; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        arrivals.to_ns = max_ns(arrivals.to_ns, request->due_ns);
        if (!request->was_cut_off)
            ended.to_ns = max_ns(ended.to_ns, request->due_ns);

        open_s += seconds_of(min_ns(request->done_ns, soak->whole.window.to_ns) -
                             max_ns(request->sent_ns, request_start_ns(request)));
        if (request_is_timed(request)) {
            tokens += request_tokens(request);
            answering_s += seconds_of(request->done_ns - request->due_ns);
        }
    }

    soak->mean_open_requests = ratio(open_s, window_length_s(soak->whole.window));
    soak->user_tokens_per_s = isnan(soak->whole.latency_ms.mean) ? NAN : ratio(tokens, answering_s);
    soak->offered_per_s = NAN;
    if (soak->traffic.rate_per_s == 0)
        return;

    double intervals = (double)(requests->count - soak->whole.first) - 1;
    soak->offered_per_s = ratio(intervals, window_length_s(arrivals));
    judge_overload(requests, ended, soak);
}
