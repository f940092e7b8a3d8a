#include "client/server.h"

#include <math.h>
#include <stdlib.h>
#include <uv.h>

#include "client/prompt_cache.h"

enum { LOOK_INTERVAL_MS = 20 };
// Between two looks at who else uses the server.
static const int64_t COUNT_INTERVAL_NS = SECOND;

struct server {
    struct server_plan plan;
    struct chat chat;
    enum { UNKNOWN, READY, SUSPECT, UNAVAILABLE } stage;
    bool was_started, counts_cache;
    enum cache_remedy cache_remedy;
    int64_t next_count_ns;
    bool is_warm; // the counted requests have begun
};

static bool go_on_waiting(const struct server *server, int64_t from_ns, const char *why,
                          struct error *error) {
    struct driver *driver = server->plan.endpoint->driver;
    struct error how;
    if (driver_stop_reason(driver))
        return FAIL(error, "%s", why);
    if (server->was_started && driver_await_exit(driver, 0, &how))
        return FAIL(error, "the server %s before it was ready", how.message);
    if (driver_now_ns(driver) > from_ns + server->plan.patience.load_ns)
        return FAIL(error,
                    "the server was not ready within %s (%s); check that it listens at --url",
                    show_seconds(seconds_of(server->plan.patience.load_ns)).text, why);
    uv_sleep(LOOK_INTERVAL_MS);
    return true;
}

static bool await_listening(struct server *server, int64_t from_ns, struct error *error) {
    struct error why;
    for (;;) {
        enum readiness readiness = endpoint_look(server->plan.endpoint, true, &why);
        if (readiness == SERVER_READY)
            return true;
        if (readiness == SERVER_UNUSABLE)
            return FAIL(error, "%s", why.message);
        if (!go_on_waiting(server, from_ns, why.message, error))
            return false;
    }
}

// Makes the server load its model: a native API does so for an empty chat, and any other for one
// token. Other failures than an outage are left for the soak's own requests to report.
static bool ask_to_load(struct server *server, int64_t from_ns, struct request *probe,
                        struct error *error) {
    struct endpoint *endpoint = server->plan.endpoint;
    for (;;) {
        bool is_native = endpoint->dialect->native;
        *probe = request_blank();
        chat_ask(
            &server->chat,
            (struct question){is_native ? NULL : "Hi", NULL, true, server->plan.patience.load_ns},
            probe);
        if (is_native && (server->chat.status == 404 || server->chat.status == 405))
            endpoint->dialect = &dialect_unknown; // it only imitates a part of that API
        else if (server->chat.status && !probe->was_unavailable)
            return true;
        else if (!go_on_waiting(server, from_ns, probe->error, error))
            return false;
    }
}

static void note_ready(const struct endpoint *endpoint, int64_t t_ns) {
    json_t *info = json_deep_copy(endpoint->info);
    json_put_text(info, "model", endpoint->model);
    if (endpoint->dialect->name)
        json_put_text(info, "server", endpoint->dialect->name);
    driver_add_event(endpoint->driver, t_ns, "ready", json_pack("{s:o}", "info", info));
}

// Many servers list a model before they load it. One that we did not start has a load to record
// only if it shows that it had not loaded the model, or not with this context.
static bool load_model(struct server *server, int64_t from_ns, bool is_launched,
                       struct error *error) {
    struct endpoint *endpoint = server->plan.endpoint;
    struct driver *driver = endpoint->driver;
    int64_t ready_ns = driver_now_ns(driver);
    // A native API is always asked to load, and a look before that would only lengthen the load.
    bool is_native = endpoint->dialect->native;
    enum model_state state = is_launched && is_native ? MODEL_UNSURE : endpoint_inspect(endpoint);
    double context = json_number_at(endpoint->info, "context");

    bool may_be_unloaded = state != MODEL_LOADED && (is_launched || endpoint->dialect->name);
    if (may_be_unloaded || is_native) {
        struct request probe;
        int64_t asked_ns = driver_now_ns(driver);
        if (!ask_to_load(server, from_ns, &probe, error))
            return false;
        ready_ns = probe.first_token_ns ? probe.first_token_ns : probe.done_ns;
        endpoint_inspect(endpoint);

        bool has_new_context = fabs(json_number_at(endpoint->info, "context") - context) > 0;
        if (!is_launched && !probe.error && (state == MODEL_UNLOADED || has_new_context))
            driver_add_event(driver, asked_ns, "loading", NULL);
    }
    driver_edge(driver);
    note_ready(endpoint, ready_ns);
    return true;
}

static bool start(struct server *server, struct error *error) {
    struct endpoint *endpoint = server->plan.endpoint;
    int64_t from_ns = driver_now_ns(endpoint->driver);
    if (server->plan.starts_server &&
        !(server->was_started = driver_launch(endpoint->driver, -1, -1, error)))
        return false;
    if ((server->was_started || !endpoint->dialect) && !await_listening(server, from_ns, error))
        return false;
    if (!load_model(server, from_ns, server->was_started, error))
        return false;

    if (!server->plan.allows_prompt_cache)
        server->cache_remedy = prompt_cache_choose(&server->chat, server->plan.patience.request_ns);
    return true;
}

static bool prepare(void *state, struct driver *driver, struct error *error) {
    struct server *server = state;
    struct error how;
    server->plan.endpoint->driver = driver;
    // Its connections break a moment before we hear of its death.
    bool has_died = server->was_started &&
                    driver_await_exit(driver, server->stage > READY ? 200 * MS : 0, &how);

    if (server->stage == UNKNOWN || has_died) {
        driver_show(driver, has_died ? "restart" : "load", 0, "");
        if (has_died)
            driver_end_command(driver);
        return start(server, error);
    }
    // Somebody else may have started it again, and its load is no part of a prefill.
    if (server->stage == UNAVAILABLE && endpoint_inspect(server->plan.endpoint) == MODEL_UNLOADED)
        return load_model(server, driver_now_ns(driver), false, error);
    return true;
}

static double count_other_requests(struct server *server) {
    struct endpoint *endpoint = server->plan.endpoint;
    if (server->stage > READY || driver_now_ns(endpoint->driver) < server->next_count_ns)
        return NAN;

    double count = dialect_count_requests(endpoint);
    if (count == 1) { // it may not yet have let go of our last one
        uv_sleep(LOOK_INTERVAL_MS);
        count = dialect_count_requests(endpoint);
    }
    // Where it does not say, it may only have been too busy to.
    server->next_count_ns =
        driver_now_ns(endpoint->driver) + (isnan(count) ? 60 : 1) * COUNT_INTERVAL_NS;
    return count;
}

static void ask(void *state, struct driver *driver, const struct prompt *prompt,
                struct request *request) {
    struct server *server = state;
    int64_t from_ns = driver_now_ns(driver), timeout_ns = server->plan.patience.request_ns;
    if (request->pass > 0 && !server->is_warm) // however short the soak is, it gets one look
        server->next_count_ns = 0;
    server->is_warm = request->pass > 0;
    request->other_requests = count_other_requests(server);
    if (server->plan.allows_prompt_cache)
        chat_ask(&server->chat, (struct question){prompt->text, .timeout_ns = timeout_ns}, request);
    else
        prompt_cache_bypass(&server->chat, server->cache_remedy, prompt, timeout_ns, request);
    // An unknown server may fill in 0 cached tokens whatever its cache did.
    server->counts_cache |= server->plan.endpoint->dialect->name || request->cached_tokens > 0 ||
                            server->chat.reply.has_cache_count;
    request->has_doubtful_zero =
        request->cached_tokens == 0 && !server->counts_cache && !request->is_tagged;
    if (request->sent_ns - from_ns > MS)
        request->upkeep_s = seconds_of(request->sent_ns - from_ns);

    server->stage = request->error ? SUSPECT : READY;
    if (request->was_unavailable)
        server->stage = UNAVAILABLE;
}

static void finish(void *state, struct driver *driver) {
    if (((struct server *)state)->was_started)
        driver_end_command(driver);
}

static void free_server(void *state) {
    struct server *server = state;
    chat_free(&server->chat);
    free(server);
}

static bool check_presence(const struct server_plan *plan, struct error *error) {
    // With the model named, the server need not have any page but its chat.
    bool is_named = plan->endpoint->model && !plan->starts_server;
    enum readiness readiness = endpoint_look(plan->endpoint, !is_named, error);
    if (plan->starts_server)
        return readiness == SERVER_ABSENT ||
               FAIL(error, "a server already answers at --url, and would be measured in place of "
                           "this one; stop it, choose another port, or leave out the command");
    if (readiness == SERVER_ABSENT)
        return FAIL(error,
                    "no server answers at --url (%s); start it first, or give its command after --",
                    error->message);
    if (readiness == SERVER_READY)
        endpoint_inspect(plan->endpoint);
    return readiness != SERVER_UNUSABLE;
}

bool server_create(const struct server_plan *plan, struct transport *transport,
                   struct error *error) {
    plan->endpoint->http = http_open(plan->endpoint->key, plan->endpoint->is_local, error);
    if (!plan->endpoint->http || !check_presence(plan, error))
        return false;
    struct server *server = alloc_zeroed(1, sizeof *server);
    server->plan = *plan;
    server->chat = (struct chat){plan->endpoint, json_deep_copy(plan->body)};
    *transport = (struct transport){prepare, ask, finish, free_server, server};
    return true;
}
