#include "client/prompt_cache.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "os/clock.h"

// What a chat template may add to the text before it counts as having a preamble of its own, and a
// prompt so long that a preamble is lost in it.
enum { ROLE_MARKER_TOKENS = 20, BYTES_PER_TOKEN = 4, LONG_PROMPT_TOKENS = 400 };
enum { TRIAL_SENTENCES = 12 };

struct tag {
    char text[16];
};

// Not from --seed, since the server may still hold the prompts of an earlier soak.
static struct tag make_tag(void) {
    uint64_t number = (uint64_t)os_wall_ns();
    uv_random(NULL, NULL, &number, sizeof number, 0, NULL);
    struct tag tag;
    snprintf(tag.text, sizeof tag.text, "%06u. ", (unsigned)(number % 1000000));
    return tag;
}

// The server's own time for reading a prompt of ours.
static double time_prefill_s(struct chat *chat, struct tag tag, int64_t timeout_ns) {
    struct text text = {0};
    for (int i = 0; i < TRIAL_SENTENCES; i++)
        text_add(&text, "The river runs past the old mill and on to the sea. ");
    struct request request = request_blank();
    chat_ask(chat, (struct question){text.data, tag.text, true, timeout_ns}, &request);
    free(text.data);
    return request.server_prefill_s;
}

// A server with room for several prompts keeps ours in spite of the eviction, so it is tried out.
static bool eviction_works(struct chat *chat, int64_t timeout_ns) {
    struct tag tag = make_tag();
    if (isnan(time_prefill_s(chat, tag, timeout_ns))) // also takes the slowness of a first request
        return false;
    double cached_s = time_prefill_s(chat, tag, timeout_ns);
    if (!chat->endpoint->dialect->evict(chat->endpoint, chat->body, timeout_ns))
        return false;
    double evicted_s = time_prefill_s(chat, tag, timeout_ns),
           fresh_s = time_prefill_s(chat, make_tag(), timeout_ns);

    bool has_no_cache = cached_s > 0.9 * fresh_s;
    return has_no_cache || evicted_s > sqrt(cached_s * fresh_s);
}

enum cache_remedy prompt_cache_choose(struct chat *chat, int64_t timeout_ns) {
    const struct server_dialect *dialect = chat->endpoint->dialect;
    const char *version = json_text_at(chat->endpoint->info, "version"),
               *oldest = dialect->remedy_since_version;
    if (version && oldest && string_compare_natural(version, oldest) < 0)
        return CACHE_TAG;
    if (dialect->cache_remedy == CACHE_EVICTION && !eviction_works(chat, timeout_ns))
        return CACHE_TAG;
    chat->sends_salt = dialect->cache_remedy == CACHE_SALT;
    return dialect->cache_remedy;
}

// What the chat template puts before the tag stays cached: tools, a date, a default system prompt.
static bool tag_comes_early(const struct chat *chat, const char *text, double tokens) {
    const json_t *system = json_array_get(json_object_get(chat->body, "messages"), 0);
    size_t bytes = strlen(text) + json_string_length(json_object_get(system, "content"));
    if (json_object_get(chat->body, "tools"))
        return false;
    return tokens >= LONG_PROMPT_TOKENS ||
           !(tokens > ROLE_MARKER_TOKENS + (double)bytes / BYTES_PER_TOKEN);
}

void prompt_cache_bypass(struct chat *chat, enum cache_remedy remedy, const struct prompt *prompt,
                         int64_t timeout_ns, struct request *request) {
    if (remedy == CACHE_SALT && !chat->sends_salt) // the server has refused it
        remedy = CACHE_TAG;
    bool is_evicted = remedy == CACHE_EVICTION &&
                      chat->endpoint->dialect->evict(chat->endpoint, chat->body, timeout_ns);
    request->is_tagged = remedy == CACHE_TAG && !prompt->target && !prompt->action;

    struct tag tag = make_tag();
    chat_ask(
        chat,
        (struct question){prompt->text, request->is_tagged ? tag.text : NULL, false, timeout_ns},
        request);

    if (remedy == CACHE_FLAG)
        request->is_uncached = json_is_false(json_object_get(chat->body, "cache_prompt"));
    else if (request->is_tagged)
        request->is_uncached = tag_comes_early(chat, prompt->text, request->prompt_tokens);
    else
        request->is_uncached = is_evicted || chat->sends_salt;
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
