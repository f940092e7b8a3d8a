// The transport to an OpenAI-compatible server, which we start or find running.
#pragma once

#include "client/endpoint.h"
#include "client/transport.h"

struct server_plan {
    struct endpoint *endpoint; // parsed, with its key, and with its model if the user named one
    json_t *body;              // of every request, less its model and the prompt
    bool starts_server, allows_prompt_cache;
    struct timeouts timeouts;
    struct traffic traffic; // the heaviest load that will be sent
};

// Refuses a server that is not there, one that is there before we have started ours, and a load
// that needs more descriptors than we may open.
bool server_create(const struct server_plan *plan, struct transport *transport,
                   struct error *error);
// Makes the next `prepare` load the model. False if the server is not ours and cannot unload it.
bool server_unload(const struct transport *transport, struct driver *driver);
