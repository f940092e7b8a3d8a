// Asks the server on a thread of its own, so that a slow answer delays no reading.
#pragma once

#include "watch/meter.h"
#include "watch/questions.h"

struct poller;

struct poller_plan {
    struct endpoint *endpoint; // parsed, with its key
    struct subject *subject;
    struct meter *meter;
    int64_t origin_ns, interval_ns; // those of the sampler
    struct live *relayed;           // NULL without a relay
};

// What is known of the server beyond its activity. The texts are constants.
struct server_facts {
    const char *server, *token_source, *why_no_tokens;
    struct strings models;
};

// Returns after the first answers. Refuses a server that wants a key, but not one that is away.
struct poller *poller_start(const struct poller_plan *plan, struct error *error);
// What the server has told since the last call. The caller frees the models.
struct activity poller_take(struct poller *poller, struct server_facts *facts);
// Asks once more, and ends the thread. These two take NULL.
void poller_finish(struct poller *poller);
void poller_free(struct poller *poller);
