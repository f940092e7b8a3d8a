// What a soak's reader should know before trusting its figures.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/checks/checks.h"
#include "base/stats.h"
#include "engines/requests.h"

static void check_speed(struct summary *summary) {
    const struct sustained *sustained = &summary->soak->sustained;
    bool is_throttling = sustained->cause == CAUSE_HEAT || sustained->cause == CAUSE_UNDER_VOLTAGE;
    for (size_t i = 0; is_throttling && i < summary->warnings.count; i++)
        if (summary->warnings.items[i].kind == WARNING_THROTTLED)
            return;

    if (sustained->trend == TREND_FELL)
        warn(&summary->warnings, is_throttling ? WARNING_THROTTLED : WARNING_SLOWED, "total",
             "The speed fell by %.0f%% (cause: %s)%s", -sustained->change_pct,
             sustained->cause ? slowdown_cause_name(sustained->cause) : "none seen",
             sustained->after.from_ns <= summary->soak->whole.window.from_ns
                 ? " during the warm-up, so the tables show only the slowed device. A smaller "
                   "--warmup would show the fall."
                 : ", so figures over the whole soak mix two states. Quote the sustained speed, or "
                   "the last windows.");
}

static void check_outcome(struct summary *summary) {
    const struct soak *soak = summary->soak;
    const char *stop_reason = summary->recording->requests.stop_reason;
    if (stop_reason)
        warn(&summary->warnings, WARNING_STOPPED, "total", "The soak ended early: %s.%s",
             stop_reason,
             soak->sets.count && !soak->asked_every_prompt
                 ? " Accuracy covers only the prompts that were asked."
                 : "");

    if (soak->whole.failed)
        warn(&summary->warnings, WARNING_FAILED_REQUESTS, "total",
             "%zu of %zu requests failed, and are left out of the latency.%s", soak->whole.failed,
             soak->whole.count,
             soak->sets.count ? " They are scored as wrong, unless an outage or the size of the "
                                "context was to blame."
                              : "");

    if (soak->unanswered_prompts)
        warn(
            &summary->warnings, WARNING_OUTAGE, "total",
            "%zu prompts were asked only while the server was unavailable, so they are not scored. "
            "A longer soak would ask them again.",
            soak->unanswered_prompts);

    if (summary->recording->requests.was_out_of_step)
        warn(&summary->warnings, WARNING_OUT_OF_STEP, "total",
             "The worker gave more answers than it had requests, so some may have been taken for "
             "the wrong prompts, and nothing is scored. Print one line with \"output\" or "
             "\"error\" for each request, and logs to stderr.");

    if (soak->changed.count)
        warn(&summary->warnings, WARNING_ANSWERS_CHANGED, "total",
             "%zu of %zu prompts got another answer in a later pass, so the passes did different "
             "work. Sampling does that. At temperature 0, so can a prompt cache, batching with "
             "other requests, or unstable hardware.",
             soak->changed.count, summary->recording->requests.prompts.count);
}

static void check_streams(struct summary *summary) {
    const struct requests *requests = &summary->recording->requests;
    size_t after_hidden = 0, unseen = 0, uncounted = 0;
    for (size_t i = summary->soak->whole.first; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        uncounted += request->has_long_chunks && !request->error;
        if (!request->is_from_server || request->was_paused || !(request_tokens(request) > 1))
            continue;
        after_hidden += request_decoding(request).state == DECODING_AFTER_HIDDEN;
        unseen += request_decoding(request).state == DECODING_UNSEEN;
    }

    if (uncounted)
        warn(&summary->warnings, WARNING_NO_TOKEN_COUNTS, "total",
             "In %zu answers the server gave no token count and sent several words in a chunk, so "
             "their tokens are unknown, and so are the soak's tokens/s and J/token.",
             uncounted);

    if (summary->soak->tokens_are_inferred)
        warn(
            &summary->warnings, WARNING_INFERRED, summary->soak->is_load ? "requests" : "decode",
            "The server gave no token counts, so each chunk was taken for one token. If its chunks "
            "hold more, the speeds are too low and J/token too high.");

    if (after_hidden)
        warn(&summary->warnings, WARNING_INFERRED, "prefill+reasoning",
             "In %zu answers the server counted reasoning that it did not send, so the boundary "
             "between prefill and decode is not visible. ITL and decode cover the tokens that were "
             "sent.",
             after_hidden);

    if (unseen)
        warn(&summary->warnings, WARNING_INFERRED, "requests",
             "In %zu answers the boundary between prefill and decode is not visible, because the "
             "text came all at once or most tokens were never sent. They have no time between "
             "tokens (ITL), and their speed includes the prefill.",
             unseen);
}

// What the server's cache did to the counted answers, or may have done.
struct cache_effect {
    size_t answers, without_rate, without_ttft;
    double cached_tokens, processed_tokens; // where the server counts both
};

static struct cache_effect find_cache_effect(const struct summary *summary) {
    const struct requests *requests = &summary->recording->requests;
    struct cache_effect effect = {0};
    for (size_t i = summary->soak->whole.first; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        if (request->error || !request->is_from_server)
            continue;

        effect.answers++;
        effect.without_rate += !summary->soak->is_load && !isnan(request->prompt_tokens) &&
                               isnan(request_prefill_tokens(request)) &&
                               (request->first_token_ns || !isnan(request->server_prefill_s));
        effect.without_ttft +=
            request->first_token_ns && !soak_first_token_counts(summary->soak, request);

        if (!isnan(request->cached_tokens + request->prompt_tokens)) {
            effect.cached_tokens += request->cached_tokens;
            effect.processed_tokens += request->prompt_tokens;
        }
    }
    return effect;
}

static void check_prompt_cache(struct summary *summary) {
    const struct soak *soak = summary->soak;
    struct cache_effect effect = find_cache_effect(summary);
    // A conversation is meant to be served from the cache.
    bool is_counted =
        effect.cached_tokens > 0.05 * effect.processed_tokens && soak->traffic.turns <= 1;
    if (!is_counted && !effect.without_rate && !effect.without_ttft)
        return;

    struct text message = {0};
    if (is_counted)
        text_addf(&message, "The server took %.0f%% of the prompts' tokens from its cache.",
                  100 * effect.cached_tokens / (effect.cached_tokens + effect.processed_tokens));
    else
        text_add(&message, "The server may have taken part of the prompts from its cache, and it "
                           "does not say how much.");

    if (effect.without_rate)
        text_addf(&message, " Prefill's speed and J/token leave out %zu of %zu answers.",
                  effect.without_rate, effect.answers);
    if (effect.without_ttft)
        text_addf(&message, " TTFT leaves out %zu of %zu answers.", effect.without_ttft,
                  effect.answers);

    if (soak->allows_prompt_cache)
        text_add(&message, " TTFT may be shorter than for a new prompt, as --prompt-cache allows.");
    else if (soak->sets.count)
        text_add(&message, " Scored prompts are never changed to defeat a cache. To measure "
                           "prefill, soak long prompts that have no targets.");
    else if (effect.without_rate)
        text_add(&message, " Longer prompts would outweigh the chat template, which stays cached.");
    warn(&summary->warnings, WARNING_PROMPT_CACHE, "prefill", "%s", message.data);
    free(message.data);
}

static void check_context(struct summary *summary) {
    const struct soak *soak = summary->soak;
    const struct requests *requests = &summary->recording->requests;
    size_t cut = 0, prompts = requests->prompts.count;
    for (size_t i = 0; i < prompts; i++)
        cut += soak->prompts[i].is_cut;

    if (cut && requests->items[0].is_generated) { // each request had a prompt of its own
        cut = 0;
        prompts = requests->count;
        for (const struct request *request = requests->items; request < requests->items + prompts;
             request++)
            cut +=
                request->exceeds_context || request_prompt_length(request) >= soak->context_tokens;
    }

    if (cut == 0)
        return;

    char *size = isnan(soak->context_tokens)
                     ? string_copy("")
                     : string_format(" of %.0f tokens", soak->context_tokens);
    bool is_ollama = string_equal(summary->timeline.engine, "ollama");
    warn(&summary->warnings, WARNING_TRUNCATED_PROMPT, "total",
         "%zu of %zu prompts did not fit the server's context%s, so it cut or refused them.%s "
         "Give it a larger context%s.",
         cut, prompts, size, soak->sets.count ? " They are not scored." : "",
         is_ollama ? ", as with --body '{\"options\": {\"num_ctx\": 16384}}'" : "");
    free(size);
}

static void check_other_users(struct summary *summary) {
    const struct requests *requests = &summary->recording->requests;
    size_t looks = 0, crowded = 0, queued = 0;
    double most = 0, queue_s = 0;
    for (size_t i = summary->soak->whole.first; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        looks += request->other_requests >= 0;
        crowded += request->other_requests > 0;
        most = fmax(most, request->other_requests);
        if (!summary->soak->is_load && request_was_queued(request)) {
            queued++;
            queue_s += request->server_queue_s;
        }
    }

    static const char *const effect = "They slow the soak's requests, and their energy counts as "
                                      "the soak's. Run it again when the server is free.";
    if (crowded)
        warn(&summary->warnings, WARNING_OTHER_USERS, "total",
             "Other users had up to %.0f request%s on the server, in %zu of %zu checks. %s", most,
             most == 1 ? "" : "s", crowded, looks, effect);
    else if (queued > 1 && 20 * queued >= summary->soak->whole.count) // a few may be hiccups
        warn(&summary->warnings, WARNING_OTHER_USERS, "total",
             "Other users were on the server: %zu of %zu requests waited in its queue, for %s on "
             "average. %s",
             queued, summary->soak->whole.count, show_seconds(queue_s / (double)queued).text,
             effect);
}

static double median_length(const struct requests *requests, size_t first) {
    struct numbers lengths = {0};
    for (size_t i = first; i < requests->count; i++)
        if (requests->items[i].output && !requests->prompts.items[requests->items[i].prompt].target)
            ARRAY_PUSH(&lengths, (double)strlen(requests->items[i].output));
    double median = numbers_median(&lengths);
    free(lengths.items);
    return median;
}

// An engine that has broken down is often fast, because it says next to nothing.
static void check_short_answers(struct summary *summary) {
    const struct requests *requests = &summary->recording->requests;
    double *longest = alloc_zeroed(requests->prompts.count, sizeof(double));
    double usual = median_length(requests, summary->soak->whole.first);
    size_t empty = 0, clipped = 0, capped = 0;

    for (size_t i = summary->soak->whole.first; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        const char *target = requests->prompts.items[request->prompt].target;
        if (!request_has_output(request) || string_equal(request->output, target))
            continue;

        double length = (double)strlen(request->output);
        double expected = fmax(longest[request->prompt], target ? (double)strlen(target) : usual);
        bool is_empty = !request->output[strspn(request->output, " \t\r\n")];
        empty += is_empty;
        capped += is_empty && request->was_capped;
        clipped += !is_empty && length * 10 < expected;
        longest[request->prompt] = fmax(longest[request->prompt], length);
    }

    if (empty + clipped)
        warn(&summary->warnings, WARNING_SHORT_ANSWERS, "total",
             "Of %zu answers, %zu were empty and %zu under a tenth of the usual length. That makes "
             "the engine look faster than it is. %s",
             summary->soak->whole.count - summary->soak->whole.failed, empty, clipped,
             capped ? "Reasoning used up --max-tokens before the answer began; raise it."
                    : "They are in events.jsonl; check the engine's prompt template and limits.");
    free(longest);
}

// Mean lengths, in tokens.
struct lengths {
    double count, real, asked;
};

static void add_length(struct lengths *mean, double real, double asked) {
    if (isnan(real + asked))
        return;
    mean->count++;
    mean->real += (real - mean->real) / mean->count;
    mean->asked += (asked - mean->asked) / mean->count;
}

static void check_lengths(struct summary *summary) {
    const struct requests *requests = &summary->recording->requests;
    struct lengths prompts = {0}, answers = {0};
    for (size_t i = summary->soak->whole.first; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        add_length(&prompts, request_prompt_length(request), request->asked_prompt_tokens);
        add_length(&answers, request_tokens(request), request->asked_output_tokens);
    }

    // A tokenizer that we cannot ask leaves a prompt a little off its length.
    if (fabs(prompts.real - prompts.asked) > fmax(2, 0.05 * prompts.asked))
        warn(&summary->warnings, WARNING_LENGTHS_DIFFER, "prompts",
             "The server counted %.0f tokens in a prompt on average, but %.0f were asked for. It "
             "may "
             "have cut the prompts to fit its context, or its chat template alone may be longer. "
             "The "
             "figures are for the real length.",
             prompts.real, prompts.asked);

    if (fabs(answers.real - answers.asked) > 0.02 * answers.asked)
        warn(
            &summary->warnings, WARNING_LENGTHS_DIFFER, "answers",
            "The server made %s tokens for an answer on average, but %s were asked for. Some "
            "servers cannot be told to go on when the model wants to stop, and a full context ends "
            "an answer too. The figures count the tokens that were really made.",
            show_number(answers.real).text, show_number(answers.asked).text);
}

static void check_load(struct summary *summary) {
    const struct soak *soak = summary->soak;
    if (soak->is_overloaded)
        warn(
            &summary->warnings, WARNING_OVERLOADED, "total",
            "The server did not keep up with %g requests a second. The median latency grew from %s "
            "to %s, and in a longer soak it would grow further. Use a lower --rate, or "
            "--concurrency to find the most that the server can do.",
            soak->traffic.rate_per_s, show_seconds(soak->first_latency_ms / 1e3).text,
            show_seconds(soak->last_latency_ms / 1e3).text);

    if (soak->client_lagged)
        warn(&summary->warnings, WARNING_CLIENT_LAG, "total",
             "infermeter itself was late in sending requests or reading answers, so the figures "
             "that this may have changed are left out. It was probably short of CPU time. Leave a "
             "core free for it, or lower the load.%s",
             soak->traffic.rate_per_s > 0
                 ? " It may also have run out of connections, so try `ulimit -n 8192`."
                 : "");

    bool was_paused = false;
    for (size_t i = soak->whole.first; soak->is_load && i < soak->whole.end; i++)
        was_paused |= summary->recording->requests.items[i].was_paused;
    if (was_paused)
        warn(
            &summary->warnings, WARNING_CLIENT_LAG, "requests",
            "infermeter was stopped while requests were open, as by Ctrl-Z. Those requests are not "
            "timed, and the soak has rates only for the windows without them.");
}

void check_soak(struct summary *summary) {
    check_outcome(summary);
    check_speed(summary);
    check_streams(summary);
    check_prompt_cache(summary);
    check_context(summary);
    check_other_users(summary);
    check_short_answers(summary);
    check_lengths(summary);
    check_load(summary);
}
