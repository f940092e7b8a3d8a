// Parses a server's address, asks it short questions, and finds out whether it is ready.
#include "client/endpoint.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/parse/json_text.h"
#include "client/transport.h"
#include "os/clock.h"
#include "recording/keys.h"

static void cut_suffix(char *string, const char *suffix) {
    while (string_ends(string, suffix))
        string[strlen(string) - strlen(suffix)] = '\0';
}

static bool is_loopback(const char *authority, size_t length) {
    static const char *const names[] = {"localhost", "[::1]", "[::]", "0.0.0.0", NULL};
    char *copy = string_slice(authority, length);
    char *host = strrchr(copy, '@') ? strrchr(copy, '@') + 1 : copy, *port = strrchr(host, ':');
    if (port && !strchr(port, ']'))
        *port = '\0';

    string_lower(host);
    bool is_local = string_among(host, names) ||
                    (string_starts(host, "127.") && !host[strspn(host, "0123456789.")]);
    free(copy);
    return is_local;
}

bool endpoint_parse(const char *url, struct endpoint *endpoint, struct error *error) {
    const char *query = url + strcspn(url, "?");
    char *base =
        string_format("%s%.*s", strstr(url, "://") ? "" : "http://", (int)(query - url), url);
    cut_suffix(base, "/");
    cut_suffix(base, "/chat/completions");
    cut_suffix(base, "/api/chat");

    const char *authority = string_after(base, "http://");
    if (!authority)
        authority = string_after(base, "https://");

    bool ok = authority && *authority && !strchr(":/", *authority) && !strpbrk(url, " \t\r\n");
    if (ok) {
        endpoint->is_local = is_loopback(authority, strcspn(authority, "/"));
        endpoint->base = string_format("%s%s", base, strchr(authority, '/') ? "" : "/v1");
        endpoint->query = string_copy(query);
        endpoint->info = json_object();
        cut_suffix(base, "/v1");
        endpoint->root = string_copy(base);
    }

    free(base);
    return ok ||
           FAIL(error, "--url takes an address such as http://127.0.0.1:8080/v1, not '%s'", url);
}

bool endpoint_set_key(struct endpoint *endpoint, const char *named_variable, const char *value,
                      struct error *error) {
    char *copy = string_copy(value ? value : "");
    const char *key = string_trim(copy);
    string_replace(&endpoint->key, *key ? string_copy(key) : NULL);
    free(copy);

    if (endpoint->key && strpbrk(endpoint->key, "\r\n"))
        return FAIL(error, "the key in %s has more than one line",
                    named_variable ? named_variable : USUAL_KEY_VARIABLE);
    // The name is not repeated, in case the key itself was given.
    return endpoint->key || !named_variable ||
           FAIL(error, "--api-key-env takes the name of a variable, and that one is not set");
}

// The user's query may hold a key or a version that every request needs.
static char *join_url(const struct endpoint *endpoint, const char *start, const char *path) {
    if (*endpoint->query && strchr(path, '?'))
        return string_format("%s%s&%s", start, path, endpoint->query + 1);
    return string_format("%s%s%s", start, path, endpoint->query);
}

char *endpoint_url(const struct endpoint *endpoint, const char *path) {
    return join_url(endpoint, endpoint->root, path);
}

void endpoint_add_escaped(struct text *url, const char *value) {
    for (const unsigned char *at = (const unsigned char *)value; *at; at++)
        text_addf(url, *at < 128 && isalnum(*at) ? "%c" : "%%%02X", *at);
}

char *endpoint_chat_url(const struct endpoint *endpoint) {
    const struct native_api *native = endpoint->dialect->native;
    return native ? endpoint_url(endpoint, native->chat_path)
                  : join_url(endpoint, endpoint->base, "/chat/completions");
}

void endpoint_describe_refusal(const struct http_call *call, struct fault *fault) {
    const char *text = call->reply.data + strspn(call->reply.data, " \t\r\n");
    json_t *body = json_parse_leniently(call->reply.data, call->reply.length);
    if (!body && *text && *text != '<') // a web page says no more than its status
        body = json_of_text(text);

    struct error words;
    json_t *masked = keys_mask_json(body); // before the words are cut short
    json_describe_error(masked, &words);
    fault_set(fault, body ? string_trim(words.message) : NULL, "HTTP %ld", call->status);
    json_decref(masked);
    json_decref(body);
}

void endpoint_await(struct endpoint *endpoint, struct http_call *call, int64_t timeout_ns) {
    int64_t until_ns = os_now_ns() + timeout_ns;
    while (call->state == HTTP_OPEN && os_now_ns() < until_ns &&
           !(endpoint->driver && driver_stop_reason(endpoint->driver)))
        http_wait(endpoint->http, TRANSPORT_POLL_NS);
    http_cancel(call);
}

// The caller frees the reply.
static struct http_call perform(struct endpoint *endpoint, const char *start, const char *path,
                                const char *body, int64_t timeout_ns) {
    char *url = join_url(endpoint, start, path);
    struct http_call call = {url, body};
    http_start(endpoint->http, &call);
    endpoint_await(endpoint, &call, timeout_ns);

    call.url = NULL;
    free(url);
    return call;
}

json_t *endpoint_post(struct endpoint *endpoint, const char *path, const json_t *body,
                      int64_t timeout_ns) {
    char *text = json_dumps(body, JSON_COMPACT | JSON_REAL_PRECISION(15));
    struct http_call call = perform(endpoint, endpoint->root, path, text, timeout_ns);
    bool is_success = call.state == HTTP_COMPLETE && http_is_success(call.status);
    json_t *reply = is_success ? json_parse_leniently(call.reply.data, call.reply.length) : NULL;

    free(call.reply.data);
    free(text);
    return reply;
}

json_t *endpoint_get(struct endpoint *endpoint, const char *path) {
    return endpoint_post(endpoint, path, NULL, ENDPOINT_TIMEOUT_NS);
}

void endpoint_learn(struct endpoint *endpoint, const char *name, const json_t *object,
                    const char *key) {
    json_t *value = json_object_get(object, key);
    if (json_string_length(value) > 0 || json_number_value(value) > 0)
        json_object_set(endpoint->info, name, value);
}

enum model_state endpoint_inspect(struct endpoint *endpoint) {
    return endpoint->dialect->inspect ? endpoint->dialect->inspect(endpoint) : MODEL_UNSURE;
}

// Which of several to measure is not ours to guess.
static bool choose_model(struct endpoint *endpoint, struct error *error) {
    struct text names = {0};
    size_t index;
    json_t *model;
    json_array_foreach (endpoint->models, index, model)
        if (json_text_at(model, "id"))
            text_add_item(&names, ", ", json_text_at(model, "id"));

    if (!endpoint->model && json_array_size(endpoint->models) == 1)
        endpoint->model = string_copy(names.data);
    if (!endpoint->model)
        endpoint->model = string_copy(endpoint->dialect->default_model);
    if (!endpoint->model)
        error_set(error, "name the model with --served-model; the server lists %s",
                  names.data ? names.data : "none");
    free(names.data);
    return endpoint->model;
}

static enum readiness read_models(struct endpoint *endpoint, const struct http_call *call,
                                  struct error *error) {
    if (!http_is_success(call->status) && !endpoint->model) {
        bool wants_key = call->status == 401 || call->status == 403;
        struct fault refusal = {0};
        endpoint_describe_refusal(call, &refusal);
        error_set(error, "the server's /models gave %s; %s", refusal.text,
                  wants_key ? "put its key into OPENAI_API_KEY, or see --api-key-env"
                            : "check --url, or name the model with --served-model");
        fault_clear(&refusal);
        return SERVER_UNUSABLE;
    }

    json_t *list = json_parse_leniently(call->reply.data, call->reply.length);
    json_decref(endpoint->models);
    endpoint->models = json_incref(json_object_get(list, "data"));
    json_decref(list);

    endpoint->dialect = dialect_recognise(endpoint);
    return choose_model(endpoint, error) ? SERVER_READY : SERVER_UNUSABLE;
}

static enum readiness judge_reply(const struct http_call *call, struct error *error) {
    if (call->state == HTTP_BROKEN && !call->status) {
        error_set(error, "%s", call->reason);
        return SERVER_ABSENT;
    }

    if (call->state == HTTP_CANCELLED || call->status == 502 || call->status == 503) {
        error_set(error, "%s",
                  call->status ? "it says that it is unavailable" : "it does not reply");
        return SERVER_LOADING;
    }
    return SERVER_READY;
}

// Old llama-servers list their model while they load it, and most other servers have no /health.
enum readiness endpoint_check(struct endpoint *endpoint, bool asks_health, struct error *error) {
    if (asks_health) {
        struct http_call health =
            perform(endpoint, endpoint->root, "/health", NULL, ENDPOINT_TIMEOUT_NS);
        enum readiness readiness = judge_reply(&health, error);
        free(health.reply.data);
        if (readiness != SERVER_READY)
            return readiness;
    }

    struct http_call list = perform(endpoint, endpoint->base, "/models", NULL, ENDPOINT_TIMEOUT_NS);
    enum readiness readiness = judge_reply(&list, error);
    if (readiness == SERVER_READY)
        readiness = read_models(endpoint, &list, error);
    free(list.reply.data);
    return readiness;
}

void endpoint_free(struct endpoint *endpoint) {
    http_close(endpoint->http);
    free(endpoint->base);
    free(endpoint->root);
    free(endpoint->query);
    free(endpoint->key);
    free(endpoint->model);
    json_decref(endpoint->models);
    json_decref(endpoint->info);
}
