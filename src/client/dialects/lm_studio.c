// LM Studio. It lists every model that was downloaded, and loads one on first use. Its cache has no
// switch and it does not show its load. It refuses a long prompt or cuts it, as its user chose.
#include "client/endpoint.h"

static enum model_state inspect(struct endpoint *endpoint) {
    json_t *list = endpoint_get(endpoint, "/api/v0/models");
    const json_t *model = models_find(json_object_get(list, "data"), "id", endpoint->model);
    endpoint_learn(endpoint, "quantization", model, "quantization");
    endpoint_learn(endpoint, "context", model, "loaded_context_length");

    const char *word = json_text_at(model, "state");
    enum model_state state = MODEL_UNSURE;
    if (word)
        state = string_equal(word, "loaded") ? MODEL_LOADED : MODEL_UNLOADED;
    json_decref(list);
    return state;
}

const struct server_dialect dialect_lm_studio = {
    .name = "lm-studio",
    .models_owner = "organization_owner",
    .inspect = inspect,
    .cache_remedy = CACHE_TAG,
    .overflow_words = "the context overflows",
};
