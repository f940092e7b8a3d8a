// Sends a load through a transport and records its requests. One client can send several in turn.
#pragma once

#include "client/prose.h"
#include "client/transport.h"

struct failure_policy {
    size_t most_in_a_row;
    int64_t longest_outage_ns; // within which those do not end the load
    bool is_strict;            // unless this is set
};

struct client {
    struct transport transport;
    struct prompts prompts; // for generated prompts, one that stands for them all
    uint64_t seed;
    struct failure_policy policy;

    struct driver *driver;
    bool has_answer;
    struct fault fault; // why a load ended early

    size_t *order, recorded_prompts;
    uint32_t conversations;
    struct prose prose;
    struct outage {
        size_t failures;        // in a row
        struct fault last;      // of those
        int64_t answered_ns;    // when the newest request that got an answer was sent
        int64_t from_ns;        // 0 while the server is available
        bool is_by_own_account; // the server said that it is unavailable, or was not there
        int64_t limit_ns;       // when there were too many failures, or 0
        size_t undecided;       // the requests that were open then, and still are
    } outage;
};

// How far a load is, when one of its requests has ended.
struct load_progress {
    const struct request *request;
    size_t done, open;
    int64_t elapsed_ns, left_ns;
};

struct load_plan {
    struct traffic traffic;
    bool is_warm_up;
    size_t requests;     // exactly so many; or, for 0,
    int64_t duration_ns; // for so long, and each prompt once at least
    void (*on_progress)(void *context, const struct load_progress *progress);
    void *context;
    // Optional. The first gets each request as it is sent, which then stays where it is and is kept
    // up to date. The second follows each read, and returns false to cut the load off.
    void (*on_send)(void *context, struct request *request);
    bool (*on_poll)(void *context);
    // If set, each prompt is a random number and this text, for a dialect that has a `text_path`.
    const char *bare_text;
    // If set, this is asked in place of the client's own prompts, with these fields in its request.
    const struct prompt *prompt;
    json_t *fields;
};

// Returns when every request that it sent has ended. False if it could not go on, or was stopped.
bool client_run(struct client *client, const struct load_plan *plan);
// Also frees the transport and the prompts.
void client_free(struct client *client);
