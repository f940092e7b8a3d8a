// What a model expects after each prefix of a fixed text, and its form in events.jsonl.
#pragma once

#include "base/json.h"
#include "base/stats.h"

// The length of each list. Ollama gives no more, and lists of one length give comparable figures.
enum { LISTED_TOKENS = 20 };
// Fewer give no figures.
enum { FEWEST_PREFIXES = 64 };

struct likely_token {
    char *text; // empty for a special token, and for a part of a character
    double logprob;
};

// The likeliest comes first. It is empty where the server ended its answer without a token.
struct prediction {
    ARRAY_OF(struct likely_token);
};

// Zeroed, nothing was asked.
struct predictions {
    ARRAY_OF(struct prediction); // for the first prefixes, in order
    struct numbers token_counts; // of a few odd texts, which tell vocabularies apart
    char *model;                 // as the user knows it, or NULL
    enum predictions_outcome {
        PREDICTIONS_NOT_ASKED,
        PREDICTIONS_GIVEN,       // as many as there was time for
        PREDICTIONS_UNSUPPORTED, // the server answers, but without log-probabilities
        PREDICTIONS_FAILED,      // a request failed, and those before it are kept
        PREDICTIONS_OUTCOMES,
    } outcome;
};

// Keeps the list in order. It ignores a text that it has, and what is no log-probability.
void prediction_add(struct prediction *prediction, const char *text, double logprob);
// Whether both split the odd texts alike. It is false if either has no counts.
bool predictions_share_vocabulary(const struct predictions *first,
                                  const struct predictions *second);

json_t *predictions_to_json(const struct predictions *predictions);
// Replaces what it held. It takes any JSON.
void predictions_from_json(const json_t *json, struct predictions *predictions);
void predictions_free(struct predictions *predictions);
