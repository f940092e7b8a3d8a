// What a soak's requests say about tokens and phases.
#pragma once

#include "recording/timeline.h"

// The generated tokens of an answer, counted from its chunks if need be. NaN where unknown.
double request_tokens(const struct request *request);
// The prompt's tokens that the server read in the prefill. NaN where they would not give its rate.
double request_prefill_tokens(const struct request *request);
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
