// Starts the relay and the listener where the plan asks for them.
#include "watch/services.h"

#include <stdlib.h>

#include "session/output.h"
#include "watch/net/web.h"

struct services {
    struct http_relay *relay;
    struct web *web;
};

static bool start_relay(struct services *services, const struct watch_plan *plan, struct live *live,
                        struct error *error) {
    struct authority given;
    struct os_address address;
    struct error cause;
    if (address_to_listen_on(plan->relay_address, &given, &address, &cause))
        services->relay = http_relay_start(&address, plan->session.server_url, live, &cause);
    return services->relay ||
           FAIL(error, "cannot relay from '%s': %s", plan->relay_address, cause.message);
}

static bool start_web(struct services *services, const struct watch_plan *plan, struct live *live,
                      struct error *error) {
    struct authority given;
    struct os_address address;
    struct error cause;
    if (address_to_listen_on(plan->listen_address, &given, &address, &cause))
        services->web = web_start(&given, &address, live, services->relay, &cause);
    if (!services->web)
        return FAIL(error, "cannot listen on '%s': %s", plan->listen_address, cause.message);

    bool is_local = !*given.host || os_address_is_wildcard(&address);
    if (!plan->session.is_quiet && is_local)
        complain(0, "the live page is at http://localhost:%d/", given.port);
    else if (!plan->session.is_quiet)
        complain(0, "the live page is at http://%s/", plan->listen_address);
    return true;
}

struct services *services_start(const struct watch_plan *plan, struct live *live,
                                struct error *error) {
    struct services *services = alloc_zeroed(1, sizeof *services);
    if ((!plan->relay_address || start_relay(services, plan, live, error)) &&
        (!plan->listen_address || start_web(services, plan, live, error)))
        return services;

    services_stop(services);
    return NULL;
}

void services_stop(struct services *services) {
    if (!services)
        return;
    web_stop(services->web);
    http_relay_stop(services->relay);
    free(services);
}
