// Makes the command of the user's llama-server, and has it download a model.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/engine.h"
#include "control/model_files.h"
#include "os/file.h"
#include "os/network.h"
#include "os/supervisor.h"
#include "os/terminal.h"
#include "os/user.h"
#include "session/output.h"
#include "session/workload.h"

// llama-server's default is the model's whole context, which can take more memory than the model.
// These leave room for the depths and the users that a bench usually has time for.
enum { USUAL_DEPTH_TOKENS = 8192, QUICK_DEPTH_TOKENS = 2048, USUAL_SLOTS = 16, QUICK_SLOTS = 8 };

static const int64_t DOWNLOAD_POLL_NS = 100 * MS;

// The value of the last of these flags, or else of the variable, as llama-server reads them.
static const char *users_setting(const struct bench_engine *engine, const char *short_flag,
                                 const char *long_flag, const char *variable) {
    const struct strings *flags = engine->flags;
    for (size_t i = flags->count; i-- > 1;)
        if (string_equal(flags->items[i - 1], short_flag) ||
            string_equal(flags->items[i - 1], long_flag))
            return flags->items[i];
    return variable ? bench_engine_variable(engine, variable) : NULL;
}

static void add_number(struct strings *command, const char *flag, double value) {
    strings_add(command, flag);
    strings_add_owned(command, string_format("%.0f", value));
}

// An older llama-server ignores a variable that it does not know, but would refuse such a flag.
// The user's flag overrides the variable.
static void add_default(struct bench_engine *engine, const char *variable, const char *value) {
    if (!bench_engine_variable(engine, variable))
        strings_add_owned(&engine->variables, string_format("%s=%s", variable, value));
}

// All slots share one context, so that one deep prompt and many short ones fit in the same memory.
static void add_context_and_slots(struct bench_engine *engine) {
    const struct bench_plan *plan = engine->plan;
    const char *given_context = users_setting(engine, "-c", "--ctx-size", "LLAMA_ARG_CTX_SIZE");
    const char *given_slots = users_setting(engine, "-np", "--parallel", "LLAMA_ARG_N_PARALLEL");

    double depth = plan->is_quick ? QUICK_DEPTH_TOKENS : USUAL_DEPTH_TOKENS;
    if (plan->depths.count)
        depth = fmax(QUICK_DEPTH_TOKENS, numbers_range(&plan->depths).max);
    double slots = plan->is_quick ? QUICK_SLOTS : USUAL_SLOTS, context = 0;
    if (plan->users.count)
        slots = numbers_range(&plan->users).max;

    // Requests that together overflow a shared context all fail.
    if (given_slots)
        parse_count(given_slots, &slots);
    else if (given_context && parse_count(given_context, &context) && context > 0)
        slots = fmin(slots, fmax(1, floor(context / TOKENS_PER_USER)));

    context = fmax(depth + TOKENS_PER_USER, slots * TOKENS_PER_USER);
    if (!given_context)
        add_number(&engine->command, "-c",
                   plan->only.is_made ? bench_engine_equal_context(plan) : context);
    if (!given_slots && (!plan->only.is_made || plan->users.count))
        add_number(&engine->command, "-np", slots);
    if (!given_context || !given_slots)
        add_default(engine, "LLAMA_ARG_KV_UNIFIED", "1");

    // By default up to 8 GiB of old prompts pile up in memory. With 0 MiB, idle slots would never
    // be cleared, and their tokens would slow every later test.
    add_default(engine, "LLAMA_ARG_CACHE_RAM", "1");
}

// Only flags count here. LLAMA_ARG_PORT is often set for a server that is already running.
static bool add_address(struct bench_engine *engine, struct error *error) {
    const char *host = users_setting(engine, NULL, "--host", NULL);
    if (!host) {
        host = "127.0.0.1";
        strings_add(&engine->command, "--host");
        strings_add(&engine->command, host);
    }

    const char *port = users_setting(engine, NULL, "--port", NULL);
    if (!port) {
        int number = os_free_loopback_port();
        if (number < 0)
            return FAIL(error, "cannot find a free port: %s", os_error_text(number));
        add_number(&engine->command, "--port", number);
        port = *ARRAY_LAST(&engine->command);
    }

    engine->url =
        string_format(strchr(host, ':') ? "http://[%s]:%s/v1" : "http://%s:%s/v1", host, port);
    return true;
}

static bool check_installed(const struct bench_engine *engine, struct error *error) {
    const struct session_plan *session = &engine->plan->session;
    bool may_have_own_path =
        session->env_files.count || variable_is_listed("PATH", &session->set_variables, 0);
    char *path = NULL;
    int status = may_have_own_path ? 0 : os_find_program("llama-server", NULL, &path);
    free(path);
    if (status == 0)
        return true;

    if (os_is_root() && getenv("SUDO_UID"))
        return FAIL(error, "llama-server is not in PATH, which sudo resets. Add --llama-server "
                           "\"$(command -v llama-server)\" to the command. " ENGINE_ADVICE);
    return FAIL(error, "this model needs llama.cpp's llama-server, which is not in PATH. If it is "
                       "elsewhere, give --llama-server PATH. " ENGINE_ADVICE);
}

bool llama_server_plan(struct bench_engine *engine, struct error *error) {
    const struct bench_model *model = engine->model;
    if (!engine->program && !check_installed(engine, error))
        return false;

    strings_add(&engine->command, engine->program ? engine->program : "llama-server");
    strings_add(&engine->command, model->kind == MODEL_FILE ? "-m" : "-hf");
    strings_add(&engine->command, model->kind == MODEL_FILE ? model->files.items[0] : model->name);

    add_context_and_slots(engine);
    bool ok = add_address(engine, error);
    strings_add_all(&engine->command, engine->flags);
    return ok;
}

// llama-server cannot only download, so it runs until it has loaded the model too.
static bool await_download(struct endpoint *endpoint, struct child *server) {
    struct error ignored;
    while (!supervisor_await(server, DOWNLOAD_POLL_NS, NULL)) {
        enum readiness readiness = endpoint_check(endpoint, true, &ignored);
        if (readiness == SERVER_READY)
            endpoint_inspect(endpoint);
        if (readiness == SERVER_READY || readiness == SERVER_UNUSABLE)
            return true;
    }
    return false;
}

bool llama_server_download(struct bench_engine *engine, struct workload *workload,
                           struct error *error) {
    const char *name = engine->model->name;
    if (!bench_engine_connect(engine->url, &engine->endpoint, error))
        return false;
    if (!engine->plan->session.is_quiet)
        complain(0, "llama-server now downloads %s, unless it has it. This is not measured.", name);

    // Its output shows the progress, and why it failed.
    const struct os_launch launch = {OS_HELPER,
                                     workload->program_path,
                                     &workload->arguments,
                                     &workload->environment,
                                     OS_STDERR,
                                     OS_STDERR,
                                     -1};
    struct child *server;
    int status = supervisor_start(&launch, NULL, &server);
    if (status < 0)
        return FAIL(error, "cannot run %s: %s", workload->program_path, os_error_text(status));

    bool is_loaded = await_download(&engine->endpoint, server);
    supervisor_end(server, engine->plan->session.grace_ns);
    if (!is_loaded)
        return FAIL(error,
                    "llama-server could not download or load %s. Its own words are above. Check "
                    "the name, and that the repository holds GGUF files.",
                    name);

    // Otherwise each load would include asking the hub whether the file has changed.
    if (!variable_is_listed("LLAMA_OFFLINE", &workload->environment, 0))
        strings_add(&workload->environment, "LLAMA_OFFLINE=1");

    struct error ignored;
    const char *path = json_text_at(engine->endpoint.info, "model_file");
    if (path)
        model_files_add(&workload->model_paths, path, &ignored);
    return true;
}
