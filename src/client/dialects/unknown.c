// Any other server with OpenAI's chat API. It may cache prompts without saying so, load its model
// on first use, and cut a long prompt in silence, which then shows only in its counts.
#include "client/dialects/dialect.h"

static bool recognise(struct endpoint *endpoint, const json_t *models) {
    (void)endpoint;
    (void)models;
    return true;
}

const struct server_dialect dialect_unknown = {
    .recognise = recognise,
    .cache_remedy = CACHE_TAG,
    .overflow_words = "context_length_exceeded", // OpenAI's own code
};
