// Asks a server for the likeliest tokens after each prefix of some built-in English texts.
#pragma once

#include "client/endpoint.h"
#include "recording/bench/predictions.h"

struct prediction_plan {
    size_t prefixes;  // at most so many. The texts have about 960
    int64_t limit_ns; // after which it stops, once it has FEWEST_PREFIXES
    int64_t request_timeout_ns;
    json_t *body; // the fields of other requests, where others would load the model again; or NULL
    // Optional. With another vocabulary than this one's, no prefix is asked for.
    const struct predictions *reference;
    // Optional. It follows each prefix.
    void (*on_progress)(void *context, size_t done, size_t planned);
    void *context;
};

// The endpoint must have passed endpoint_check. Within a text, each prefix adds one word or sign,
// so a server with a prompt cache needs about one step of decode for it.
void predictions_ask(struct endpoint *endpoint, const struct prediction_plan *plan,
                     struct predictions *predictions);

// In prediction_text.c.
extern const char *const PREDICTION_TEXTS[]; // ends with NULL
