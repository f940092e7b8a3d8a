// What a soak asked and was answered, and its form in events.jsonl.
#pragma once

#include <stdint.h>

#include "base/json.h"

struct prompt {
    char *set;
    size_t line; // in the set's file
    char *text;
    char *target, *action; // NULL where the set has none
    double bytes, words;   // of its text, once it has been read back
    double shared_bytes;   // at its start, with another prompt
};

struct prompts {
    ARRAY_OF(struct prompt);
};

// What was seen, not what it means. A time is 0 and a count NaN where there was none.
struct request {
    size_t prompt; // its place in the order of asking
    size_t pass;   // from 1; 0 for the warm-up
    int64_t sent_ns, done_ns;
    bool includes_load;         // the worker did not say when it was ready
    bool was_paused;            // we were stopped during it or just before; found on reading
    const char *output, *error; // exactly one is set
    double tokens;              // generated, by the engine's own count

    // Of a server's reply only.
    bool is_from_server, has_reasoning;
    bool has_stopped, was_capped; // by the model's own choice; by the limit on tokens
    bool is_tagged, is_uncached;  // digits went before the prompt; no cache can have helped
    bool has_long_chunks;         // they held more words than one token each could
    bool has_doubtful_zero;       // of cached tokens, from a server not known to count them
    bool exceeds_context;         // the server said so
    bool was_unavailable;         // its failure says nothing about the prompt
    int64_t first_token_ns, first_answer_ns, last_token_ns, finish_ns;
    double chunks, text_bytes; // of all that held text
    double first_chunk_bytes;  // if it held several words
    double reasoning_tokens;
    double prompt_tokens, cached_tokens; // those processed, and those taken from a cache instead
    double server_prefill_s, server_decode_s, server_queue_s;
    double other_requests; // that the server held just before
    double upkeep_s;       // spent just before it on asking that, and on evicting the cache
};

// So many failures of a server in a row are unlikely to be the fault of their prompts.
enum { FAILURES_OF_AN_OUTAGE = 3 };

// From a worker's or server's start until it could answer.
struct load {
    int64_t from_ns, to_ns;
    enum load_state { LOAD_OPEN, LOAD_FAILED, LOAD_SEEN, LOAD_INFERRED } state;
};

struct requests {
    ARRAY_OF(struct request); // in order, and never overlapping
    struct prompts prompts;
    struct {
        ARRAY_OF(struct load);
    } loads;
    bool was_out_of_step; // counted answers may have been taken for the wrong prompts
    json_t *info;         // what the engine said of itself, or NULL
    char *stop_reason;    // why the soak ended early, or NULL
    json_t *texts;        // owns every output and error, as keys, once each
};

// With every count unknown.
struct request request_blank(void);
json_t *request_to_json(const struct request *request);
json_t *prompt_to_json(const struct prompt *prompt);
// A tokenizer makes at least about as many tokens. A long word counts as several.
double prompt_count_words(const char *text);
void prompts_free(struct prompts *prompts);

// Ignores the events that are not a soak's.
bool requests_take_event(struct requests *requests, const json_t *event, int64_t t_ns,
                         struct error *error);
void requests_free(struct requests *requests);
