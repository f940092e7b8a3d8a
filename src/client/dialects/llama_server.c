// llama.cpp's llama-server. Its /health fails while it loads, but as a router or when it sleeps it
// loads on the first request. It counts its cached tokens, and refuses a prompt that is too long.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/parse/json_text.h"
#include "client/endpoint.h"

// A router passes the question on to that model's own server, and loads it if need be.
static char *path_for_model(const struct endpoint *endpoint, const char *path) {
    if (!json_object_get(json_array_get(endpoint->models, 0), "status"))
        return string_copy(path);

    struct text url = {0};
    text_addf(&url, "%s?model=", path);
    endpoint_add_escaped(&url, endpoint->model);
    return text_take(&url);
}

// The state of a router's model, or LOADED for a plain server.
static enum model_state ask_router(struct endpoint *endpoint) {
    json_t *list = endpoint_get(endpoint, "/v1/models");
    const json_t *models = json_object_get(list, "data"),
                 *model = models_find(models, "id", endpoint->model);
    const char *status = json_text_at(json_object_get(model, "status"), "value");

    enum model_state state = MODEL_LOADED;
    if (status && !string_equal(status, "loaded"))
        state = MODEL_UNLOADED;
    else if (!model && json_object_get(json_array_get(models, 0), "status")) // it is an alias
        state = MODEL_UNSURE;
    json_decref(list);
    return state;
}

static enum model_state inspect(struct endpoint *endpoint) {
    enum model_state state = ask_router(endpoint);
    if (state != MODEL_LOADED)
        return state;

    char *path = path_for_model(endpoint, "/props");
    json_t *props = endpoint_get(endpoint, path);
    free(path);

    endpoint_learn(endpoint, "version", props, "build_info");
    endpoint_learn(endpoint, "slots", props, "total_slots");
    endpoint_learn(endpoint, "model_file", props, "model_path");
    endpoint_learn(endpoint, "context", json_object_get(props, "default_generation_settings"),
                   "n_ctx");
    state = json_true_at(props, "is_sleeping") ? MODEL_UNLOADED : MODEL_LOADED;
    json_decref(props);
    return state;
}

static double count_tokens(struct endpoint *endpoint, const char *text) {
    json_t *question =
               json_pack("{s:o,s:s}", "model", json_of_text(endpoint->model), "content", text),
           *reply = endpoint_post(endpoint, "/tokenize", question, ENDPOINT_TIMEOUT_NS);
    const json_t *tokens = json_object_get(reply, "tokens");
    double count = json_is_array(tokens) ? (double)json_array_size(tokens) : NAN;

    json_decref(reply);
    json_decref(question);
    return count;
}

static char *activity_path(const struct endpoint *endpoint) {
    return path_for_model(endpoint, "/slots");
}

static double count_requests(const char *page) {
    json_t *slots = json_parse_leniently(page, strlen(page)), *slot;
    double count = json_is_array(slots) ? 0 : NAN;
    size_t index;
    json_array_foreach (slots, index, slot)
        count += json_true_at(slot, "is_processing");

    json_decref(slots);
    return count;
}

const struct server_dialect dialect_llama_server = {
    .name = "llama-server",
    .models_owner = "llamacpp",
    .text_path = "/v1/completions",
    .inspect = inspect,
    .cache_remedy = CACHE_FLAG,
    .overflow_words = "exceeds the available context size",
    .count_tokens = count_tokens,
    .flag_against_stopping = "ignore_eos",
    .activity_path = activity_path,
    .count_requests = count_requests,
    .request_gauges = {"llamacpp:requests_processing", "llamacpp:requests_deferred"},
};
