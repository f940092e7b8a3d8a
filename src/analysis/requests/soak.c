#include "analysis/requests/soak.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/checks/checks.h"
#include "analysis/energy/phase_energy.h"
#include "analysis/readings.h"
#include "analysis/requests/gauges.h"
#include "analysis/throttling.h"
#include "base/stats.h"
#include "base/units.h"
#include "engines/requests.h"

enum { MOST_WINDOWS = 100000, MOST_PASSES = 10000, MOST_EMPTY_WINDOWS = 2000 };

static double ratio(double amount, double per) {
    return per > 0 ? amount / per : NAN;
}

static double milliseconds(int64_t from_ns, int64_t to_ns) {
    return (double)(to_ns - from_ns) / 1e6;
}

// Also frees the list.
static struct spread spread_of(struct numbers *values) {
    struct spread spread = {.mean = numbers_mean(values)};
    spread.p50 = numbers_quantile(values, 0.5);
    spread.p95 = numbers_quantile(values, 0.95);
    spread.p99 = numbers_quantile(values, 0.99);
    free(values->items);
    return spread;
}

// The soak's own questions to a server are no part of what a request costs. Nor is a stop of the
// soak, which takes the request that it held up with it.
static void list_upkeep(const struct requests *requests, const struct stretch *stretch,
                        struct windows *upkeep) {
    for (size_t i = stretch->first; i <= stretch->first + stretch->count && i < requests->count;
         i++) {
        const struct request *request = &requests->items[i];
        struct window window = {request->sent_ns, request->sent_ns};
        if (request->was_paused)
            window = (struct window){0, request->done_ns};
        else if (request->upkeep_s > 0)
            window.from_ns -= ns_of(request->upkeep_s);

        window.from_ns =
            max_ns(max_ns(window.from_ns, stretch->window.from_ns), i ? request[-1].done_ns : 0);
        window.to_ns = min_ns(window.to_ns, stretch->window.to_ns);
        if (window.to_ns > window.from_ns)
            ARRAY_PUSH(upkeep, window);
    }
}

static void measure_rates(const struct summary *summary, struct stretch *stretch) {
    const struct requests *requests = &summary->recording->requests;
    struct window window = stretch->window;
    double answers = 0, tokens = 0, length_s = seconds_of(window.to_ns - window.from_ns);
    for (size_t i = stretch->first; i <= stretch->first + stretch->count && i < requests->count;
         i++) {
        const struct request *request = &requests->items[i];
        int64_t inside_ns =
            min_ns(request->done_ns, window.to_ns) - max_ns(request->sent_ns, window.from_ns);
        if (inside_ns <= 0 || !request_is_timed(request))
            continue;
        double share = (double)inside_ns / (double)(request->done_ns - request->sent_ns);
        answers += share;
        tokens += share * request_tokens(request);
    }
    tokens = isnan(summary->soak->output_tokens) ? NAN : tokens;

    struct windows upkeep = {0};
    double joules = window_energy_j(&summary->rails, window);
    list_upkeep(requests, stretch, &upkeep);
    if (upkeep.count) {
        length_s -= windows_length_s(&upkeep);
        joules -= rails_energy_j(&summary->rails, upkeep.items, upkeep.count);
    }
    free(upkeep.items);

    double work_j = summary->scope_did_work && joules > 0 ? joules : NAN;
    stretch->requests_per_s = ratio(answers, length_s);
    stretch->tokens_per_s = ratio(tokens, length_s);
    stretch->power_w = ratio(joules, length_s);
    stretch->j_per_request = ratio(work_j, answers);
    stretch->j_per_token = ratio(work_j, tokens);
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

static void measure_stretch(struct summary *summary, struct stretch *stretch) {
    struct numbers latencies = {0};
    double decoded_tokens = 0, decode_s = 0;
    for (size_t i = stretch->first; i < stretch->first + stretch->count; i++) {
        const struct request *request = &summary->recording->requests.items[i];
        stretch->failed += request->error != NULL;
        if (request_is_timed(request))
            ARRAY_PUSH(&latencies, milliseconds(request->sent_ns, request->done_ns));

        struct decoding decoding = request_decoding(request);
        if (decoding.state != DECODING_UNSEEN && !request->was_paused) {
            decoded_tokens += decoding.tokens;
            decode_s += seconds_of(decoding.window.to_ns - decoding.window.from_ns);
        }
    }
    stretch->decode_tokens_per_s = ratio(decoded_tokens, decode_s);
    stretch->latency_ms = spread_of(&latencies);
    measure_rates(summary, stretch);
    measure_machine(summary, stretch);
}

static struct stretch stretch_of(const struct requests *requests, size_t first, size_t end) {
    const struct request *opening = &requests->items[first];
    return (struct stretch){.window = {opening->includes_load ? opening->done_ns : opening->sent_ns,
                                       requests->items[end - 1].done_ns},
                            .first = first,
                            .count = end - first};
}

// The last request's overhang lengthens the last window instead of making a sliver of its own.
static void cut_windows(struct summary *summary, int64_t length_ns) {
    const struct requests *requests = &summary->recording->requests;
    struct soak *soak = summary->soak;
    struct window whole = soak->whole.window;
    double most = fmin(MOST_WINDOWS, (double)requests->count + MOST_EMPTY_WINDOWS);
    length_ns = max_ns(length_ns, (whole.to_ns - whole.from_ns) / (int64_t)most + 1);
    size_t next = soak->whole.first;
    for (int64_t from_ns = whole.from_ns; next < requests->count; from_ns += length_ns) {
        bool is_last = from_ns + length_ns > ARRAY_LAST(requests)->sent_ns;
        struct stretch window = {{from_ns, is_last ? whole.to_ns : from_ns + length_ns}, next};
        while (next < requests->count && requests->items[next].done_ns <= window.window.to_ns)
            next++;
        window.count = next - window.first;
        window.is_complete = window.window.to_ns - from_ns >= length_ns;
        measure_stretch(summary, &window);
        ARRAY_PUSH(&soak->windows, window);
    }
}

static void cut_passes(struct summary *summary, double prompts) {
    const struct requests *requests = &summary->recording->requests;
    size_t stride = requests->count ? ARRAY_LAST(requests)->pass / (MOST_PASSES + 1) + 1 : 1;
    for (size_t first = summary->soak->whole.first, end = first; first < requests->count;
         first = end) {
        while (end < requests->count && requests->items[end].pass == requests->items[first].pass)
            end++;
        struct stretch pass = stretch_of(requests, first, end);
        pass.pass = requests->items[first].pass;
        if ((pass.pass - 1) % stride && end < requests->count)
            continue;
        pass.is_complete = (double)pass.count >= prompts;
        measure_stretch(summary, &pass);
        ARRAY_PUSH(&summary->soak->passes, pass);
    }
}

static void count_tokens(const struct requests *requests, struct soak *soak) {
    double prompt_tokens = 0, prefill_s = 0, timed_tokens = 0, decode_s = 0;
    bool has_answer = false;
    for (size_t i = soak->whole.first; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        if (request->error)
            continue;
        has_answer = true;
        soak->output_tokens += request_tokens(request);
        soak->tokens_are_inferred |= isnan(request->tokens) && !isnan(request_tokens(request));
        if (request->was_paused)
            continue;
        if (!isnan(request_prefill_tokens(request) + request->server_prefill_s)) {
            prompt_tokens += request->prompt_tokens;
            prefill_s += request->server_prefill_s;
        }
        // The prefill makes the first token, and the server's time is for the steps after it.
        if (request->tokens > 1 && request->server_decode_s > 0) {
            timed_tokens += request_tokens(request) - 1;
            decode_s += request->server_decode_s;
        }
    }
    soak->output_tokens = has_answer ? soak->output_tokens : NAN;
    soak->server_prefill_tokens_per_s = ratio(prompt_tokens, prefill_s);
    soak->server_decode_tokens_per_s = ratio(timed_tokens, decode_s);
}

static void measure_streams(const struct requests *requests, struct soak *soak) {
    struct numbers to_token = {0}, to_answer = {0}, between = {0};
    for (size_t i = soak->whole.first; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        struct decoding decoding = request_decoding(request);
        if (!request_is_timed(request))
            continue;
        bool counts = soak_first_token_counts(soak, request);
        if (request->first_token_ns && counts)
            ARRAY_PUSH(&to_token, milliseconds(request->sent_ns, request->first_token_ns));
        if (request->first_answer_ns && counts)
            ARRAY_PUSH(&to_answer, milliseconds(request->sent_ns, request->first_answer_ns));
        if (decoding.state != DECODING_UNSEEN && decoding.tokens > 0)
            ARRAY_PUSH(&between, milliseconds(decoding.window.from_ns, decoding.window.to_ns) /
                                     decoding.tokens);
    }
    soak->ttft_ms = spread_of(&to_token);
    soak->first_answer_ms = spread_of(&to_answer);
    soak->itl_ms = spread_of(&between);
}

static void measure_start(const struct summary *summary, struct soak *soak) {
    const struct requests *requests = &summary->recording->requests;
    const struct load *load = requests->loads.count ? &requests->loads.items[0] : NULL;
    struct window idle = {0, summary->window.from_ns};
    soak->load_s = load && load->state >= LOAD_SEEN ? seconds_of(load->to_ns - load->from_ns) : NAN;
    for (size_t i = 0; load && !isnan(soak->load_s) && i < summary->timeline.spans.count; i++) {
        const struct span *span = &summary->timeline.spans.items[i];
        if (span->role == ROLE_LOAD &&
            span->window.from_ns == load->from_ns) // marks may end it early
            soak->load_s = span->duration_s;
    }
    soak->restarts = load ? requests->loads.count - 1 : 0;
    soak->idle_temperature_c = gauge_range(&soak->gauges.temperature, idle).mean;
    soak->idle_clock_mhz = gauges_clock_mhz(&soak->gauges, idle);
}

void soak_measure(struct summary *summary) {
    const struct requests *requests = &summary->recording->requests;
    const json_t *plan = recording_soak_plan(summary->recording);
    if (!plan)
        return;
    struct soak *soak = summary->soak = alloc_zeroed(1, sizeof *soak);
    size_t first = 0;
    while (first < requests->count && requests->items[first].pass == 0)
        first++;
    soak->whole = first < requests->count
                      ? stretch_of(requests, first, requests->count)
                      : (struct stretch){{LONGEST_NS, LONGEST_NS}, .first = first};
    soak->whole.is_complete = !requests->stop_reason && recording_is_complete(summary->recording);
    gauges_choose(summary->recording, soak->whole.window, &soak->gauges);
    measure_start(summary, soak);
    soak_judge_prompts(summary->recording, soak);
    count_tokens(requests, soak);
    measure_streams(requests, soak);
    measure_stretch(summary, &soak->whole);
    cut_windows(summary, ns_of(json_number_at(plan, "window_s")));
    cut_passes(summary, json_number_at(plan, "prompts"));
    soak_score(requests, soak);
    soak_judge_speed(summary);
    soak_explain_speed(summary);
    check_soak(summary);
}

static void free_stretches(struct stretches *stretches) {
    for (size_t i = 0; i < stretches->count; i++)
        strings_free(&stretches->items[i].limits);
    free(stretches->items);
}

void soak_free(struct soak *soak) {
    if (!soak)
        return;
    strings_free(&soak->whole.limits);
    free_stretches(&soak->windows);
    free_stretches(&soak->passes);
    free(soak->gauges.clocks.items);
    free(soak->sustained.sentence);
    free(soak->prompts);
    free(soak->sets.items);
    free(soak->wrong.items);
    free(soak->changed.items);
    free(soak->failures.items);
    free(soak);
}
