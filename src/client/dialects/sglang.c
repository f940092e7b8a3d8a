// SGLang. Its /health fails until the model has loaded, and it refuses a prompt that is too long.
// /flush_cache is not used, since it would also drop other users' prompts.
#include "client/endpoint.h"

static enum model_state inspect(struct endpoint *endpoint) {
    json_t *server = endpoint_get(endpoint, "/get_server_info");
    endpoint_learn(endpoint, "version", server, "version");
    endpoint_learn(endpoint, "quantization", server, "quantization");
    json_decref(server);

    endpoint_learn(endpoint, "context", models_find(endpoint->models, "id", endpoint->model),
                   "max_model_len");
    return MODEL_LOADED;
}

const struct server_dialect dialect_sglang = {
    .name = "sglang",
    .models_owner = "sglang",
    .inspect = inspect,
    .cache_remedy = CACHE_SALT,
    .remedy_since_version = "0.5.4",
    .overflow_words = "model's context length",
    .flag_against_stopping = "ignore_eos",
    .request_gauges = {"sglang:num_running_reqs", "sglang:num_queue_reqs"},
    .gauges_lag = true, // they are set every few dozen steps
};
