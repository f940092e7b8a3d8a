// What differs between servers. Each has a file, and dialects.c lists them.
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
    // Required. `models` is the list from /v1/models, or NULL. It may ask more, but only with GET.
    bool (*recognise)(struct endpoint *endpoint, const json_t *models);
    // To ask for, when the user named no model and the server does not list exactly one.
    const char *default_model;
    const struct native_api *native;

    // Says whether the model has loaded, and does not load it. Puts what it learns into the
    // endpoint's `info`: version, quantization, context and model_file.
    enum model_state (*inspect)(struct endpoint *endpoint);

    enum cache_remedy cache_remedy;
    const char *remedy_since_version; // older servers ignore it in silence
    // Overwrites the cached prompt. `body` is a request in OpenAI's form.
    bool (*evict)(struct endpoint *endpoint, const json_t *body, int64_t timeout_ns);

    // Words in its refusal of a prompt that is longer than the context.
    const char *overflow_words;

    // The requests that it holds between two of ours. NaN where it does not say.
    double (*count_requests)(struct endpoint *endpoint);
    // Failing that, the gauges in /metrics of running and waiting requests.
    const char *request_gauges[2];
    bool gauges_lag; // they may still count our last request
};

extern const struct server_dialect dialect_unknown;

// Never NULL.
const struct server_dialect *dialect_recognise(struct endpoint *endpoint, const json_t *models);
// These two try every dialect's words and gauges, since a proxy may hide which server it is.
bool dialect_is_overflow(const char *refusal);
double dialect_count_requests(struct endpoint *endpoint);

// For the dialects.
bool models_are_owned_by(const json_t *models, const char *owner);
// The entry whose `key` is `name`, or NULL.
const json_t *models_find(const json_t *models, const char *key, const char *name);
