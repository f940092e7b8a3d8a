// The rates of a soak and the state of its machine: over the whole, each window and each pass.
#include <stdlib.h>

#include "analysis/energy/phase_energy.h"
#include "analysis/readings.h"
#include "analysis/requests/bins.h"
#include "analysis/requests/steps.h"
#include "analysis/throttling.h"

// These bound the size of summary.json.
enum { MOST_WINDOWS = 100000, MOST_PASSES = 10000, MOST_EMPTY_WINDOWS = 2000 };

// Under load, a request that waits in a queue makes nothing, while others do.
void soak_add_tokens(const struct soak *soak, const struct request *request, struct bins *tokens) {
    struct window window = request_window(request);
    if (soak->is_load && request->was_paused) {
        bins_add(tokens, window, NAN);
        return;
    }

    if (soak->is_load && request_decoding(request).state == DECODING_SEEN)
        window = request_decoding(request).window;
    window.to_ns = min_ns(window.to_ns, soak->whole.window.to_ns);
    if (!request->includes_load && !request->was_paused)
        bins_add(tokens, window, request_tokens_made(request, soak->tokens_per_chunk));
}

// The soak's own questions to a server are no part of what a request costs. Nor is a stop of the
// soak, which takes the request that it held up with it.
static struct windows list_upkeep(const struct requests *requests, const struct stretch *stretch) {
    struct windows upkeep = {0};
    for (size_t i = stretch->first; i <= stretch->end && i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        struct window window = {request->sent_ns - ns_of(request->upkeep_s), request->sent_ns};
        if (request->was_paused)
            window = (struct window){0, request->done_ns};

        int64_t earliest_ns = max_ns(stretch->window.from_ns, i ? request[-1].done_ns : 0);
        window.from_ns = max_ns(window.from_ns, earliest_ns);
        window.to_ns = min_ns(window.to_ns, stretch->window.to_ns);
        if (window.to_ns > window.from_ns)
            ARRAY_PUSH(&upkeep, window);
    }
    return upkeep;
}

static void measure_rates(const struct summary *summary, double answers, double tokens,
                          struct stretch *stretch) {
    const struct soak *soak = summary->soak;
    double length_s = window_length_s(stretch->window);
    double joules = window_energy_j(&summary->rails, stretch->window);

    struct windows upkeep = {0};
    if (!soak->is_load)
        upkeep = list_upkeep(&summary->recording->requests, stretch);
    if (upkeep.count) {
        length_s -= windows_length_s(&upkeep);
        joules -= rails_energy_j(&summary->rails, upkeep.items, upkeep.count);
    }
    free(upkeep.items);

    if (isnan(soak->output_tokens))
        tokens = NAN;

    double work_j = summary->scope_did_work && joules > 0 ? joules : NAN;
    stretch->requests_per_s = ratio(answers, length_s);
    stretch->tokens_per_s = ratio(tokens, length_s);
    stretch->power_w = ratio(joules, length_s);
    stretch->j_per_request = ratio(work_j, answers);
    stretch->j_per_token = ratio(work_j, tokens);
}

static void measure_answers(struct summary *summary, struct stretch *stretch) {
    const struct requests *requests = &summary->recording->requests;
    struct soak *soak = summary->soak;
    double tokens = 0, decode_s = 0;
    for (size_t i = stretch->first; i < stretch->end; i++) {
        const struct request *request = &requests->items[i];
        stretch->count += !request->was_cut_off;
        stretch->failed += request_has_failed(request);

        struct decoding decoding = request_decoding(request);
        if (decoding.state != DECODING_UNSEEN && !request->was_paused) {
            tokens += decoding.tokens;
            decode_s += window_length_s(decoding.window);
        }
    }

    bool is_late = soak->client_lagged && isnan(soak->itl_ms.mean);
    stretch->decode_tokens_per_s = is_late ? NAN : ratio(tokens, decode_s);

    bool client_lagged = false;
    stretch->latency_ms = soak_latency_ms(requests, stretch, &client_lagged);
    soak->client_lagged |= client_lagged;
    // Each user waits for the client too, so it is the client that has set the pace.
    if (client_lagged && isnan(stretch->latency_ms.mean) && soak->traffic.rate_per_s == 0)
        stretch->requests_per_s = stretch->tokens_per_s = stretch->j_per_request =
            stretch->j_per_token = NAN;
}

static void measure_machine(struct summary *summary, struct stretch *stretch) {
    const struct soak_gauges *gauges = &summary->soak->gauges;
    struct gauge_range heat = gauge_range(&gauges->temperature, stretch->window);
    stretch->min_temperature_c = heat.min;
    stretch->temperature_c = heat.max;
    stretch->clock_mhz = gauges_clock_mhz(gauges, stretch->window);
    stretch->fan = gauge_range(&gauges->fan, stretch->window).max;

    struct phase limited = {0};
    throttling_measure(summary, &limited, &(struct windows){&stretch->window, 1});
    for (size_t i = 0; i < limited.figures.throttles.count; i++)
        strings_add_once(&stretch->limits, limited.figures.throttles.items[i].reason);
    free(limited.figures.throttles.items);
}

// Measures `count` stretches that follow each other, and are `width_ns` long but for the last.
static void measure_stretches(struct summary *summary, struct stretch *stretches, size_t count,
                              int64_t width_ns) {
    const struct stretch *last = &stretches[count - 1];
    struct window window = {stretches->window.from_ns, last->window.to_ns};
    struct bins answers = bins_make(window, width_ns, count);
    struct bins tokens = bins_make(window, width_ns, count);

    for (size_t i = stretches->first; i < last->end; i++) {
        const struct request *request = &summary->recording->requests.items[i];
        soak_add_tokens(summary->soak, request, &tokens);
        if (summary->soak->is_load && request->was_paused)
            bins_add(&answers, request_window(request), NAN);
        else if (request_is_timed(request))
            bins_add(&answers, request_window(request), 1);
    }

    for (size_t i = 0; i < count; i++) {
        measure_rates(summary, answers.amounts[i], tokens.amounts[i], &stretches[i]);
        measure_answers(summary, &stretches[i]);
        measure_machine(summary, &stretches[i]);
    }
    free(answers.amounts);
    free(tokens.amounts);
}

// What is answered after the last request was sent lengthens the last window, instead of making a
// sliver of its own.
static void cut_windows(struct summary *summary, int64_t width_ns) {
    const struct requests *requests = &summary->recording->requests;
    struct soak *soak = summary->soak;
    struct window whole = soak->whole.window;
    double most = fmin(MOST_WINDOWS, (double)requests->count + MOST_EMPTY_WINDOWS);
    width_ns = max_ns(width_ns, (whole.to_ns - whole.from_ns) / (int64_t)most + 1);
    int64_t last_sent_ns = requests_last_sent_ns(requests);

    for (size_t next = soak->whole.first; next < requests->count;) {
        int64_t from_ns = whole.from_ns + (int64_t)soak->windows.count * width_ns;
        int64_t to_ns = from_ns + width_ns > last_sent_ns ? whole.to_ns : from_ns + width_ns;
        struct stretch window = {
            {from_ns, to_ns}, next, .is_complete = to_ns - from_ns >= width_ns};
        while (next < requests->count &&
               min_ns(requests->items[next].done_ns, whole.to_ns) <= to_ns)
            next++;
        window.end = next;
        ARRAY_PUSH(&soak->windows, window);
    }

    if (soak->windows.count)
        measure_stretches(summary, soak->windows.items, soak->windows.count, width_ns);
}

static void cut_passes(struct summary *summary, double prompts) {
    const struct requests *requests = &summary->recording->requests;
    size_t stride = requests->count ? ARRAY_LAST(requests)->pass / (MOST_PASSES + 1) + 1 : 1;
    for (size_t first = summary->soak->whole.first, end = first; first < requests->count;
         first = end) {
        size_t number = requests->items[first].pass;
        while (end < requests->count && requests->items[end].pass == number)
            end++;
        if ((number - 1) % stride && end < requests->count)
            continue;

        struct stretch pass = {
            {request_start_ns(&requests->items[first]), requests->items[end - 1].done_ns},
            first,
            end,
            .pass = number,
            .is_complete = (double)(end - first) >= prompts};
        measure_stretches(summary, &pass, 1, LONGEST_NS);
        ARRAY_PUSH(&summary->soak->passes, pass);
    }
}

void soak_measure_stretches(struct summary *summary) {
    const json_t *plan = recording_soak_plan(summary->recording);
    measure_stretches(summary, &summary->soak->whole, 1, LONGEST_NS);
    cut_windows(summary, ns_of(json_number_at(plan, "window_s")));
    if (!summary->soak->is_load) // under load, the passes run into each other
        cut_passes(summary, json_number_at(plan, "prompts"));
}
