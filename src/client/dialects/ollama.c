// Ollama, through its native API, since only that has timings. It lists models that are not loaded,
// counts cached tokens as if it had read them, and cuts a long prompt unless told not to. Other
// users show only as time in its queue.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/parse/proc.h"
#include "client/endpoint.h"

static bool recognise(struct endpoint *endpoint) {
    json_t *reply = endpoint_get(endpoint, "/api/version");
    bool has_version = json_text_at(reply, "version");
    endpoint_learn(endpoint, "version", reply, "version");
    json_decref(reply);
    return has_version;
}

static void learn_blob(struct endpoint *endpoint, const char *modelfile) {
    const char *line = modelfile ? strstr(modelfile, "\nFROM ") : NULL;
    if (!line)
        return;
    line += strlen("\nFROM ");
    char *path = string_slice(line, strcspn(line, "\r\n"));
    if (string_starts(path_basename(path), "sha256"))
        json_put_text(endpoint->info, "model_file", path);
    free(path);
}

static void learn_threads(struct endpoint *endpoint, const char *parameters) {
    const char *value = parameters ? field_text(parameters, "num_thread ") : NULL;
    long threads = value ? strtol(value, NULL, 10) : 0;
    if (threads > 0)
        json_put_number(endpoint->info, "threads", (double)threads);
}

static void learn_model(struct endpoint *endpoint) {
    json_t *question = json_pack("{s:o}", "model", json_of_text(endpoint->model)),
           *shown = endpoint_post(endpoint, "/api/show", question, ENDPOINT_TIMEOUT_NS);
    endpoint_learn(endpoint, "quantization", json_object_get(shown, "details"),
                   "quantization_level");
    learn_blob(endpoint, json_text_at(shown, "modelfile"));
    learn_threads(endpoint, json_text_at(shown, "parameters"));
    json_decref(shown);
    json_decref(question);
}

static enum model_state inspect(struct endpoint *endpoint) {
    if (!json_object_get(endpoint->info, "model_file"))
        learn_model(endpoint);

    json_t *running = endpoint_get(endpoint, "/api/ps");
    const json_t *models = json_object_get(running, "models"),
                 *model = models_find(models, "name", endpoint->model);
    char *with_tag = string_format("%s:latest", endpoint->model);
    if (!model)
        model = models_find(models, "name", with_tag);
    endpoint_learn(endpoint, "context", model, "context_length");
    endpoint_learn(endpoint, "loaded_bytes", model, "size");
    endpoint_learn(endpoint, "gpu_bytes", model, "size_vram");

    enum model_state state = MODEL_UNSURE;
    if (models)
        state = model ? MODEL_LOADED : MODEL_UNLOADED;
    json_decref(running);
    free(with_tag);
    return state;
}

// It replies before it has unloaded, and first finishes the answers of other users.
static bool unload(struct endpoint *endpoint) {
    enum { CHECKS = 250, CHECK_INTERVAL_MS = 20 };
    json_t *question =
        json_pack("{s:o,s:i}", "model", json_of_text(endpoint->model), "keep_alive", 0);
    json_t *reply = endpoint_post(endpoint, "/api/generate", question, ENDPOINT_TIMEOUT_NS);

    for (int i = 0; reply && i < CHECKS && inspect(endpoint) == MODEL_LOADED; i++)
        uv_sleep(CHECK_INTERVAL_MS);
    json_decref(reply);
    json_decref(question);
    return inspect(endpoint) == MODEL_UNLOADED;
}

static void copy_field(json_t *to, const char *name, const json_t *from, const char *key) {
    if (json_object_get(from, key))
        json_object_set(to, name, json_object_get(from, key));
}

// The user's own `options` win.
static json_t *translate_options(const json_t *body) {
    static const char *const same[] = {
        "temperature",
        "top_p",
        "top_k",
        "min_p",
        "typical_p",
        "seed",
        "stop",
        "num_ctx",
        "num_gpu",
        "frequency_penalty",
        "presence_penalty",
        "repeat_penalty",
        "repeat_last_n",
        "num_thread",
    };

    json_t *options = json_pack("{s:i,s:i}", "temperature", 1, "top_p", 1); // as on its /v1

    for (size_t i = 0; i < COUNT_OF(same); i++)
        copy_field(options, same[i], body, same[i]);
    copy_field(options, "num_predict", body, "max_tokens");
    copy_field(options, "num_predict", body, "max_completion_tokens");
    if (json_text_at(body, "stop"))
        json_put(options, "stop", json_pack("[s]", json_text_at(body, "stop")));

    json_object_update(options, json_object_get(body, "options"));
    return options;
}

static void translate_answer_form(const json_t *body, json_t *native) {
    const json_t *form = json_object_get(body, "response_format");
    if (string_equal(json_text_at(form, "type"), "json_object"))
        json_put_text(native, "format", "json");
    copy_field(native, "format", json_object_get(form, "json_schema"), "schema");

    copy_field(native, "think", json_object_get(body, "reasoning"), "effort");
    copy_field(native, "think", body, "reasoning_effort");
    if (string_equal(json_text_at(native, "think"), "none"))
        json_put(native, "think", json_false());
}

static json_t *translate_request(const json_t *body) {
    static const char *const same[] = {"model",    "messages",    "tools",    "format",
                                       "think",    "keep_alive",  "truncate", "shift",
                                       "logprobs", "top_logprobs"};
    json_t *native = json_pack("{s:b,s:o}", "stream", json_true_at(body, "stream"), "options",
                               translate_options(body));
    translate_answer_form(body, native);
    for (size_t i = 0; i < COUNT_OF(same); i++)
        copy_field(native, same[i], body, same[i]);
    if (!json_object_get(body, "messages")) {
        copy_field(native, "prompt", body, "prompt");
        json_put(native, "raw", json_true());
    }
    return native;
}

// A duration of zero is left out.
static double milliseconds_at(const json_t *line, const char *key) {
    return fmax(0, json_number_at(line, key)) / 1e6;
}

static json_t *translate_timings(const json_t *line) {
    double prompt_ms = milliseconds_at(line, "prompt_eval_duration"),
           predicted_ms = milliseconds_at(line, "eval_duration"),
           rest_ms =
               milliseconds_at(line, "total_duration") - milliseconds_at(line, "load_duration");
    json_t *timings = json_object();

    copy_field(timings, "cache_n", line, "prompt_eval_cached_count"); // in later versions
    if (prompt_ms > 0) {
        json_put_number(timings, "prompt_ms", prompt_ms);
        json_put_number(timings, "predicted_ms", predicted_ms);
        json_put_number(timings, "queue_ms", fmax(0, rest_ms - prompt_ms - predicted_ms));
    }
    return timings;
}

static json_t *translate_line(const json_t *line) {
    json_t *choice = json_object(), *usage = json_object();
    copy_field(choice, "delta", line, "message");
    copy_field(choice, "message", line, "message");
    copy_field(choice, "text", line, "response");
    if (json_object_get(line, "logprobs"))
        json_put(choice, "logprobs",
                 json_pack("{s:O}", "content", json_object_get(line, "logprobs")));
    if (json_true_at(line, "done")) {
        json_put_text(choice, "finish_reason", "stop");
        copy_field(choice, "finish_reason", line, "done_reason");
    }
    copy_field(usage, "prompt_tokens", line, "prompt_eval_count");
    copy_field(usage, "completion_tokens", line, "eval_count");

    json_t *chunk = json_pack("{s:[o],s:o,s:o}", "choices", choice, "usage", usage, "timings",
                              translate_timings(line));
    copy_field(chunk, "error", line, "error");
    return chunk;
}

// A raw prompt shares not even the chat template with ours. It keeps the user's options, because
// another `num_ctx` would load the model again.
static bool evict(struct endpoint *endpoint, const json_t *body, int64_t timeout_ns) {
    json_t *options = translate_options(body);
    json_put_number(options, "num_predict", 1);
    json_t *question = json_pack("{s:o,s:s,s:b,s:b,s:o}", "model", json_of_text(endpoint->model),
                                 "prompt", "~", "raw", true, "stream", false, "options", options);
    copy_field(question, "keep_alive", body, "keep_alive");

    json_t *reply = endpoint_post(endpoint, "/api/generate", question, timeout_ns);
    bool is_done = json_true_at(reply, "done");
    json_decref(reply);
    json_decref(question);
    return is_done;
}

static const struct native_api NATIVE = {"/api/chat", translate_request, translate_line,
                                         "truncate"};

const struct server_dialect dialect_ollama = {
    .name = "ollama",
    .recognise = recognise,
    .native = &NATIVE,
    .text_path = "/api/generate",
    .inspect = inspect,
    .unload = unload,
    .cache_remedy = CACHE_EVICTION,
    .evict = evict,
    .overflow_words = "exceeds the context length",
};
