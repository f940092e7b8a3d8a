// The listener of a watch: its live page at /, and its metrics at /metrics. It changes nothing.
#pragma once

#include "watch/net/http_relay.h"

struct web;

// `given` is the address as the user wrote it. `relay` may be NULL. NULL for a failure.
struct web *web_start(const struct authority *given, const struct os_address *address,
                      struct live *live, struct http_relay *relay, struct error *error);
// Takes NULL.
void web_stop(struct web *web);
