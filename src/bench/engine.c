// Puts the user's engine into a bench's plan, and its steps around the bench's own.
#include "bench/engine.h"

#include <math.h>
#include <stdlib.h>
#include <uv.h>

#include "os/supervisor.h"
#include "os/system.h"
#include "session/output.h"
#include "session/workload.h"

const char *bench_engine_variable(const struct bench_engine *engine, const char *name) {
    const struct session_plan *session = &engine->plan->session;
    for (size_t i = session->set_variables.count; i-- > 0;) {
        const char *rest = string_after(session->set_variables.items[i], name);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return strings_contain(&session->unset_variables, name) ? NULL : getenv(name);
}

double bench_engine_equal_context(const struct bench_plan *plan) {
    enum { LEAST_TOKENS = 4096 };
    double answer_tokens = plan->only.decode_tokens + TOKENS_PER_USER - BENCH_ANSWER_TOKENS;
    double needed = fmax(numbers_range(&plan->depths).max + answer_tokens,
                         fmax(1, numbers_range(&plan->users).max) * answer_tokens);
    return fmax(LEAST_TOKENS, fmax(needed, plan->only.prefill_tokens + TOKENS_PER_USER));
}

bool bench_engine_connect(const char *url, struct endpoint *endpoint, struct error *error) {
    if (!endpoint_parse(url, endpoint, error))
        return false;
    endpoint->http = http_open(NULL, endpoint->is_local, error);
    return endpoint->http;
}

// The user's own label of this name stays, and so does a sweep's.
static void add_label(struct bench_engine *engine) {
    const struct strings *given = &engine->plan->session.labels;
    if (!variable_is_listed("model", given, 0))
        strings_add_owned(&engine->labels, string_format("model=%s", engine->model->typed));
    strings_add_all(&engine->labels, given);
}

bool bench_engine_plan(struct bench_engine *engine, struct bench_plan *plan, struct error *error) {
    struct session_plan *session = &plan->session;
    engine->plan = plan;
    if (engine->model->kind == MODEL_OLLAMA) {
        engine->url = ollama_url(bench_engine_variable(engine, "OLLAMA_HOST"));
        plan->served_model = engine->model->name;
        if (plan->only.is_made)
            plan->context_tokens = bench_engine_equal_context(plan);
    } else if (!llama_server_plan(engine, error)) {
        return false;
    }

    add_label(engine);
    strings_add_all(&engine->variables, &session->set_variables);
    strings_add_all(&engine->models, &engine->model->files);
    strings_add_all(&engine->models, &session->models);

    session->server_url = engine->url;
    session->command = engine->command;
    session->set_variables = engine->variables;
    session->labels = engine->labels;
    session->models = engine->models;
    return true;
}

// By now a session under sudo has become the user, whose cache a download must go into.
static bool prepare(void *context, struct workload *workload, json_t *run, struct error *error) {
    struct bench_engine *engine = context;
    if (engine->model->kind == MODEL_OLLAMA && !ollama_prepare(engine, error))
        return false;
    if (engine->model->kind == MODEL_HUGGING_FACE &&
        !llama_server_download(engine, workload, error))
        return false;

    const struct session_driver *bench = engine->bench_driver;
    engine->is_prepared = bench->prepare(bench->context, workload, run, error);
    return engine->is_prepared;
}

static int drive(void *context, struct driver *driver) {
    const struct session_driver *bench = ((struct bench_engine *)context)->bench_driver;
    return bench->drive(bench->context, driver);
}

static bool has_no_results(void *context) {
    const struct session_driver *bench = ((struct bench_engine *)context)->bench_driver;
    return bench->has_no_results(bench->context);
}

// Such a model is not refused, because it can still run from a GPU's memory or by paging.
static void explain_memory(const struct bench_model *model) {
    struct os_system_load load = {.available_bytes = NAN};
    if (os_system_open() == 0)
        os_system_read(&load);
    double limit_bytes = (double)uv_get_constrained_memory();
    double available_bytes = fmin(load.available_bytes, limit_bytes > 0 ? limit_bytes : NAN);

    if (model->size_bytes > available_bytes)
        complain(0,
                 "the model may be too large: it takes %s, and only %s of memory is available. Try "
                 "a smaller quantization, or close other programs. With `-- --no-repack`, and "
                 "without --no-mmap or --mlock, llama-server can run it slowly from the disk.",
                 show_bytes(model->size_bytes).text, show_bytes(available_bytes).text);
}

static int conclude(void *context, const char *folder, int exit_code) {
    struct bench_engine *engine = context;
    exit_code = engine->bench_driver->conclude(engine->bench_driver->context, folder, exit_code);

    if (engine->is_prepared && engine->model->kind == MODEL_OLLAMA)
        ollama_restore(engine);
    if (engine->is_prepared && exit_code && !supervisor_end_signal())
        explain_memory(engine->model);
    return exit_code;
}

void bench_engine_attach(struct bench_engine *engine) {
    engine->bench_driver = engine->plan->session.driver;
    engine->driver =
        (struct session_driver){prepare, drive, conclude, engine, {true, true}, has_no_results};
    engine->plan->session.driver = &engine->driver;
}

void bench_engine_free(struct bench_engine *engine) {
    free(engine->url);
    strings_free(&engine->command);
    strings_free(&engine->variables);
    strings_free(&engine->labels);
    strings_free(&engine->models);
    endpoint_free(&engine->endpoint);
    json_decref(engine->loaded_before);
}
