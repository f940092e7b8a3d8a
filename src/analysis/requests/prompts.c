// Which prompts the server cut, and which first tokens its cache may have hastened.
#include <stdlib.h>

#include "analysis/requests/steps.h"

// No context is smaller, so a smaller count is a short prompt or a server that does not count.
enum { SMALLEST_CONTEXT_TOKENS = 64 };
// Prompts whose lengths differ by this much, and by a tenth, do not count the same by chance.
enum { CLEAR_DIFFERENCE_BYTES = 64 };
// A shared opening that is shorter saves no time worth naming.
enum { SHORTEST_OPENING_BYTES = 32 };

// A server that cuts in silence gives prompts of different lengths the same, highest count.
static bool is_ceiling(const struct requests *requests, double tokens, double system_bytes) {
    double shortest = NAN, longest = NAN;
    for (size_t i = 0; i < requests->count; i++) {
        if (request_prompt_length(&requests->items[i]) != tokens)
            continue;
        double bytes = system_bytes + requests->prompts.items[requests->items[i].prompt].bytes;
        shortest = fmin(shortest, bytes);
        longest = fmax(longest, bytes);
    }

    return tokens >= SMALLEST_CONTEXT_TOKENS && shortest >= tokens &&
           longest - shortest >= fmax(CLEAR_DIFFERENCE_BYTES, shortest / 10);
}

// A count far under the highest is that of a server which leaves out its cached tokens.
static bool has_too_few_tokens(double tokens, double words, double highest) {
    bool looks_like_context = fmod(tokens, 256) == 0;
    return tokens >= fmax(SMALLEST_CONTEXT_TOKENS, highest / 2) &&
           tokens < (looks_like_context ? 1 : 0.9) * words;
}

static void find_cut_prompts(const struct requests *requests, const json_t *plan,
                             struct soak *soak) {
    double context = json_number_at(requests->info, "context"), highest = NAN;
    for (size_t i = 0; i < requests->count; i++)
        highest = fmax(highest, request_prompt_length(&requests->items[i]));

    bool has_ceiling = is_ceiling(requests, highest, fmax(0, json_number_at(plan, "system_bytes")));
    double system_words = fmax(0, json_number_at(plan, "system_words"));
    for (size_t i = 0; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        double words = system_words + requests->prompts.items[request->prompt].words;
        double tokens = request_prompt_length(request);
        bool is_short = has_too_few_tokens(tokens, words, highest);
        has_ceiling |= is_short && tokens == highest;
        soak->prompts[request->prompt].is_cut |=
            is_short || request->exceeds_context || tokens >= context;
    }

    soak->context_tokens = isnan(context) && has_ceiling ? highest : context;
    for (size_t i = 0; has_ceiling && i < requests->count; i++)
        if (request_prompt_length(&requests->items[i]) == highest)
            soak->prompts[requests->items[i].prompt].is_cut = true;
}

// The median of each prompt's second time to a token over its first. A millisecond saved
// is within the noise of a connection.
static double measure_repeats(const struct requests *requests) {
    double *first_s = alloc_zeroed(requests->prompts.count, sizeof(double));
    struct numbers ratios = {0};
    for (size_t i = 0; i < requests->count; i++) {
        const struct request *request = &requests->items[i];
        double seconds = seconds_of(request->first_token_ns - request->sent_ns);
        double *first = &first_s[request->prompt];
        if (request->error || seconds <= 0)
            continue;
        if (*first > 0)
            ARRAY_PUSH(&ratios, (seconds + 0.001) / *first);
        first_s[request->prompt] = *first == 0 ? seconds : NAN;
    }

    double median = numbers_median(&ratios);
    free(ratios.items);
    free(first_s);
    return median;
}

void soak_judge_prompts(const struct recording *recording, struct soak *soak) {
    const struct requests *requests = &recording->requests;
    const json_t *plan = recording_soak_plan(recording);
    soak->prompts = alloc_zeroed(requests->prompts.count, sizeof *soak->prompts);
    find_cut_prompts(requests, plan, soak);

    double system_bytes = fmax(0, json_number_at(plan, "system_bytes"));
    for (size_t i = 0; i < requests->prompts.count; i++) {
        const struct prompt *prompt = &requests->prompts.items[i];
        soak->prompts[i].shares_opening =
            system_bytes + prompt->shared_bytes >=
            fmax(SHORTEST_OPENING_BYTES, (system_bytes + prompt->bytes) / 10);
    }

    for (size_t i = requests->count; i-- > 0;)
        soak->prompts[requests->items[i].prompt].first_asked = &requests->items[i];
    soak->repeats_are_as_slow = measure_repeats(requests) > 0.85;
    soak->allows_prompt_cache = json_true_at(plan, "prompt_cache");
}

bool soak_first_token_counts(const struct soak *soak, const struct request *request) {
    const struct asked_prompt *prompt = &soak->prompts[request->prompt];
    if (soak->allows_prompt_cache || request->is_uncached || request->is_tagged ||
        request->cached_tokens <= request->prompt_tokens / 10)
        return true;
    bool is_new = request == prompt->first_asked;
    if (request->cached_tokens > 0) // a new prompt too would have its chat template cached
        return is_new && !prompt->shares_opening && request->prompt_tokens > 1;
    return (is_new || soak->repeats_are_as_slow) && !prompt->shares_opening;
}
