// An OpenAI-compatible server, started by us or found running.
#pragma once

#include "client/endpoint.h"
#include "client/transport.h"

struct server_plan {
    struct endpoint *endpoint; // parsed, with its key, and with its model if the user named one
    json_t *body;              // of every request, less its model and the prompt
    bool starts_server, allows_prompt_cache;
    struct patience patience;
};

// Refuses a server that is not there, or one that is there before we have started ours.
bool server_create(const struct server_plan *plan, struct transport *transport,
                   struct error *error);
