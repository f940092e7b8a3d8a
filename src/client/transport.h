// The two ways to put prompts to an engine, a worker and a server, behind one interface.
#pragma once

#include "base/units.h"
#include "client/fault.h"
#include "recorder/driver.h"
#include "recording/requests.h"

// How long anything may wait before it looks at driver_stop_reason again.
#define TRANSPORT_POLL_NS (50 * MS)
// Ctrl-C reaches the engine too, which may die of it this long before we hear of it.
#define SIGNAL_DELAY_NS (20 * MS)
// Of an answer, or of one line or event that carries it.
enum { LONGEST_ANSWER_BYTES = 1 << 20 };

struct prose;

struct timeouts {
    int64_t load_ns, request_ns;
};

struct question {
    const char *text;  // NULL for no message at all
    json_t *history;   // the conversation's earlier messages, or NULL
    bool is_scored;    // so its text must not be changed
    struct gaps *gaps; // gets the times between the answer's chunks, or NULL
    bool is_bare;      // the text is to be continued, with no chat template
    json_t *fields;    // for this request alone, or NULL; it loses any that the server refuses
};

struct transport {
    size_t lanes; // how many requests can be open at once
    void *state;

    // Called before each request: starts the engine, or starts it again. False ends the soak.
    bool (*prepare)(void *state, struct driver *driver, struct fault *fault);
    // Called before each load, with nothing open. Measures `prose`, unless that is NULL.
    void (*begin)(void *state, const struct traffic *traffic, struct prose *prose);
    // Sends a blank request, which must stay where it is, on a lane that has none open.
    void (*send)(void *state, const struct question *question, struct request *request);
    // A request that has ended, or NULL if none has yet. It may return before the timeout. The
    // request's texts last until its lane is used again.
    struct request *(*collect)(void *state, int64_t timeout_ns);
    // Ends the open requests, which can then be collected.
    void (*cancel)(void *state);
    // Ends the engine, if it was started here.
    void (*finish)(void *state);
    void (*free)(void *state);
};

// A resident program that answers one JSON line for each that it reads. It has one lane, and so
// needs no `begin` or `cancel`.
struct transport worker_create(struct timeouts timeouts);
