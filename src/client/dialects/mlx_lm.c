// mlx_lm.server. It says that it is healthy while it loads, so only an answer shows that it has
// loaded. Its cache has no switch, but it counts the cached tokens. It never cuts a prompt, and it
// does not show its load.
#include "client/endpoint.h"

// Its models have a date but no owner, and asking for one of them gives a list.
static bool recognise(struct endpoint *endpoint) {
    const json_t *models = endpoint->models, *first = json_array_get(models, 0);
    if (!json_is_array(models) || json_object_get(first, "owned_by") ||
        (first && !json_object_get(first, "created")))
        return false;

    json_t *reply = endpoint_get(endpoint, "/v1/models/default_model");
    bool is_list = string_equal(json_text_at(reply, "object"), "list");
    json_decref(reply);
    return is_list;
}

const struct server_dialect dialect_mlx_lm = {
    .name = "mlx_lm",
    .recognise = recognise,
    .default_model = "default_model", // its list is that of the whole Hugging Face cache
    .cache_remedy = CACHE_TAG,
};
