// vLLM. It listens only once its model has loaded, and refuses a prompt that is too long.
#include "client/endpoint.h"

static enum model_state inspect(struct endpoint *endpoint) {
    json_t *version = endpoint_get(endpoint, "/version");
    endpoint_learn(endpoint, "version", version, "version");
    json_decref(version);

    endpoint_learn(endpoint, "context", models_find(endpoint->models, "id", endpoint->model),
                   "max_model_len");
    return MODEL_LOADED;
}

static double count_tokens(struct endpoint *endpoint, const char *text) {
    json_t *question =
               json_pack("{s:o,s:s}", "model", json_of_text(endpoint->model), "prompt", text),
           *reply = endpoint_post(endpoint, "/tokenize", question, ENDPOINT_TIMEOUT_NS);
    double count = json_number_at(reply, "count");

    json_decref(reply);
    json_decref(question);
    return count;
}

const struct server_dialect dialect_vllm = {
    .name = "vllm",
    .models_owner = "vllm",
    .inspect = inspect,
    .cache_remedy = CACHE_SALT,
    .remedy_since_version = "0.9",
    .overflow_words = "maximum context length",
    .count_tokens = count_tokens,
    .flag_against_stopping = "ignore_eos",
    .request_gauges = {"vllm:num_requests_running", "vllm:num_requests_waiting"},
};
