// Measures a soak, step by step, and counts its tokens.
#include "analysis/requests/soak.h"

#include <stdlib.h>

#include "analysis/checks/checks.h"
#include "analysis/figures.h"
#include "analysis/requests/steps.h"

// From when the first counted request was due until the last one ended.
static struct stretch whole_stretch(const struct requests *requests) {
    struct stretch whole = {{LONGEST_NS, LONGEST_NS}, .end = requests->count};
    for (size_t i = 0; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        if (request->pass == 0) {
            whole.first = i + 1;
            continue;
        }
        whole.window.from_ns = min_ns(whole.window.from_ns, request_start_ns(request));
        whole.window.to_ns = request->done_ns;
    }
    return whole;
}

static void measure_start(const struct summary *summary, struct soak *soak) {
    const struct requests *requests = &summary->recording->requests;
    struct window idle = {0, summary->window.from_ns};
    soak->idle_temperature_c = gauge_range(&soak->gauges.temperature, idle).mean;
    soak->idle_clock_mhz = gauges_clock_mhz(&soak->gauges, idle);
    soak->restarts = requests->loads.count ? requests->loads.count - 1 : 0;

    const struct load *load = requests->loads.items;
    soak->load_s = NAN;
    if (requests->loads.count == 0 || load->state < LOAD_SEEN)
        return;

    soak->load_s = seconds_of(load->to_ns - load->from_ns);
    for (size_t i = 0; i < summary->timeline.spans.count; i++) { // marks may end it early
        const struct span *span = &summary->timeline.spans.items[i];
        if (span->role == ROLE_LOAD && span->window.from_ns == load->from_ns)
            soak->load_s = span->duration_s;
    }
}

static void count_tokens(const struct requests *requests, struct soak *soak) {
    double answers = 0, answered_tokens = 0, prompt_tokens = 0;
    soak->tokens_per_chunk = requests_tokens_per_chunk(requests);

    for (size_t i = soak->whole.first; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        soak->output_tokens += request_tokens_made(request, soak->tokens_per_chunk);
        if (request->error)
            continue;

        answers++;
        answered_tokens += request_tokens(request);
        prompt_tokens += request_prompt_length(request);
        soak->input_tokens += request_input_tokens(request);
        soak->cached_tokens += request->cached_tokens;
        soak->tokens_are_inferred |= isnan(request->tokens) && !isnan(request_tokens(request));
    }

    soak->mean_prompt_tokens = ratio(prompt_tokens, answers);
    soak->mean_output_tokens = ratio(answered_tokens, answers);
    if (answers == 0)
        soak->input_tokens = soak->cached_tokens = soak->output_tokens = NAN;
}

static void measure_server_speeds(const struct requests *requests, struct soak *soak) {
    double prompt_tokens = 0, prefill_s = 0, decode_tokens = 0, decode_s = 0;
    for (size_t i = soak->whole.first; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        if (request->error || request->was_paused)
            continue;

        if (!isnan(request_prefill_tokens(request) + request->server_prefill_s)) {
            prompt_tokens += request->prompt_tokens;
            prefill_s += request->server_prefill_s;
        }
        // The prefill makes the first token, and the server's time is for the steps after it.
        if (request->tokens > 1 && request->server_decode_s > 0) {
            decode_tokens += request_tokens(request) - 1;
            decode_s += request->server_decode_s;
        }
    }

    soak->server_prefill_tokens_per_s = ratio(prompt_tokens, prefill_s);
    soak->server_decode_tokens_per_s = ratio(decode_tokens, decode_s);
}

// Where the client set the pace, the phases' rates are no more the server's than the soak's are.
static void withhold_phase_rates(struct summary *summary) {
    for (size_t i = 0; i <= summary->phases.count; i++) {
        struct phase *phase =
            i < summary->phases.count ? &summary->phases.items[i] : &summary->total;
        struct figures *figures = &phase->figures;
        figures->tokens_per_s = figures->tokens_per_s_stddev = figures->j_per_token = NAN;
        figures->net_j_per_token = figures->cost_per_million_tokens = NAN;
    }
}

void soak_measure(struct summary *summary) {
    const struct recording *recording = summary->recording;
    const struct requests *requests = &recording->requests;
    if (!recording_soak_plan(recording))
        return;

    struct soak *soak = summary->soak = alloc_zeroed(1, sizeof *soak);
    soak->traffic = traffic_from_json(recording_soak_plan(recording));
    soak->is_load = traffic_overlaps(&soak->traffic);
    soak->whole = whole_stretch(requests);
    if (soak->is_load)
        soak->whole.window.to_ns =
            min_ns(soak->whole.window.to_ns, requests_load_end_ns(recording));
    soak->whole.is_complete = !requests->stop_reason && recording_is_complete(recording);

    gauges_choose(recording, soak->whole.window, &soak->gauges);
    measure_start(summary, soak);
    soak_judge_prompts(recording, soak);
    count_tokens(requests, soak);
    measure_server_speeds(requests, soak);

    soak_measure_waits(requests, soak);
    soak_measure_stretches(summary);
    if (soak->client_lagged && isnan(soak->whole.requests_per_s))
        withhold_phase_rates(summary);

    soak_measure_goodput(requests, soak);
    soak_measure_load(requests, soak);
    soak_fit_marginal(summary, soak);
    soak->cost_per_million_tokens = figures_cost_per_million(summary, soak->whole.j_per_token);

    soak_score(recording, soak);
    soak_judge_speed(requests, soak);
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
    free(soak->grades.items);
    free(soak->action_grades.items);
    free(soak->wrong.items);
    free(soak->changed.items);
    free(soak->failures.items);
    free(soak);
}
