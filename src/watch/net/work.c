// Tells the servers' APIs apart by their paths.
#include "watch/net/work.h"

extern const struct server_dialect dialect_ollama;

// The first row that fits decides.
static const struct {
    const char *endings;
    enum work work;
} PATHS[] = {
    {"/api/chat /api/generate", WORK_OLLAMA},
    {"/completions /completion /infill /chat /generate", WORK_OPENAI},
    {"/responses /messages", WORK_TYPED_EVENTS},
    {"/embed /embedding /embeddings /rerank /reranking", WORK_NO_ANSWER},
};

enum work work_of_path(const char *path) {
    for (size_t i = 0; i < COUNT_OF(PATHS); i++)
        if (string_ends_any(path, PATHS[i].endings))
            return PATHS[i].work;
    return WORK_NONE;
}

// Only the last usage has the output's count. Anthropic's first has a 0 or a 1 in its place.
static json_t *translate_usage(const json_t *event) {
    const json_t *response = json_object_get(event, "response");
    const json_t *last = json_object_get(response ? response : event, "usage");
    const json_t *first = json_object_get(json_object_get(event, "message"), "usage");

    json_t *usage = json_object();
    json_put_number(usage, "completion_tokens", json_number_at(last, "output_tokens"));
    json_put_number(usage, "prompt_tokens", json_number_at(last ? last : first, "input_tokens"));
    json_object_set(usage, "prompt_tokens_details", json_object_get(last, "input_tokens_details"));
    return usage;
}

// Into one of OpenAI's chunks. Of an event's text, only that it has some matters here.
static json_t *translate_typed_event(const json_t *event) {
    const char *type = json_text_at(event, "type");
    bool has_text = type && string_ends_any(type, ".delta content_block_delta");
    bool is_last = type && string_is_listed(type, "response.completed response.incomplete "
                                                  "message_delta");

    json_t *chunk =
        json_pack("{s:[{s:s,s:s}],s:o}", "choices", "text", has_text ? "." : "", "finish_reason",
                  is_last ? "stop" : "", "usage", translate_usage(event));
    json_object_set(chunk, "error", json_object_get(event, "error"));
    return chunk;
}

const struct native_api *work_api(enum work work) {
    static const struct native_api typed_events = {.translate_line = translate_typed_event};
    if (work == WORK_OLLAMA)
        return dialect_ollama.native;
    return work == WORK_TYPED_EVENTS ? &typed_events : NULL;
}
