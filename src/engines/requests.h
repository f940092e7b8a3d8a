// What a soak's requests say about tokens and phases.
#pragma once

#include "recording/timeline.h"

// The generated tokens of an answer, counted from its chunks if need be. NaN where unknown.
double request_tokens(const struct request *request);
// The same, but 0 for a failure, and for a request that was cut off the tokens that it got.
double request_tokens_made(const struct request *request, double tokens_per_chunk);
// Over all the answers, for request_tokens_made.
double requests_tokens_per_chunk(const struct requests *requests);

// With what came from a cache.
double request_prompt_length(const struct request *request);
// The prompt's tokens that the server processed. NaN where some may have come from its cache.
double request_input_tokens(const struct request *request);
// The same, but NaN too where they would not give the prefill's rate.
double request_prefill_tokens(const struct request *request);

// From when it was due until it ended.
struct window request_window(const struct request *request);
// When it was due, or its end if the model was still loading then.
int64_t request_start_ns(const struct request *request);
// After this, the load only drains.
int64_t requests_last_sent_ns(const struct requests *requests);
// The end of a load, without a final wait for requests that never got an answer.
int64_t requests_load_end_ns(const struct recording *recording);

bool request_has_failed(const struct request *request);
// Answered, with a text that was recorded and whose length the model chose.
bool request_has_output(const struct request *request);
// By the server's own timings, it waited for other requests before its first token.
bool request_was_queued(const struct request *request);
// Answered, and with nothing in its time but the answering.
bool request_is_timed(const struct request *request);

// The part of a streamed answer in which tokens were seen being made.
struct decoding {
    enum {
        DECODING_SEEN,
        DECODING_AFTER_HIDDEN, // reasoning that was not sent came before it
        DECODING_UNSEEN,
    } state;
    struct window window;
    double tokens; // made within it, so not the first
};

struct decoding request_decoding(const struct request *request);

// Makes the timeline of a soak. Spans that marks have put there are kept for the counted requests.
void requests_read(const struct recording *recording, struct timeline *timeline);
