#include "client/endpoint.h"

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
    authority = authority ? authority : string_after(base, "https://");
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

// The user's query may hold a key or a version that every request needs.
static char *join_url(const struct endpoint *endpoint, const char *start, const char *path) {
    if (*endpoint->query && strchr(path, '?'))
        return string_format("%s%s&%s", start, path, endpoint->query + 1);
    return string_format("%s%s%s", start, path, endpoint->query);
}

char *endpoint_chat_url(const struct endpoint *endpoint) {
    const struct native_api *native = endpoint->dialect->native;
    return native ? join_url(endpoint, endpoint->root, native->chat_path)
                  : join_url(endpoint, endpoint->base, "/chat/completions");
}

void endpoint_describe_refusal(const struct http_result *result, struct error *words) {
    json_t *body = json_parse_leniently(result->body.data, result->body.length);
    const char *text = result->body.data + strspn(result->body.data, " \t\r\n");
    bool has_words = body || (*text && *text != '<'); // a web page says no more than its status
    body = body ? body : json_of_text(text);
    json_t *masked = keys_mask_json(body); // before the words are cut short
    json_describe_error(masked, words);
    json_decref(masked);
    error_set(words, "HTTP %ld%s%s", result->status, has_words ? ": " : "",
              has_words ? string_trim(words->message) : "");
    json_decref(body);
}

struct deadline {
    struct driver *driver;
    int64_t until_ns;
};

static int64_t time_left_ns(void *context) {
    const struct deadline *deadline = context;
    if (deadline->driver && driver_stop_reason(deadline->driver))
        return 0;
    return min_ns(TRANSPORT_POLL_NS, deadline->until_ns - os_now_ns());
}

static struct http_result call(struct endpoint *endpoint, const char *start, const char *path,
                               const char *body, int64_t timeout_ns) {
    char *url = join_url(endpoint, start, path);
    struct deadline deadline = {endpoint->driver, os_now_ns() + timeout_ns};
    struct http_result result =
        http_perform(endpoint->http, &(struct http_call){url, body, NULL, time_left_ns, &deadline});
    free(url);
    return result;
}

// These two take over what they are given.
static char *text_of_success(struct http_result result) {
    if (result.end == HTTP_COMPLETE && http_is_success(result.status))
        return result.body.data;
    free(result.body.data);
    return NULL;
}

static json_t *parse_reply(char *text) {
    json_t *json = text ? json_parse_leniently(text, strlen(text)) : NULL;
    free(text);
    return json;
}

char *endpoint_get_text(struct endpoint *endpoint, const char *path) {
    return text_of_success(call(endpoint, endpoint->root, path, NULL, ENDPOINT_TIMEOUT_NS));
}

json_t *endpoint_get(struct endpoint *endpoint, const char *path) {
    return parse_reply(endpoint_get_text(endpoint, path));
}

json_t *endpoint_post(struct endpoint *endpoint, const char *path, const json_t *body,
                      int64_t timeout_ns) {
    char *text = json_dumps(body, JSON_COMPACT | JSON_REAL_PRECISION(15));
    struct http_result result = call(endpoint, endpoint->root, path, text, timeout_ns);
    free(text);
    return parse_reply(text_of_success(result));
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

static enum readiness read_models(struct endpoint *endpoint, const struct http_result *result,
                                  struct error *error) {
    if (!http_is_success(result->status) && !endpoint->model) {
        bool wants_key = result->status == 401 || result->status == 403;
        endpoint_describe_refusal(result, error);
        error_set(error, "the server's /models gave %s; %s", error->message,
                  wants_key ? "put its key into OPENAI_API_KEY, or see --api-key-env"
                            : "check --url, or name the model with --served-model");
        return SERVER_UNUSABLE;
    }

    json_t *list = json_parse_leniently(result->body.data, result->body.length);
    json_decref(endpoint->models);
    endpoint->models = json_incref(json_object_get(list, "data"));
    json_decref(list);
    endpoint->dialect = dialect_recognise(endpoint, endpoint->models);
    return choose_model(endpoint, error) ? SERVER_READY : SERVER_UNUSABLE;
}

static enum readiness judge_reply(const struct http_result *result, struct error *error) {
    if (result->end == HTTP_BROKEN && !result->status) {
        error_set(error, "%s", result->reason);
        return SERVER_ABSENT;
    }
    if (result->end == HTTP_GIVEN_UP || result->status == 502 || result->status == 503) {
        error_set(error, "%s",
                  result->status ? "it says that it is unavailable" : "it does not reply");
        return SERVER_LOADING;
    }
    return SERVER_READY;
}

// Old llama-servers list their model while they load it, and most other servers have no /health.
enum readiness endpoint_look(struct endpoint *endpoint, bool asks_health, struct error *error) {
    if (asks_health) {
        struct http_result health =
            call(endpoint, endpoint->root, "/health", NULL, ENDPOINT_TIMEOUT_NS);
        enum readiness readiness = judge_reply(&health, error);
        free(health.body.data);
        if (readiness != SERVER_READY)
            return readiness;
    }

    struct http_result list = call(endpoint, endpoint->base, "/models", NULL, ENDPOINT_TIMEOUT_NS);
    enum readiness readiness = judge_reply(&list, error);
    if (readiness == SERVER_READY)
        readiness = read_models(endpoint, &list, error);
    free(list.body.data);
    return readiness;
}

void endpoint_free(struct endpoint *endpoint) {
    http_close(endpoint->http);
    free(endpoint->base);
    free(endpoint->root);
    free(endpoint->query);
    free(endpoint->model);
    json_decref(endpoint->models);
    json_decref(endpoint->info);
}
