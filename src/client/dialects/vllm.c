// vLLM. It listens only once its model has loaded, and refuses a prompt that is too long.
#include "client/endpoint.h"

static bool recognise(struct endpoint *endpoint, const json_t *models) {
    (void)endpoint;
    return models_are_owned_by(models, "vllm");
}

static enum model_state inspect(struct endpoint *endpoint) {
    json_t *version = endpoint_get(endpoint, "/version");
    endpoint_learn(endpoint, "version", version, "version");
    json_decref(version);

    endpoint_learn(endpoint, "context", models_find(endpoint->models, "id", endpoint->model),
                   "max_model_len");
    return MODEL_LOADED;
}

const struct server_dialect dialect_vllm = {
    .name = "vllm",
    .recognise = recognise,
    .inspect = inspect,
    .cache_remedy = CACHE_SALT,
    .remedy_since_version = "0.9",
    .overflow_words = "maximum context length",
    .request_gauges = {"vllm:num_requests_running", "vllm:num_requests_waiting"},
};
