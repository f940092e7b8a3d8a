// Follows one server's own count of tokens, from its /metrics and llama-server's /slots.
#pragma once

#include "base/json.h"

// From a /metrics page. What it lacks is NaN.
struct server_metrics {
    double output_tokens, prompt_tokens, batches; // since the server started
    double requests;                              // that it is working on
};

struct slot {
    double task, decoded; // as last seen
    double counted;       // of this task's tokens
};

// Zeroed, it takes its first look as the start.
struct token_counter {
    enum counter_state {
        COUNTER_UNSEEN,
        COUNTER_ASLEEP, // and so never seen
        COUNTER_FOLLOWED,
    } state;
    bool may_be_new; // the server seems to have started since the last look
    struct server_metrics last;
    double counted; // the highest that the counter and the open requests have come to
    struct {
        ARRAY_OF(struct slot);
    } slots;
};

// What one look adds.
struct token_count {
    double output_tokens, prompt_tokens; // the second may be NaN
    double requests;                     // or NaN
    bool is_inexact;                     // some tokens may have been missed
};

// `output_tokens` is NaN for a page of no known server.
struct server_metrics counter_read_metrics(const char *page);
// `slots` must have been asked for after the metrics. One of the two may be unknown: NULL for the
// slots. `since_s` is the time since the last try, whether the server answered that or not.
struct token_count counter_look(struct token_counter *counter, const struct server_metrics *metrics,
                                const json_t *slots, double since_s);
void counter_free(struct token_counter *counter);
