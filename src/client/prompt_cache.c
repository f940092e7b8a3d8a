// Chooses a remedy for a server's prompt cache, tries it out, and applies it to each request.
#include "client/prompt_cache.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/prose.h"

// What a chat template may add to the text before it counts as having a preamble of its own, and a
// prompt so long that a preamble is lost in it.
enum { ROLE_MARKER_TOKENS = 20, BYTES_PER_TOKEN = 4, LONG_PROMPT_TOKENS = 400 };
enum { TRIAL_SENTENCES = 12 };

// The server's own time for reading a prompt of ours.
static double time_prefill_s(struct chats *chats, struct tag tag, int64_t timeout_ns) {
    struct text text = {0};
    for (int i = 0; i < TRIAL_SENTENCES; i++)
        text_add(&text, "The river runs past the old mill and on to the sea. ");

    struct request request = chats_probe(
        chats, text.data, (struct chat_options){timeout_ns, tag.text, .omits_system = true});
    free(text.data);
    return request.server_prefill_s;
}

// A server with room for several prompts keeps ours in spite of the eviction, so it is tried out.
static bool eviction_works(struct chats *chats, int64_t timeout_ns) {
    struct tag tag = tag_make();
    if (isnan(time_prefill_s(chats, tag, timeout_ns))) // also takes the slowness of a first request
        return false;

    double cached_s = time_prefill_s(chats, tag, timeout_ns);
    if (!chats->endpoint->dialect->evict(chats->endpoint, chats->body, timeout_ns))
        return false;
    double evicted_s = time_prefill_s(chats, tag, timeout_ns),
           fresh_s = time_prefill_s(chats, tag_make(), timeout_ns);

    bool has_no_cache = cached_s > 0.9 * fresh_s;
    return has_no_cache || evicted_s > sqrt(cached_s * fresh_s);
}

enum cache_remedy prompt_cache_choose(struct chats *chats, bool overlaps, int64_t timeout_ns) {
    const struct server_dialect *dialect = chats->endpoint->dialect;
    const char *version = json_text_at(chats->endpoint->info, "version"),
               *oldest = dialect->remedy_since_version;
    if (version && oldest && string_compare_natural(version, oldest) < 0)
        return CACHE_TAG;

    // Under load another request can come between the eviction and ours, and evictions would be
    // a load of their own.
    if (dialect->cache_remedy == CACHE_EVICTION && (overlaps || !eviction_works(chats, timeout_ns)))
        return CACHE_TAG;

    chats->sends_salt = dialect->cache_remedy == CACHE_SALT;
    return dialect->cache_remedy;
}

bool prompt_cache_bypass(struct chats *chats, enum cache_remedy remedy, bool is_scored,
                         int64_t timeout_ns, struct request *request) {
    if (remedy == CACHE_EVICTION)
        request->is_uncached =
            chats->endpoint->dialect->evict(chats->endpoint, chats->body, timeout_ns);

    bool was_salt_refused = remedy == CACHE_SALT && !chats->sends_salt;
    request->is_tagged = (remedy == CACHE_TAG || was_salt_refused) && !is_scored;

    // A generated prompt starts with a tag already, but a system prompt comes before it.
    bool has_system = json_array_size(json_object_get(chats->body, "messages")) > 0;
    return request->is_tagged && (has_system || !request->is_generated);
}

// What the chat template puts before the tag stays cached: tools, a date, a default system prompt.
static bool tag_comes_early(const json_t *body, double tokens) {
    if (json_object_get(body, "tools"))
        return false;

    size_t index, bytes = 0;
    json_t *message;
    json_array_foreach (json_object_get(body, "messages"), index, message)
        bytes += json_string_length(json_object_get(message, "content"));
    return tokens >= LONG_PROMPT_TOKENS ||
           !(tokens > ROLE_MARKER_TOKENS + (double)bytes / BYTES_PER_TOKEN);
}

void prompt_cache_judge(const struct chat *chat, enum cache_remedy remedy) {
    struct request *request = chat->request;
    if (request->is_tagged)
        request->is_uncached = tag_comes_early(chat->body, request->prompt_tokens);
    else if (remedy == CACHE_FLAG)
        request->is_uncached = json_is_false(json_object_get(chat->body, "cache_prompt"));
    else if (remedy == CACHE_SALT)
        request->is_uncached = chat->chats->sends_salt;
}

static int compare_texts(const void *first, const void *second) {
    return strcmp((*(struct prompt *const *)first)->text, (*(struct prompt *const *)second)->text);
}

void prompt_cache_find_overlaps(struct prompts *prompts) {
    struct prompt **sorted = (struct prompt **)alloc_zeroed(prompts->count, sizeof *sorted);
    for (size_t i = 0; i < prompts->count; i++)
        sorted[i] = &prompts->items[i];
    qsort((void *)sorted, prompts->count, sizeof *sorted, compare_texts);

    for (size_t i = 1; i < prompts->count; i++) {
        size_t bytes = 0;
        while (sorted[i]->text[bytes] && sorted[i]->text[bytes] == sorted[i - 1]->text[bytes])
            bytes++;
        sorted[i]->shared_bytes = (double)bytes;
        sorted[i - 1]->shared_bytes = fmax(sorted[i - 1]->shared_bytes, (double)bytes);
    }
    free((void *)sorted);
}
