// Finds the user's Ollama, and leaves its loaded models as they were.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/parse/stamp.h"
#include "base/unicode.h"
#include "bench/engine.h"
#include "os/clock.h"
#include "session/output.h"

enum { HIGHEST_PORT = 65535 };

// Cuts the port off, and returns it or NULL. An IPv6 address has one only after its brackets.
static const char *cut_port(char *authority) {
    char *colon = strrchr(authority, ':');
    if (!colon || (colon != strchr(authority, ':') && colon[-1] != ']'))
        return NULL;
    *colon = '\0';

    double port;
    return parse_count(colon + 1, &port) && port <= HIGHEST_PORT ? colon + 1 : NULL;
}

// A server that listens on every address is reached through loopback.
static void add_host(struct text *url, const char *host) {
    if (!*host || string_equal(host, "0.0.0.0"))
        text_add(url, "127.0.0.1");
    else if (string_is_listed(host, ":: [::]"))
        text_add(url, "[::1]");
    else
        text_addf(url, strchr(host, ':') && *host != '[' ? "[%s]" : "%s", host);
}

// Every part is optional in [SCHEME://]HOST[:PORT][/PATH]. Ollama also drops quotes around it.
char *ollama_url(const char *host) {
    static const char PADDING[] = " \t\r\n\"'";
    char *copy = string_copy(host ? host + strspn(host, PADDING) : ""), *authority = copy;
    for (size_t end = strlen(copy); end && strchr(PADDING, copy[end - 1]); end--)
        copy[end - 1] = '\0';

    const char *scheme = "http", *usual_port = "11434";
    char *separator = strstr(copy, "://");
    if (separator) {
        *separator = '\0';
        scheme = copy;
        usual_port = string_equal(scheme, "https") ? "443" : "80";
        authority = separator + strlen("://");
    }

    char *path = authority + strcspn(authority, "/");
    if (*path)
        *path++ = '\0';
    const char *port = cut_port(authority);

    struct text url = {0};
    text_addf(&url, "%s://", scheme);
    add_host(&url, authority);
    text_addf(&url, ":%s/%s", port ? port : usual_port, path);
    text_add(&url, string_ends(url.data, "/") ? "v1" : "/v1");
    free(copy);
    return url.data;
}

bool ollama_list(struct endpoint *endpoint, struct strings *names) {
    json_t *reply = endpoint_get(endpoint, "/api/tags"), *model;
    bool has_answered = json_object_get(reply, "models");
    size_t index;
    json_array_foreach (json_object_get(reply, "models"), index, model)
        if (json_text_at(model, "name") && !json_text_at(model, "remote_host"))
            strings_add(names, json_text_at(model, "name"));

    json_decref(reply);
    return has_answered;
}

static bool refuse_missing(struct endpoint *endpoint, const char *name, struct error *error) {
    struct strings names = {0};
    ollama_list(endpoint, &names);
    char *joined = strings_join(&names, ", "), *list = unicode_printable(joined);
    error_set(error,
              "Ollama has no model named %s, and a bench downloads none. Get it with `ollama pull "
              "%s`. Ollama has %s.",
              name, name, names.count ? list : "no models yet");

    free(list);
    free(joined);
    strings_free(&names);
    return false;
}

static bool check_model(struct endpoint *endpoint, const char *name, struct error *error) {
    json_t *question = json_pack("{s:o}", "model", json_of_text(name)),
           *shown = endpoint_post(endpoint, "/api/show", question, ENDPOINT_TIMEOUT_NS);
    bool ok = shown || refuse_missing(endpoint, name, error);
    if (json_text_at(shown, "remote_host"))
        ok = FAIL(error, "%s runs in Ollama's cloud, so there is nothing to measure here", name);

    json_decref(shown);
    json_decref(question);
    return ok;
}

static json_t *list_loaded(struct endpoint *endpoint) {
    json_t *reply = endpoint_get(endpoint, "/api/ps");
    json_t *models = json_incref(json_object_get(reply, "models"));
    json_decref(reply);
    return models;
}

bool ollama_prepare(struct bench_engine *engine, struct error *error) {
    struct endpoint *endpoint = &engine->endpoint;
    if (!bench_engine_connect(engine->url, endpoint, error)) {
        if (!endpoint->root)
            error_set(error, "OLLAMA_HOST must be an address such as 127.0.0.1:11434");
        return false;
    }

    json_t *version = endpoint_get(endpoint, "/api/version");
    bool is_running = version;
    json_decref(version);
    if (!is_running)
        return FAIL(error,
                    "no Ollama answers at %s. Start it with `ollama serve`, or set OLLAMA_HOST to "
                    "its address; under sudo, give --env OLLAMA_HOST=ADDRESS. If you have no "
                    "Ollama, get it from https://ollama.com.",
                    endpoint->root);

    engine->loaded_before = list_loaded(endpoint);
    return check_model(endpoint, engine->model->name, error);
}

// A request without a prompt only loads the model, or unloads it if `keep_s` is 0.
static void keep_loaded(struct bench_engine *engine, const json_t *model, double keep_s) {
    const char *name = json_text_at(model, "name");
    json_t *question = json_pack("{s:o,s:o,s:b}", "model", json_of_text(name), "keep_alive",
                                 json_of_number(keep_s), "stream", false);
    json_t *context = json_object_get(model, "context_length");
    if (keep_s != 0 && context)
        json_put(question, "options", json_pack("{s:O}", "num_ctx", context));

    json_t *reply =
        endpoint_post(&engine->endpoint, "/api/generate", question, engine->plan->timeouts.load_ns);
    if (!reply) {
        char *shown = unicode_printable(name);
        complain(0, "Ollama did not %s %s, so its loaded models differ from before the bench",
                 keep_s == 0 ? "unload" : "load", shown);
        free(shown);
    }
    json_decref(reply);
    json_decref(question);
}

// How long a model would still be loaded without the bench: -1 is forever, and 0 is not at all.
static double remaining_s(const json_t *model) {
    int64_t expiry_ns;
    if (!stamp_parse_utc(json_text_at(model, "expires_at"), &expiry_ns))
        return -1; // Ollama writes it as 292 years from now, which is beyond our dates
    return fmax(0, ceil(seconds_of(expiry_ns - os_wall_ns())));
}

static const json_t *find_model(const json_t *models, const char *name) {
    char *with_tag = string_format("%s:latest", name);
    const json_t *model = models_find(models, "name", with_tag);
    free(with_tag);
    return model ? model : models_find(models, "name", name);
}

// Ollama replies before it has freed the memory, which the next model may need.
static void unload(struct bench_engine *engine, const json_t *model) {
    enum { CHECKS = 250, CHECK_INTERVAL_MS = 20 };
    keep_loaded(engine, model, 0);

    for (int i = 0; i < CHECKS; i++) {
        json_t *loaded = list_loaded(&engine->endpoint);
        bool is_loaded = models_find(loaded, "name", json_text_at(model, "name"));
        json_decref(loaded);
        if (!is_loaded)
            return;
        uv_sleep(CHECK_INTERVAL_MS);
    }
}

static void load_missing(struct bench_engine *engine, const json_t *loaded) {
    size_t index;
    json_t *model;
    json_array_foreach (engine->loaded_before, index, model) {
        const char *name = json_text_at(model, "name");
        if (name && !models_find(loaded, "name", name) && remaining_s(model) != 0)
            keep_loaded(engine, model, remaining_s(model));
    }
}

// Another model may have had to make room for ours. What others loaded meanwhile stays.
void ollama_restore(struct bench_engine *engine) {
    json_t *loaded = engine->loaded_before ? list_loaded(&engine->endpoint) : NULL;
    if (!loaded)
        return;

    const json_t *ours = find_model(loaded, engine->model->name),
                 *ours_before = find_model(engine->loaded_before, engine->model->name);
    if (ours && ours_before)
        keep_loaded(engine, ours_before, remaining_s(ours_before));
    else if (ours)
        unload(engine, ours);

    load_missing(engine, loaded);
    json_decref(loaded);
}

// If no Ollama answers, each model's own run says so.
void ollama_unload_models(struct bench_engine *engine, const struct strings *typed) {
    for (size_t i = 0; i < typed->count; i++) {
        const char *name = string_after(typed->items[i], OLLAMA_PREFIX);
        if (name && !engine->url) {
            engine->url = ollama_url(bench_engine_variable(engine, "OLLAMA_HOST"));
            if (bench_engine_connect(engine->url, &engine->endpoint, &(struct error){""}))
                engine->loaded_before = list_loaded(&engine->endpoint);
        }

        const json_t *model = name ? find_model(engine->loaded_before, name) : NULL;
        if (model)
            unload(engine, model);
    }
}

void ollama_reload_models(struct bench_engine *engine) {
    json_t *loaded = engine->loaded_before ? list_loaded(&engine->endpoint) : NULL;
    if (loaded)
        load_missing(engine, loaded);
    json_decref(loaded);
}
