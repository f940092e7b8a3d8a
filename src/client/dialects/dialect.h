// What differs between servers. Each has a file, and list.c lists them.
#pragma once

#include <stdint.h>

#include "base/json.h"

struct endpoint;

// How a request is kept from reusing the work done for earlier prompts.
enum cache_remedy {
    CACHE_TAG,      // random digits start the prompt, unless it is scored
    CACHE_FLAG,     // `cache_prompt: false`
    CACHE_SALT,     // a new `cache_salt` for each request
    CACHE_EVICTION, // an unrelated prompt goes first; see `evict`
};

enum model_state { MODEL_UNSURE, MODEL_UNLOADED, MODEL_LOADED };

// A server's own chat API, which streams one JSON object a line.
struct native_api {
    const char *chat_path;
    // These turn OpenAI's request into its own, and its line into OpenAI's chunk.
    json_t *(*translate_request)(const json_t *body);
    json_t *(*translate_line)(const json_t *line);
    // Added to a request, so that the server refuses a long prompt instead of cutting it.
    const char *flag_against_cutting;
};

// A hook that is not required may be NULL.
struct server_dialect {
    const char *name; // NULL for the unknown server
    // One of these two is required. The first is what its /v1/models gives as `owned_by`. The
    // second may ask the server more, but only with GET.
    const char *models_owner;
    bool (*recognise)(struct endpoint *endpoint);
    // To ask for, when the user named no model and the server does not list exactly one.
    const char *default_model;
    const struct native_api *native;
    // Where it continues a `prompt` that has no chat template.
    const char *text_path;

    // Says whether the model has loaded, and does not load it. Puts what it learns into the
    // endpoint's `info`: version, quantization, context, slots and model_file.
    enum model_state (*inspect)(struct endpoint *endpoint);
    // Returns whether the model has left the server's memory.
    bool (*unload)(struct endpoint *endpoint);

    enum cache_remedy cache_remedy;
    const char *remedy_since_version; // older servers ignore it in silence
    // Overwrites the cached prompt. `body` is a request in OpenAI's form.
    bool (*evict)(struct endpoint *endpoint, const json_t *body, int64_t timeout_ns);

    // Words in its refusal of a prompt that is longer than the context.
    const char *overflow_words;

    // The tokens of a text, or NaN. Without it, prompts are measured by the usage of requests.
    double (*count_tokens)(struct endpoint *endpoint, const char *text);
    // Set in a request, so that the answer goes on until its limit. Without it, that is only a cap.
    const char *flag_against_stopping;

    // A page that shows the requests that it holds, and their count in that page or NaN. The caller
    // frees the path.
    char *(*activity_path)(const struct endpoint *endpoint);
    double (*count_requests)(const char *page);
    // Failing that, the gauges in /metrics of running and waiting requests.
    const char *request_gauges[2];
    bool gauges_lag; // they may still count our last request
};

extern const struct server_dialect dialect_unknown;

// Never NULL.
const struct server_dialect *dialect_recognise(struct endpoint *endpoint);
// These two try every dialect's words and gauges, since a proxy may hide which server it is.
bool dialect_is_overflow(const char *refusal);
double dialect_count_in_metrics(const char *metrics);

// For the dialects: the entry whose `key` is `name`, or NULL.
const json_t *models_find(const json_t *models, const char *key, const char *name);
