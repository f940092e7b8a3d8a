#include "cli/soak_options.h"

#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "cli/options.h"
#include "client/endpoint.h"

#define AT(field) offsetof(struct soak_arguments, field)

const struct option_group LOOP_OPTIONS = {
    "The soak:",
    (const struct option_spec[]){
        {"duration", 0, OPTION_DURATION, AT(soak.duration_ns), "TIME",
         "keep asking for this long, and for one whole pass at least (default 10m)"},
        {"requests", 0, OPTION_COUNT, AT(soak.requests), "N", "ask exactly this many instead"},
        {"window", 0, OPTION_DURATION, AT(soak.window_ns), "TIME",
         "the length of a row of the table (default 60s)"},
        {"warmup", 0, OPTION_WHOLE, AT(soak.warmup), "N",
         "requests that come first and are not counted (default 20)"},
        {"seed", 0, OPTION_WHOLE, AT(soak.seed), "N", "for the order of the prompts (default 0)"},
        {"request-timeout", 0, OPTION_DURATION, AT(soak.request_timeout_ns), "TIME",
         "a request that takes longer has failed (default 5m)"},
        {"load-timeout", 0, OPTION_DURATION, AT(soak.load_timeout_ns), "TIME",
         "for a worker or server to get ready (default 10m)"},
        {"max-failures", 0, OPTION_COUNT, AT(soak.most_failures), "N",
         "this many in a row end the soak (default: 10, but an outage may last as long as "
         "--load-timeout)"},
        {0}}};

const struct option_group SET_OPTIONS = {
    "Prompts and answers:",
    (const struct option_spec[]){{"data", 0, OPTION_LIST, AT(soak.data), "PATH",
                                  "an eval set in JSON Lines or CSV, or a folder of them; "
                                  "repeatable (default: built-in prompts, not scored)",
                                  .privacy = PRIVACY_MODEL},
                                 {"text-field", 0, OPTION_TEXT, AT(soak.text_field), "NAME",
                                  "the field with the prompt (default text)"},
                                 {"target-field", 0, OPTION_TEXT, AT(soak.target_field), "NAME",
                                  "with the exact answer (default target)"},
                                 {"action-field", 0, OPTION_TEXT, AT(soak.action_field), "NAME",
                                  "with the answer's first word (default action)"},
                                 {0}}};

const struct option_group SERVER_OPTIONS = {
    "An OpenAI-compatible server:",
    (const struct option_spec[]){
        {"url", 0, OPTION_TEXT, AT(soak.url), "URL", "its base, such as http://127.0.0.1:8080/v1",
         .privacy = PRIVACY_URL},
        {"served-model", 0, OPTION_TEXT, AT(soak.served_model), "NAME",
         "the model to ask for (default: the only one that it lists)", .privacy = PRIVACY_MODEL},
        {"pid", 0, OPTION_COUNT, AT(soak.pid), "PID",
         "measure this process tree, for a server that is already running"},
        {"max-tokens", 0, OPTION_COUNT, AT(soak.max_tokens), "N", "of each answer (default 256)"},
        {"temperature", 0, OPTION_TEXT, AT(soak.temperature), "T", "for sampling (default 0)",
         .privacy = PRIVACY_PUBLIC},
        {"system", 0, OPTION_TEXT, AT(soak.system), "TEXT", "a system prompt"},
        {"body", 0, OPTION_TEXT, AT(soak.body), "JSON",
         "an object of more fields for each request; null removes one"},
        {"prompt-cache", 0, OPTION_FLAG, AT(soak.allows_prompt_cache), NULL,
         "let the server reuse earlier prompts"},
        {"api-key-env", 0, OPTION_TEXT, AT(soak.key_variable), "NAME",
         "the variable that holds the key (default OPENAI_API_KEY)",
         .privacy = PRIVACY_VARIABLE_NAME},
        {0}}};

const struct soak_arguments SOAK_DEFAULTS = {{SESSION_DEFAULTS},
                                             {.duration_ns = 600 * SECOND,
                                              .load_timeout_ns = 600 * SECOND,
                                              .window_ns = 60 * SECOND,
                                              .request_timeout_ns = 300 * SECOND,
                                              .warmup = 20,
                                              .max_tokens = 256}};

static void spell(const struct option_group *group, const struct soak_arguments *arguments,
                  struct strings *words) {
    options_spell(group, arguments, &SOAK_DEFAULTS, words);
}

void soak_spell_options(const struct soak_arguments *arguments, struct strings *words) {
    spell(&SERVER_OPTIONS, arguments, words);
    spell(&SET_OPTIONS, arguments, words);
    spell(&LOOP_OPTIONS, arguments, words);
}

static bool add_extra_fields(const char *text, json_t *body, struct error *error) {
    json_error_t problem;
    json_t *extra = json_loads(text, JSON_DECODE_ANY, &problem), *value;
    const char *key;
    bool ok = json_is_object(extra) ||
              FAIL(error, "--body takes a JSON object, such as '{\"top_k\": 1}'%s%s",
                   extra ? "" : ": ", extra ? "" : problem.text);
    json_object_foreach (extra, key, value) {
        if (string_equal(key, "messages") || string_equal(key, "model"))
            ok =
                FAIL(error, "--body cannot set '%s'; see --data, --system and --served-model", key);
        if (json_is_null(value))
            json_object_del(body, key);
        else
            json_object_set(body, key, value);
    }
    if (!json_true_at(body, "stream") && !json_object_get(extra, "stream_options"))
        json_object_del(body, "stream_options"); // servers refuse it without a stream
    json_decref(extra);
    return ok;
}

json_t *soak_request_body(const struct soak_arguments *arguments, struct error *error) {
    const char *typed = arguments->soak.temperature ? arguments->soak.temperature : "0";
    char *end;
    double temperature = strtod(typed, &end);
    json_t *body = json_pack("{s:[],s:b,s:{s:b}}", "messages", "stream", true, "stream_options",
                             "include_usage", true);
    if (arguments->soak.system)
        json_array_append_new(json_object_get(body, "messages"),
                              json_pack("{s:s,s:o}", "role", "system", "content",
                                        json_of_text(arguments->soak.system)));
    json_put_number(body, "max_tokens", arguments->soak.max_tokens);
    json_put_number(body, "temperature", temperature);
    if (!arguments->soak.allows_prompt_cache)
        json_put(body, "cache_prompt", json_false());
    if (*end || !isfinite(temperature) || temperature < 0)
        error_set(error, "--temperature takes a number from 0 up, such as 0.7, not '%s'", typed);
    else if (!arguments->soak.body || add_extra_fields(arguments->soak.body, body, error))
        return body;
    json_decref(body);
    return NULL;
}

static bool check_server(const struct soak_arguments *arguments, struct error *error) {
    if (arguments->soak.pid > 0 && arguments->session.command.count)
        return FAIL(error,
                    "--pid is for a server that is already running; leave out it or the command");
    struct endpoint endpoint = {0};
    json_t *body = soak_request_body(arguments, error);
    bool ok = body && endpoint_parse(arguments->soak.url, &endpoint, error);
    endpoint_free(&endpoint);
    json_decref(body);
    return ok;
}

static bool refuse_any(const struct option_group *group, const struct soak_arguments *arguments,
                       const char *missing, struct error *error) {
    struct strings words = {0};
    spell(group, arguments, &words);
    bool ok = words.count == 0 || FAIL(error, "%s needs %s", words.items[0], missing);
    strings_free(&words);
    return ok;
}

bool soak_check_usage(struct invocation *call, struct error *error) {
    struct soak_arguments *arguments = call->options;
    arguments->session.command = call->operands;
    if (!arguments->soak.url && !arguments->session.command.count && !arguments->session.is_dry_run)
        return FAIL(error, "soak needs a server or a worker, as in: infermeter soak --url "
                           "http://127.0.0.1:8080/v1");
    if (arguments->soak.window_ns < MS || !arguments->soak.request_timeout_ns ||
        !arguments->soak.load_timeout_ns)
        return FAIL(error, "--window, --request-timeout and --load-timeout must be at least 1ms");
    return (arguments->soak.url ? check_server(arguments, error)
                                : refuse_any(&SERVER_OPTIONS, arguments, "--url", error)) &&
           (arguments->soak.data.count || refuse_any(&SET_OPTIONS, arguments, "--data", error));
}
