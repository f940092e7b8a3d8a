// Where a server is, whether it is ready, which server it is and which model it serves.
#pragma once

#include "base/units.h"
#include "client/dialects/dialect.h"
#include "client/fault.h"
#include "client/http.h"

// For a question that needs no work of the model.
#define ENDPOINT_TIMEOUT_NS (5 * SECOND)

#define USUAL_KEY_VARIABLE "OPENAI_API_KEY"

struct driver;

struct endpoint {
    char *base;  // of OpenAI's API
    char *root;  // the same without /v1, where a server has its own API
    char *query; // as the user gave it, from the question mark
    bool is_local;
    char *key; // or NULL
    struct http *http;
    struct driver *driver; // once there is one, its end cuts every wait short

    char *model;                          // NULL until it is known
    const struct server_dialect *dialect; // NULL until the server has answered
    json_t *models;                       // as it listed them then
    json_t *info;                         // what it said of itself
};

// Takes a base as people write it: without its scheme or /v1, or with /chat/completions. Free the
// endpoint whatever this returns.
bool endpoint_parse(const char *url, struct endpoint *endpoint, struct error *error);
// `value` is that of the variable that the user named, or else of the usual one. Both may be NULL.
bool endpoint_set_key(struct endpoint *endpoint, const char *named_variable, const char *value,
                      struct error *error);
// The caller frees these. A path starts at the root.
char *endpoint_url(const struct endpoint *endpoint, const char *path);
char *endpoint_chat_url(const struct endpoint *endpoint);
// Adds a value to a query.
void endpoint_add_escaped(struct text *url, const char *value);

enum readiness { SERVER_ABSENT, SERVER_LOADING, SERVER_UNUSABLE, SERVER_READY };

// Learns the dialect, and the model if that is not known. Says why for any answer but READY.
enum readiness endpoint_check(struct endpoint *endpoint, bool asks_health, struct error *error);
// Runs the dialect's `inspect`, if it has one.
enum model_state endpoint_inspect(struct endpoint *endpoint);
// "HTTP 404: model not found", without the key.
void endpoint_describe_refusal(const struct http_call *call, struct fault *fault);
// Serves all open calls until this one has ended, and cancels it at the timeout or a stop.
void endpoint_await(struct endpoint *endpoint, struct http_call *call, int64_t timeout_ns);
void endpoint_free(struct endpoint *endpoint);

// For the dialects. Paths start at the root. NULL unless the reply is a success.
json_t *endpoint_get(struct endpoint *endpoint, const char *path);
json_t *endpoint_post(struct endpoint *endpoint, const char *path, const json_t *body,
                      int64_t timeout_ns);
// Copies a text or a positive number from `object` into `info`.
void endpoint_learn(struct endpoint *endpoint, const char *name, const json_t *object,
                    const char *key);
