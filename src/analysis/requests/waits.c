// How long users waited, from when each request was due. A time that the client's own delay may
// have changed is withheld.
#include <stdlib.h>

#include "analysis/requests/steps.h"

// A time is given while the client's delay can have changed it by no more than this share. A few
// milliseconds are allowed in any case, since any program can be kept waiting for so long.
static const double LAG_SHARE = 0.05, ALLOWED_LAG_MS = 5, ALLOWED_ITL_LAG_MS = 1;

// Times as they were seen, and as short as they can truly have been.
struct times {
    struct numbers seen_ms, least_ms;
};

static void add_time(struct times *times, double ms, double lag_ms) {
    ARRAY_PUSH(&times->seen_ms, ms);
    ARRAY_PUSH(&times->least_ms, ms - fmax(0, lag_ms));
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

static double unless_late(double ms, double lag_ms, double allowed_ms, bool *client_lagged) {
    bool is_late = !isnan(ms) && lag_ms > fmax(allowed_ms, LAG_SHARE * ms);
    *client_lagged |= is_late;
    return is_late ? NAN : ms;
}

static struct spread withhold_late(struct spread ms, struct spread lag_ms, double allowed_ms,
                                   bool *client_lagged) {
    return (struct spread){unless_late(ms.mean, lag_ms.mean, allowed_ms, client_lagged),
                           unless_late(ms.p50, lag_ms.p50, allowed_ms, client_lagged),
                           unless_late(ms.p95, lag_ms.p95, allowed_ms, client_lagged),
                           unless_late(ms.p99, lag_ms.p99, allowed_ms, client_lagged)};
}

// Each statistic is judged alone, so one late moment costs the p99 and not the median. Also frees
// the times.
static struct spread summarise(struct times *times, double allowed_ms, bool *client_lagged) {
    struct spread seen = spread_of(&times->seen_ms), least = spread_of(&times->least_ms);
    struct spread lag = {seen.mean - least.mean, seen.p50 - least.p50, seen.p95 - least.p95,
                         seen.p99 - least.p99};
    return withhold_late(seen, lag, allowed_ms, client_lagged);
}

static double ms_since_due(const struct request *request, int64_t t_ns) {
    return (double)(t_ns - request->due_ns) / MS;
}

// What the client added to a time: by sending late, and at most `read_lag_s` by reading late.
static double lag_ms(const struct request *request, double read_lag_s) {
    return ms_since_due(request, request->sent_ns) + 1e3 * fmax(0, read_lag_s);
}

double soak_ttft_ms(const struct soak *soak, const struct request *request) {
    if (!request->first_token_ns || !soak_first_token_counts(soak, request))
        return NAN;
    return unless_late(ms_since_due(request, request->first_token_ns),
                       lag_ms(request, request->first_token_lag_s), ALLOWED_LAG_MS, &(bool){false});
}

struct spread soak_latency_ms(const struct requests *requests, const struct stretch *stretch,
                              bool *client_lagged) {
    struct times latency = {0};
    for (size_t i = stretch->first; i < stretch->end; i++) {
        const struct request *request = &requests->items[i];
        if (request_is_timed(request))
            add_time(&latency, ms_since_due(request, request->done_ns),
                     lag_ms(request, request->lag_s));
    }
    return summarise(&latency, ALLOWED_LAG_MS, client_lagged);
}

static double gap_quantile_ms(const struct gaps *gaps, double count, double fraction) {
    double rank = rint(fraction * (count - 1));
    size_t bucket = 0;
    for (double seen = gaps->counts[0]; seen <= rank && bucket + 1 < GAP_BUCKETS;)
        seen += gaps->counts[++bucket];
    return 1e3 * gaps_bucket_s(bucket);
}

static struct spread spread_of_gaps(const struct gaps *gaps) {
    double count = 0, sum_s = 0;
    for (size_t i = 0; gaps && i < GAP_BUCKETS; i++) {
        count += gaps->counts[i];
        sum_s += gaps->counts[i] * gaps_bucket_s(i);
    }

    if (!gaps || count == 0)
        return (struct spread){NAN, NAN, NAN, NAN};
    return (struct spread){1e3 * sum_s / count, gap_quantile_ms(gaps, count, 0.5),
                           gap_quantile_ms(gaps, count, 0.95), gap_quantile_ms(gaps, count, 0.99)};
}

static void measure_first_tokens(const struct requests *requests, struct soak *soak) {
    struct times to_token = {0}, to_answer = {0};
    struct numbers lags_ms = {0};
    for (size_t i = soak->whole.first; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        if (!request_is_timed(request) || !soak_first_token_counts(soak, request))
            continue;

        double late_ms = lag_ms(request, request->first_token_lag_s);
        if (!isnan(request->first_token_lag_s))
            ARRAY_PUSH(&lags_ms, late_ms);
        if (request->first_token_ns)
            add_time(&to_token, ms_since_due(request, request->first_token_ns), late_ms);

        if (request->first_answer_ns > request->first_token_ns)
            late_ms = lag_ms(request, request->lag_s);
        if (request->first_answer_ns)
            add_time(&to_answer, ms_since_due(request, request->first_answer_ns), late_ms);
    }

    soak->ttft_ms = summarise(&to_token, ALLOWED_LAG_MS, &soak->client_lagged);
    soak->first_answer_ms = summarise(&to_answer, ALLOWED_LAG_MS, &soak->client_lagged);
    soak->client_lag_ms = spread_of(&lags_ms);
}

static void measure_streams(const struct requests *requests, struct soak *soak) {
    struct times between = {0};
    double pause_s = NAN, least_pause_s = NAN;
    for (size_t i = soak->whole.first; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        struct decoding decoding = request_decoding(request);
        if (!request_is_timed(request) || decoding.state == DECODING_UNSEEN || decoding.tokens < 1)
            continue;

        add_time(&between, 1e3 * window_length_s(decoding.window) / decoding.tokens,
                 1e3 * request->lag_s / decoding.tokens);
        pause_s = fmax(pause_s, request->longest_pause_s);
        least_pause_s = fmax(least_pause_s, request->longest_pause_s - fmax(0, request->lag_s));
    }

    bool *lagged = &soak->client_lagged;
    soak->itl_ms = summarise(&between, ALLOWED_ITL_LAG_MS, lagged);
    soak->longest_pause_ms =
        unless_late(1e3 * pause_s, 1e3 * (pause_s - least_pause_s), ALLOWED_LAG_MS, lagged);
    // The first tokens are a sample of how late any chunk was read.
    soak->chunk_gap_ms =
        withhold_late(spread_of_gaps(requests->gaps), soak->client_lag_ms, ALLOWED_LAG_MS, lagged);
}

void soak_measure_waits(const struct requests *requests, struct soak *soak) {
    measure_first_tokens(requests, soak);
    measure_streams(requests, soak);
}

// Whether a request was within the --slo. It may lack a time, or be too near a limit for our lag.
enum outcome { MET, UNKNOWN, TOO_NEAR, MISSED };

static enum outcome judge_limit(int64_t limit_ns, double ms, double lag_ms) {
    double limit_ms = (double)limit_ns / MS;
    if (limit_ns == 0 || ms <= limit_ms)
        return MET;
    if (isnan(ms))
        return UNKNOWN;
    return ms - fmax(0, lag_ms) > limit_ms ? MISSED : TOO_NEAR;
}

static enum outcome judge_request(const struct soak *soak, const struct request *request) {
    if (request->error)
        return MISSED;

    // An answer that was not streamed reached its user all at once, at its end.
    int64_t first_ns = request->first_token_ns ? request->first_token_ns : request->done_ns;
    double ttft_ms = soak_first_token_counts(soak, request) ? ms_since_due(request, first_ns) : NAN;
    struct decoding decoding = request_decoding(request);
    double steps = decoding.tokens < 1 ? 1 : decoding.tokens;
    double itl_ms = request->first_token_ns ? 1e3 * window_length_s(decoding.window) / steps : 0;

    const struct slo *slo = &soak->traffic.slo;
    const enum outcome outcomes[] = {
        judge_limit(slo->ttft_ns, ttft_ms, lag_ms(request, request->first_token_lag_s)),
        judge_limit(slo->itl_ns, itl_ms, 1e3 * request->lag_s / steps),
        judge_limit(slo->latency_ns, ms_since_due(request, request->done_ns),
                    lag_ms(request, request->lag_s))};

    enum outcome worst = MET;
    for (size_t i = 0; i < COUNT_OF(outcomes); i++)
        if (outcomes[i] > worst)
            worst = outcomes[i];
    return worst;
}

// Leaving these out would hide the very stall or overload for which the user stopped the soak.
static bool had_missed_when_cut_off(const struct slo *slo, const struct request *request) {
    int64_t first_ns = request->first_token_ns ? request->first_token_ns : request->done_ns;
    double late_ms = lag_ms(request, request->lag_s);
    return request->was_cut_off && !request->was_paused &&
           (judge_limit(slo->ttft_ns, ms_since_due(request, first_ns), late_ms) == MISSED ||
            judge_limit(slo->latency_ns, ms_since_due(request, request->done_ns), late_ms) ==
                MISSED);
}

void soak_measure_goodput(const struct requests *requests, struct soak *soak) {
    const struct slo *slo = &soak->traffic.slo;
    double counts[MISSED + 1] = {0}, answers = 0;
    for (size_t i = soak->whole.first; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        if (request_is_timed(request) || request_has_failed(request))
            counts[judge_request(soak, request)]++;
        counts[MISSED] += had_missed_when_cut_off(slo, request);
        answers += request_is_timed(request);
    }

    // Those that cannot be judged count as missed, while they are too few to matter.
    double all = counts[MET] + counts[UNKNOWN] + counts[TOO_NEAR] + counts[MISSED];
    double harmless = LAG_SHARE * fmax(counts[MET], all / 10), met = counts[MET];
    soak->client_lagged |= counts[TOO_NEAR] > harmless;
    bool has_slo = slo->ttft_ns || slo->itl_ns || slo->latency_ns;
    if (!has_slo || fmax(counts[UNKNOWN], counts[TOO_NEAR]) > harmless)
        met = NAN;

    soak->slo_met_pct = 100 * ratio(met, all);
    soak->goodput_per_s = soak->whole.requests_per_s * met / fmax(1, answers);
}
