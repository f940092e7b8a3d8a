// Keeps, writes and reads a model's predictions.
#include "recording/bench/predictions.h"

#include <math.h>
#include <stdlib.h>

static const char *const OUTCOMES[PREDICTIONS_OUTCOMES] = {NULL, "given", "unsupported", "failed"};

// A certain token's may be rounded to just above 0.
static const double HIGHEST_LOGPROB = 1e-3;
// More would only lengthen the recording.
static const double LOGPROB_STEPS_PER_NAT = 1e5;

void prediction_add(struct prediction *prediction, const char *text, double logprob) {
    logprob = round(logprob * LOGPROB_STEPS_PER_NAT) / LOGPROB_STEPS_PER_NAT;
    if (!text || !isfinite(logprob) || logprob > HIGHEST_LOGPROB ||
        prediction->count == LISTED_TOKENS)
        return;
    for (size_t i = 0; i < prediction->count; i++)
        if (string_equal(prediction->items[i].text, text))
            return;

    struct likely_token token = {string_copy(text), logprob};
    size_t at = prediction->count;
    ARRAY_PUSH(prediction, token);
    for (; at > 0 && prediction->items[at - 1].logprob < logprob; at--)
        prediction->items[at] = prediction->items[at - 1];
    prediction->items[at] = token;
}

// One engine may count a token for the start of a text, where another does not.
bool predictions_share_vocabulary(const struct predictions *first,
                                  const struct predictions *second) {
    const struct numbers *a = &first->token_counts, *b = &second->token_counts;
    bool is_alike = a->count > 1 && a->count == b->count;
    for (size_t i = 1; is_alike && i < a->count; i++)
        is_alike = a->items[i] - b->items[i] == a->items[0] - b->items[0];
    return is_alike;
}

json_t *predictions_to_json(const struct predictions *predictions) {
    json_t *counts = json_array(), *lists = json_array();
    for (size_t i = 0; i < predictions->token_counts.count; i++)
        json_array_append_new(counts, json_of_number(predictions->token_counts.items[i]));

    for (size_t i = 0; i < predictions->count; i++) {
        const struct prediction *prediction = &predictions->items[i];
        json_t *list = json_object();
        for (size_t j = 0; j < prediction->count; j++)
            json_put_number(list, prediction->items[j].text, prediction->items[j].logprob);
        json_array_append_new(lists, list);
    }

    return json_pack("{s:o,s:o,s:o,s:o}", "model", json_of_text(predictions->model), "outcome",
                     json_of_text(OUTCOMES[predictions->outcome]), "token_counts", counts,
                     "logprobs", lists);
}

void predictions_from_json(const json_t *json, struct predictions *predictions) {
    predictions_free(predictions);
    predictions->model = string_copy(json_text_at(json, "model"));
    for (enum predictions_outcome outcome = 0; outcome < PREDICTIONS_OUTCOMES; outcome++)
        if (string_equal(json_text_at(json, "outcome"), OUTCOMES[outcome]))
            predictions->outcome = outcome;

    size_t index;
    json_t *item, *logprob;
    json_array_foreach (json_object_get(json, "token_counts"), index, item)
        ARRAY_PUSH(&predictions->token_counts, json_number_value(item));

    json_array_foreach (json_object_get(json, "logprobs"), index, item) {
        const char *text;
        ARRAY_PUSH(predictions, (struct prediction){0});
        json_object_foreach (item, text, logprob)
            prediction_add(ARRAY_LAST(predictions), text, json_number_at(item, text));
    }
}

void predictions_free(struct predictions *predictions) {
    for (size_t i = 0; i < predictions->count; i++) {
        for (size_t j = 0; j < predictions->items[i].count; j++)
            free(predictions->items[i].items[j].text);
        free(predictions->items[i].items);
    }

    free(predictions->items);
    free(predictions->token_counts.items);
    free(predictions->model);
    *predictions = (struct predictions){0};
}
