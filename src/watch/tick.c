#include "watch/tick.h"

#include <string.h>

// CPU time moves in steps of 10 ms, and an idle server may show two of them at once.
static const double IDLE_CPU_S = 0.025, BUSY_GPU_PCT = 50;
// More than a server needs for what follows an answer.
static const double UNRELAYED_CPUS = 0.5;
// After a pause, the tokens of all that time may take this many ticks to arrive.
enum { CATCH_UP_TICKS = 2 };
// A day goes on past midnight until the request that is running has been counted, up to this long.
enum { LONGEST_REQUEST_MS = 15 * 60 * 1000 };

bool cpu_shows_work(double cpu_s, double duration_s) {
    return cpu_s > IDLE_CPU_S * fmax(1, duration_s);
}

// A server that leaves the work to a GPU may need little CPU time, but not none.
static bool process_works(const struct tick *tick) {
    return cpu_shows_work(tick->cpu_s, (double)tick->duration_ms / 1e3) ||
           (tick->cpu_s > 0 && tick->gpu_load_pct >= BUSY_GPU_PCT);
}

static bool is_busy(const struct books *books, const struct tick *tick) {
    const struct activity *server = &tick->server;
    if (server->had_request || tick->relay.had_request)
        return true;

    // Some servers spin while they wait, so their own word counts for more than their CPU time.
    bool has_counted = server->output_tokens > 0 || server->prompt_tokens > 0;
    if (isnan(server->requests) || server->is_slow || has_counted)
        if (process_works(tick))
            return true;

    // A request came and went between two looks, unless these are the late tokens of earlier work.
    return has_counted && !books->uncounted_ms;
}

static enum watch_state state_of(const struct books *books, const struct tick *tick) {
    if (is_busy(books, tick))
        return WATCH_BUSY;
    if (tick->server.is_unloaded)
        return WATCH_UNLOADED;

    bool would_show = !isnan(tick->server.requests) || !isnan(tick->server.output_tokens) ||
                      !isnan(tick->relay.requests) || !isnan(tick->cpu_s);
    return would_show ? WATCH_IDLE : WATCH_UNKNOWN;
}

// The energy of requests that went around the relay must not be put on the tokens that it saw.
static struct activity tokens_of(const struct books *books, const struct tick *tick) {
    if (!isnan(tick->server.output_tokens))
        return tick->server;

    bool is_unrelayed = !tick->relay.had_request && !books->relay_had_request &&
                        tick->duration_ms > 0 && process_works(tick) &&
                        (tick->cpu_s > UNRELAYED_CPUS * (double)tick->duration_ms / 1e3 ||
                         tick->gpu_load_pct >= BUSY_GPU_PCT);
    return is_unrelayed ? NO_ACTIVITY : tick->relay;
}

// A server that has just started can answer through the relay before its counters are first read.
static void count_once(struct books *books, const struct tick *tick, struct activity *tokens) {
    bool is_from_server = !isnan(tick->server.output_tokens);
    if (is_from_server) {
        tokens->output_tokens -= fmin(tokens->output_tokens, books->relayed_output_tokens);
        tokens->prompt_tokens -= fmin(tokens->prompt_tokens, books->relayed_prompt_tokens);
    }

    if (is_from_server || (books->state == WATCH_UNLOADED && !books->relay_had_request)) {
        books->relayed_output_tokens = books->relayed_prompt_tokens = 0;
    } else {
        books->relayed_output_tokens += fmax(0, tokens->output_tokens);
        books->relayed_prompt_tokens += fmax(0, tokens->prompt_tokens);
    }
}

static void add_time_and_energy(double *totals, enum watch_state state, const struct tick *tick) {
    static const enum tally_total times[] = {[WATCH_UNLOADED] = TALLY_UNLOADED_MS,
                                             [WATCH_IDLE] = TALLY_IDLE_MS,
                                             [WATCH_BUSY] = TALLY_BUSY_MS},
                                  energies[] = {[WATCH_UNLOADED] = TALLY_UNLOADED_MJ,
                                                [WATCH_IDLE] = TALLY_IDLE_MJ,
                                                [WATCH_BUSY] = TALLY_BUSY_MJ};
    double duration_ms = (double)tick->duration_ms;
    totals[TALLY_WATCHED_MS] += duration_ms;
    if (state != WATCH_UNKNOWN)
        totals[times[state]] += duration_ms;
    if (isnan(tick->energy_mj))
        return;

    totals[TALLY_METERED_MS] += duration_ms;
    totals[TALLY_ENERGY_MJ] += tick->energy_mj;
    if (state != WATCH_UNKNOWN)
        totals[energies[state]] += tick->energy_mj;
}

static void add_tokens(struct books *books, const struct activity *tokens,
                       const struct tick *tick) {
    double *totals = books->tally.totals;
    enum watch_state state = books->state;
    double duration_ms = (double)tick->duration_ms;
    bool is_counted = !isnan(tokens->output_tokens);
    if (tokens->is_inexact || (!is_counted && (state == WATCH_BUSY || state == WATCH_UNKNOWN)))
        totals[TALLY_INEXACT_MS] += duration_ms;
    if (!is_counted)
        return;

    totals[TALLY_COUNTED_MS] += duration_ms;
    totals[TALLY_OUTPUT_TOKENS] += tokens->output_tokens;
    if (!isnan(tokens->prompt_tokens)) {
        totals[TALLY_PROMPT_COUNTED_MS] += duration_ms;
        totals[TALLY_PROMPT_TOKENS] += tokens->prompt_tokens;
    }

    if (!isnan(tick->energy_mj) && books->unpaired_ticks == 0) {
        totals[TALLY_PAIRED_MJ] += tick->energy_mj;
        totals[TALLY_PAIRED_BUSY_MJ] += state == WATCH_BUSY ? tick->energy_mj : 0;
        totals[TALLY_PAIRED_TOKENS] += tokens->output_tokens;
    }
}

static void note_uncounted_work(struct books *books, const struct activity *tokens,
                                int64_t duration_ms) {
    bool is_busy_now = books->state == WATCH_BUSY;
    books->waited_ms = is_busy_now ? 0 : books->waited_ms + duration_ms;
    bool goes_on = tokens->output_tokens == 0 && duration_ms > 0 &&
                   (is_busy_now || (books->uncounted_ms && books->waited_ms < LATEST_COUNT_MS));
    books->uncounted_ms = goes_on ? books->uncounted_ms + duration_ms : 0;
}

void books_add(struct books *books, const struct tick *tick) {
    struct tally *tally = &books->tally;
    struct activity tokens = tokens_of(books, tick);
    books->state = state_of(books, tick);
    count_once(books, tick, &tokens);
    add_time_and_energy(tally->totals, books->state, tick);
    add_tokens(books, &tokens, tick);

    // So a request's tokens and its joules fall on the same day.
    bool keeps_day =
        books->uncounted_ms && books->uncounted_ms < LONGEST_REQUEST_MS && tick->duration_ms > 0;
    if (!keeps_day)
        tally->day = tick->day;
    tally->number++;
    tally->unix_ms = tick->unix_ms;
    memcpy(tally->gauges, tick->gauges, sizeof tally->gauges);

    note_uncounted_work(books, &tokens, tick->duration_ms);
    books->relay_had_request = tick->relay.had_request;
    books->unpaired_ticks -= books->unpaired_ticks > 0;
    if (tick->duration_ms == 0 && books->has_begun)
        books->unpaired_ticks = CATCH_UP_TICKS;
    books->has_begun = true;
}
