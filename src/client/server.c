// Starts a server or finds it, has it load its model, and sends it the requests of a load.
#include "client/server.h"

#include <math.h>
#include <stdlib.h>
#include <uv.h>

#include "client/other_users.h"
#include "client/prompt_cache.h"
#include "client/prose.h"

enum { READINESS_INTERVAL_MS = 20 };
// Its connections break about so long before we hear of its death.
static const int64_t DEATH_DELAY_NS = 200 * MS;
// A delay of ours shows as an alarm that goes off late, so under load there is one this often.
static const int64_t LAG_ALARM_NS = 5 * MS;
// With fewer connections, random arrivals would soon have to wait for each other.
enum { FEWEST_LANES_FOR_A_RATE = 64 };

struct server {
    struct server_plan plan;
    struct chats chats;
    struct other_users other_users;
    enum { NOT_STARTED, READY, HAS_FAILED, UNAVAILABLE } stage; // by its last reply
    enum cache_remedy cache_remedy;
    // For one request at a time, and for several. Choosing may take a slow machine long.
    enum cache_remedy remedies[2];
    bool has_chosen[2];
    bool is_launched, overlaps, counts_cache;
};

static bool keep_waiting(const struct server *server, int64_t from_ns, const char *why,
                         struct fault *fault) {
    struct driver *driver = server->plan.endpoint->driver;
    struct error how;
    if (driver_stop_reason(driver))
        return false;
    if (server->is_launched && driver_await_exit(driver, 0, &how))
        return fault_set(fault, NULL, "the server %s before it was ready", how.message);

    if (driver_now_ns(driver) > from_ns + server->plan.timeouts.load_ns) {
        struct error advice;
        error_set(&advice, "%s. Check that it listens at --url, or raise --load-timeout", why);
        return fault_set(fault, advice.message, "the server was not ready within %s",
                         show_seconds(seconds_of(server->plan.timeouts.load_ns)).text);
    }
    uv_sleep(READINESS_INTERVAL_MS);
    return true;
}

static bool await_listening(struct server *server, int64_t from_ns, struct fault *fault) {
    for (;;) {
        struct error why;
        enum readiness readiness = endpoint_check(server->plan.endpoint, true, &why);
        if (readiness == SERVER_READY)
            return true;
        if (readiness == SERVER_UNUSABLE)
            return fault_set(fault, why.message, "the server cannot be used");
        if (!keep_waiting(server, from_ns, why.message, fault))
            return false;
    }
}

// Makes the server load its model: a native API does so for an empty chat, and any other for one
// token. Other failures than an outage are left for the soak's own requests to report.
static bool ask_to_load(struct server *server, int64_t from_ns, struct request *probe,
                        struct fault *fault) {
    struct endpoint *endpoint = server->plan.endpoint;
    for (;;) {
        bool is_native = endpoint->dialect->native;
        *probe =
            chats_probe(&server->chats, is_native ? NULL : "Hi",
                        (struct chat_options){server->plan.timeouts.load_ns, .omits_system = true});

        long status = server->chats.probe.call.status;
        if (is_native && (status == 404 || status == 405))
            endpoint->dialect = &dialect_unknown; // it only imitates a part of that API
        else if (status && !probe->was_unavailable)
            return true;
        else if (!keep_waiting(server, from_ns, probe->error, fault))
            return false;
    }
}

static void record_ready(const struct endpoint *endpoint, int64_t t_ns) {
    json_t *info = json_deep_copy(endpoint->info);
    json_put_text(info, "model", endpoint->model);
    if (endpoint->dialect->name)
        json_put_text(info, "server", endpoint->dialect->name);

    driver_edge(endpoint->driver);
    driver_add_event(endpoint->driver, t_ns, "ready", json_pack("{s:o}", "info", info));
}

// Many servers list a model before they load it. One that we did not start has a load to record
// only if it shows that it had not loaded the model, or not with this context.
static bool load_model(struct server *server, int64_t from_ns, bool is_launched,
                       struct fault *fault) {
    struct endpoint *endpoint = server->plan.endpoint;
    int64_t ready_ns = driver_now_ns(endpoint->driver);

    // A native API is always asked to load, and a question before that would only lengthen the
    // load.
    bool is_native = endpoint->dialect->native;
    enum model_state state = is_launched && is_native ? MODEL_UNSURE : endpoint_inspect(endpoint);
    double context = json_number_at(endpoint->info, "context");

    bool may_be_unloaded = state != MODEL_LOADED && (is_launched || endpoint->dialect->name);
    if (may_be_unloaded || is_native) {
        struct request probe;
        int64_t asked_ns = driver_now_ns(endpoint->driver);
        if (!ask_to_load(server, from_ns, &probe, fault))
            return false;
        ready_ns = probe.first_token_ns ? probe.first_token_ns : probe.done_ns;
        endpoint_inspect(endpoint);

        bool has_new_context = fabs(json_number_at(endpoint->info, "context") - context) > 0;
        if (!is_launched && !probe.error && (state == MODEL_UNLOADED || has_new_context))
            driver_add_event(endpoint->driver, asked_ns, "loading", NULL);
    }

    record_ready(endpoint, ready_ns);
    server->stage = READY;
    return true;
}

static bool start(struct server *server, struct fault *fault) {
    struct endpoint *endpoint = server->plan.endpoint;
    int64_t from_ns = driver_now_ns(endpoint->driver);
    struct error error;
    server->is_launched = server->plan.starts_server;
    if (server->is_launched && !driver_launch(endpoint->driver, -1, -1, &error))
        return fault_set(fault, error.message, "the server did not start");

    if ((server->is_launched || !endpoint->dialect) && !await_listening(server, from_ns, fault))
        return false;
    return load_model(server, from_ns, server->is_launched, fault);
}

// Under load, any wait here would hold up the requests that the server still takes.
static bool prepare(void *state, struct driver *driver, struct fault *fault) {
    struct server *server = state;
    struct error how;
    server->plan.endpoint->driver = driver;
    int64_t wait_ns = server->stage > READY && !server->overlaps ? DEATH_DELAY_NS : 0;
    bool has_died = server->is_launched && driver_await_exit(driver, wait_ns, &how);

    if (server->stage == NOT_STARTED || has_died) {
        driver_show(driver, has_died ? "restart" : "load", 0, "");
        driver_end_command(driver);
        return start(server, fault);
    }

    // Somebody else may have started it again, and its load is no part of a prefill.
    if (server->stage == UNAVAILABLE && server->chats.open == 0 &&
        endpoint_inspect(server->plan.endpoint) == MODEL_UNLOADED)
        return load_model(server, driver_now_ns(driver), false, fault);
    return true;
}

static double count_text(void *state, const char *text) {
    struct endpoint *endpoint = ((struct server *)state)->plan.endpoint;
    return endpoint->dialect->count_tokens ? endpoint->dialect->count_tokens(endpoint, text) : NAN;
}

static struct chat_options bypass_cache(struct server *server, bool is_scored,
                                        const struct tag *tag, struct request *request) {
    int64_t timeout_ns = server->plan.timeouts.request_ns;
    bool needs_tag =
        !server->plan.allows_prompt_cache &&
        prompt_cache_bypass(&server->chats, server->cache_remedy, is_scored, timeout_ns, request);
    return (struct chat_options){timeout_ns, needs_tag ? tag->text : NULL};
}

static double count_prompt(void *state, const char *text) {
    struct server *server = state;
    struct tag tag = tag_make();
    struct chat_options options =
        bypass_cache(server, false, &tag, &(struct request){.is_generated = true});

    struct request probe = chats_probe(&server->chats, text, options);
    return probe.prompt_tokens + fmax(0, probe.cached_tokens);
}

static void begin(void *state, const struct traffic *traffic, struct prose *prose) {
    struct server *server = state;
    bool overlaps = traffic_overlaps(traffic);
    if (!server->plan.allows_prompt_cache && !server->has_chosen[overlaps])
        server->remedies[overlaps] =
            prompt_cache_choose(&server->chats, overlaps, server->plan.timeouts.request_ns);
    server->has_chosen[overlaps] = true;
    server->cache_remedy = server->remedies[overlaps];
    server->overlaps = overlaps;

    if (prose)
        prose_measure(prose, &(struct token_counter){count_text, count_prompt, server},
                      traffic->prompt_tokens.max);

    server->other_users.next_check_ns = 0; // however short the load is, it gets one check
    if (overlaps && server->stage == READY)
        other_users_check(&server->other_users);
}

static void send_request(void *state, const struct question *question, struct request *request) {
    struct server *server = state;
    int64_t from_ns = driver_now_ns(server->plan.endpoint->driver);
    if (server->overlaps)
        other_users_watch(&server->other_users, server->chats.open + 1);
    else if (server->stage == READY)
        other_users_check(&server->other_users);
    request->other_requests = other_users_take(&server->other_users);

    struct tag tag = tag_make();
    chats_send(&server->chats, question, bypass_cache(server, question->is_scored, &tag, request),
               request);
    if (!server->overlaps && request->sent_ns - from_ns > MS)
        request->upkeep_s = seconds_of(request->sent_ns - from_ns);
}

static void judge_cache(struct server *server, const struct chat *chat) {
    struct request *request = chat->request;
    if (!server->plan.allows_prompt_cache)
        prompt_cache_judge(chat, server->cache_remedy);

    // An unknown server may fill in 0 cached tokens whatever its cache did.
    server->counts_cache |= server->plan.endpoint->dialect->name || request->cached_tokens > 0 ||
                            chat->reply.has_cache_count;
    request->has_doubtful_zero =
        request->cached_tokens == 0 && !server->counts_cache && !request->is_tagged;
}

static struct request *collect(void *state, int64_t timeout_ns) {
    struct server *server = state;
    if (server->overlaps && server->chats.open)
        timeout_ns = min_ns(timeout_ns, LAG_ALARM_NS);
    struct chat *chat = chats_collect(&server->chats, timeout_ns);
    if (!chat)
        return NULL;

    struct request *request = chat->request;
    judge_cache(server, chat);
    if (!server->overlaps)
        request->first_token_lag_s = request->lag_s = NAN;
    if (request->error && chat->call.state == HTTP_CANCELLED)
        server->other_users.abandoned += server->overlaps;

    // Under load, a refusal shows only that the server is full.
    server->stage = request->error ? HAS_FAILED : READY;
    if (request->was_unavailable && !(server->overlaps && chat->call.status))
        server->stage = UNAVAILABLE;
    return request;
}

static void cancel(void *state) {
    chats_cancel(&((struct server *)state)->chats);
}

static void finish(void *state) {
    struct server *server = state;
    http_cancel(&server->other_users.call);
    if (server->is_launched)
        driver_end_command(server->plan.endpoint->driver);
}

static void free_server(void *state) {
    struct server *server = state;
    chats_free(&server->chats);
    other_users_free(&server->other_users);
    free(server);
}

bool server_unload(const struct transport *transport, struct driver *driver) {
    struct server *server = transport->state;
    struct endpoint *endpoint = server->plan.endpoint;
    endpoint->driver = driver;

    if (server->plan.starts_server)
        driver_end_command(driver);
    else if (!endpoint->dialect || !endpoint->dialect->unload ||
             !endpoint->dialect->unload(endpoint))
        return false;
    server->stage = NOT_STARTED;
    return true;
}

static bool check_presence(const struct server_plan *plan, struct error *error) {
    // With the model named, the server need not have any page but its chat.
    bool is_named = plan->endpoint->model && !plan->starts_server;
    enum readiness readiness = endpoint_check(plan->endpoint, !is_named, error);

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

static bool reserve_lanes(const struct server_plan *plan, size_t *lanes, struct error *error) {
    *lanes = 1;
    if (!traffic_overlaps(&plan->traffic))
        return true;

    bool has_rate = plan->traffic.rate_per_s > 0;
    size_t needed = has_rate ? FEWEST_LANES_FOR_A_RATE : (size_t)plan->traffic.concurrency;
    *lanes = http_reserve(plan->endpoint->http, has_rate ? MOST_LANES : needed);
    return *lanes >= needed ||
           FAIL(error,
                "this load needs %zu connections, but the limit on open files (descriptors) leaves "
                "room for %zu. Raise the limit, as with `ulimit -n 8192`, or send a lighter load",
                needed, *lanes);
}

bool server_create(const struct server_plan *plan, struct transport *transport,
                   struct error *error) {
    struct endpoint *endpoint = plan->endpoint;
    size_t lanes;
    endpoint->http = http_open(endpoint->key, endpoint->is_local, error);
    if (!endpoint->http || !reserve_lanes(plan, &lanes, error) || !check_presence(plan, error))
        return false;

    struct server *server = alloc_zeroed(1, sizeof *server);
    server->plan = *plan;
    server->chats = (struct chats){endpoint, json_deep_copy(plan->body),
                                   .lanes = alloc_zeroed(lanes, sizeof(struct chat))};
    server->other_users = (struct other_users){endpoint, .result = NAN};
    *transport = (struct transport){lanes,   server, prepare, begin,      send_request,
                                    collect, cancel, finish,  free_server};
    return true;
}
