// One way to put prompts to an engine: a worker, or a server.
#pragma once

#include "base/units.h"
#include "recorder/driver.h"
#include "recording/requests.h"

// How long a transport may wait before it looks at driver_stop_reason again.
#define TRANSPORT_POLL_NS (50 * MS)
// Of an answer, or of one line or event that carries it.
enum { LONGEST_ANSWER_BYTES = 1 << 20 };

struct patience {
    int64_t load_ns, request_ns;
};

struct transport {
    // Called before each request: starts the engine, or starts it again. False ends the soak.
    bool (*prepare)(void *state, struct driver *driver, struct error *error);
    // Fills in a blank request, whose texts last until the next call.
    void (*ask)(void *state, struct driver *driver, const struct prompt *prompt,
                struct request *request);
    // Ends the engine, if it was started here.
    void (*finish)(void *state, struct driver *driver);
    void (*free)(void *state);
    void *state;
};
