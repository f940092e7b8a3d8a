// The list of dialects, and the questions that go to all of them.
#include <math.h>
#include <string.h>

#include "base/parse/parse.h"
#include "client/endpoint.h"

// One line for each. Those that sign their list of models come first, because some of them also
// imitate Ollama.
// clang-format off
#define EACH_DIALECT(X) \
    X(llama_server) \
    X(vllm) \
    X(sglang) \
    X(lm_studio) \
    X(ollama) \
    X(mlx_lm)
// clang-format on

#define DECLARE(name) extern const struct server_dialect dialect_##name;
#define ADDRESS(name) &dialect_##name,
EACH_DIALECT(DECLARE)
static const struct server_dialect *const DIALECTS[] = {EACH_DIALECT(ADDRESS) & dialect_unknown};

// Any other server with OpenAI's chat API. It may cache prompts without saying so, load its model
// on first use, and cut a long prompt in silence, which then shows only in its counts.
const struct server_dialect dialect_unknown = {
    .cache_remedy = CACHE_TAG,
    .overflow_words = "context_length_exceeded", // OpenAI's own code
    .flag_against_stopping = "ignore_eos",       // many know it, and it is dropped if it is refused
};

const struct server_dialect *dialect_recognise(struct endpoint *endpoint) {
    for (size_t i = 0; i < COUNT_OF(DIALECTS); i++)
        if (models_find(endpoint->models, "owned_by", DIALECTS[i]->models_owner) ||
            (DIALECTS[i]->recognise && DIALECTS[i]->recognise(endpoint)))
            return DIALECTS[i];
    return &dialect_unknown;
}

bool dialect_is_overflow(const char *refusal) {
    for (size_t i = 0; refusal && i < COUNT_OF(DIALECTS); i++)
        if (DIALECTS[i]->overflow_words && strstr(refusal, DIALECTS[i]->overflow_words))
            return true;
    return false;
}

double dialect_count_in_metrics(const char *metrics) {
    for (size_t i = 0; i < COUNT_OF(DIALECTS); i++) {
        const char *const *gauges = DIALECTS[i]->request_gauges;
        double running = gauges[0] ? gauges_sum(metrics, gauges[0]) : NAN;
        if (!isnan(running))
            return running - (DIALECTS[i]->gauges_lag && running > 0) +
                   fmax(0, gauges_sum(metrics, gauges[1]));
    }
    return NAN;
}

const json_t *models_find(const json_t *models, const char *key, const char *name) {
    size_t index;
    json_t *model;
    json_array_foreach (models, index, model)
        if (json_text_at(model, key) && name &&
            string_equal_loosely(json_text_at(model, key), name))
            return model;
    return NULL;
}
