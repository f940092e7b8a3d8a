#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/parse/parse.h"
#include "client/endpoint.h"

extern const struct server_dialect dialect_llama_server, dialect_vllm, dialect_sglang,
    dialect_lm_studio, dialect_ollama, dialect_mlx_lm;

// Those that sign their list of models come first, because some of them also imitate Ollama.
static const struct server_dialect *const DIALECTS[] = {
    &dialect_llama_server, &dialect_vllm,   &dialect_sglang, &dialect_lm_studio,
    &dialect_ollama,       &dialect_mlx_lm, &dialect_unknown};

const struct server_dialect *dialect_recognise(struct endpoint *endpoint, const json_t *models) {
    const struct server_dialect *const *dialect = DIALECTS;
    while (!(*dialect)->recognise(endpoint, models))
        dialect++;
    return *dialect;
}

bool dialect_is_overflow(const char *refusal) {
    for (size_t i = 0; i < COUNT_OF(DIALECTS); i++)
        if (DIALECTS[i]->overflow_words && strstr(refusal, DIALECTS[i]->overflow_words))
            return true;
    return false;
}

static double count_in_metrics(const char *metrics, const struct server_dialect *dialect) {
    if (!dialect->request_gauges[0])
        return NAN;
    double running = gauges_sum(metrics, dialect->request_gauges[0]),
           waiting = gauges_sum(metrics, dialect->request_gauges[1]);
    return running - (dialect->gauges_lag && running > 0) + fmax(0, waiting);
}

double dialect_count_requests(struct endpoint *endpoint) {
    const struct server_dialect *dialect = endpoint->dialect;
    double count = dialect->count_requests ? dialect->count_requests(endpoint) : NAN;
    if (!isnan(count) || (dialect->name && !dialect->request_gauges[0]))
        return count;

    char *metrics = endpoint_get_text(endpoint, "/metrics");
    for (size_t i = 0; metrics && i < COUNT_OF(DIALECTS) && isnan(count); i++)
        count = count_in_metrics(metrics, DIALECTS[i]);
    free(metrics);
    return count;
}

bool models_are_owned_by(const json_t *models, const char *owner) {
    return models_find(models, "owned_by", owner);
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
