#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/parse/parse.h"
#include "base/privacy/secrets.h"
#include "base/unicode.h"
#include "cli/soak_options.h"
#include "client/dialects/ollama_store.h"
#include "client/prompt_cache.h"
#include "client/server.h"
#include "client/sets/sets.h"
#include "client/worker.h"
#include "control/model_files.h"
#include "os/file.h"
#include "os/lines.h"
#include "os/tree.h"
#include "os/user.h"
#include "session/workload.h"
#include "soak/loop.h"

enum { SHOWN_LOG_LINES = 8, USUAL_MOST_FAILURES = 10 };

struct soak_job {
    const struct soak_arguments *arguments;
    struct workload *workload;
    struct soak_loop loop;
    struct endpoint endpoint;
    json_t *body;
    char *key;
};

static bool read_prompts(const struct soak_arguments *arguments, struct prompts *prompts,
                         struct error *error) {
    if (arguments->soak.data.count == 0) {
        sets_add_built_in(prompts);
        return true;
    }
    const struct sets_plan plan = {
        &arguments->soak.data,
        {arguments->soak.text_field, arguments->soak.target_field, arguments->soak.action_field}};
    struct strings skipped = {0};
    bool ok = sets_read(&plan, prompts, &skipped, error);
    for (size_t i = 0; ok && i < skipped.count; i++)
        complain(0, "%s", skipped.items[i]);
    strings_free(&skipped);
    return ok;
}

// As the command gets it. NULL if it is not set, or empty.
static const char *variable(const struct soak_job *job, const char *name) {
    const struct strings *environment = &job->workload->environment;
    for (size_t i = 0; i < environment->count; i++) {
        const char *rest = string_after(environment->items[i], name);
        if (rest && *rest == '=' && rest[1])
            return rest + 1;
    }
    return NULL;
}

static bool find_key(struct soak_job *job, struct error *error) {
    const char *given = job->arguments->soak.key_variable, *name = given ? given : "OPENAI_API_KEY";
    char *value = string_copy(variable(job, name));
    job->key = value && *string_trim(value) ? string_copy(string_trim(value)) : NULL;
    free(value);

    if (job->key && strpbrk(job->key, "\r\n"))
        return FAIL(error, "the key in %s has more than one line", name);
    // The name is not repeated, in case the key itself was given.
    return job->key || !given ||
           FAIL(error, "--api-key-env takes the name of a variable, and that one is not set");
}

static char *find_ollamas_weights(const struct soak_job *job) {
    const struct strings *command = &job->arguments->session.command;
    if (command->count != 2 || !string_equal(program_name(command->items[0]).text, "ollama"))
        return NULL;
    if (variable(job, "OLLAMA_MODELS"))
        return ollama_store_find(variable(job, "OLLAMA_MODELS"), job->endpoint.model);

    const char *home = variable(job, "HOME") ? variable(job, "HOME") : variable(job, "USERPROFILE");
    char *folder = string_format("%s/.ollama/models", home ? home : ""),
         *path = ollama_store_find(folder, job->endpoint.model);
    free(folder);
    return path;
}

// A relative path starts in the server's folder, and not in ours.
static char *find_served_weights(const struct soak_job *job) {
    const char *path = json_text_at(job->endpoint.info, "model_file");
    if (!path)
        return find_ollamas_weights(job);
    return job->endpoint.is_local && (path[0] == '/' || path[1] == ':') ? string_copy(path) : NULL;
}

// The file may be in a container, or another user's. It is then not watched.
static void watch_served_model(struct soak_job *job) {
    struct strings *paths = &job->workload->model_paths;
    char *path = paths->count == 0 ? find_served_weights(job) : NULL;
    struct os_file_info info;
    struct error unshown;
    int fd = path && os_file_info(path, &info) == 0 && info.is_regular ? os_open_read(path) : -1;
    if (fd >= 0)
        model_files_add(paths, path, &unshown);
    os_close(fd);
    free(path);
}

static bool connect_server(struct soak_job *job, struct patience patience, struct error *error) {
    const struct soak_arguments *arguments = job->arguments;
    if (arguments->soak.pid > 0 &&
        (arguments->soak.pid > INT_MAX || !os_process_exists((int)arguments->soak.pid)))
        return FAIL(error, "--pid: there is no process %.0f", arguments->soak.pid);
    job->body = soak_request_body(arguments, error);
    job->endpoint.model = string_copy(arguments->soak.served_model);
    if (!find_key(job, error) || !endpoint_parse(arguments->soak.url, &job->endpoint, error))
        return false;
    job->endpoint.key = job->key;
    prompt_cache_find_overlaps(&job->loop.prompts);

    const struct server_plan plan = {&job->endpoint, job->body,
                                     arguments->session.command.count > 0,
                                     arguments->soak.allows_prompt_cache, patience};
    if (!server_create(&plan, &job->loop.transport, error))
        return false;
    watch_served_model(job);
    return true;
}

static bool prepare_loop(struct soak_job *job, struct error *error) {
    const struct soak_arguments *arguments = job->arguments;
    const struct patience patience = {arguments->soak.load_timeout_ns,
                                      arguments->soak.request_timeout_ns};
    job->loop = (struct soak_loop){.seed = (uint64_t)arguments->soak.seed,
                                   .duration_ns = arguments->soak.duration_ns,
                                   .window_ns = arguments->soak.window_ns,
                                   .warmup_requests = (size_t)arguments->soak.warmup,
                                   .most_failures = (size_t)arguments->soak.most_failures,
                                   .requests = (size_t)arguments->soak.requests};
    job->loop.longest_outage_ns = patience.load_ns;
    job->loop.is_failure_limit_strict = job->loop.most_failures > 0;
    if (!job->loop.is_failure_limit_strict)
        job->loop.most_failures = USUAL_MOST_FAILURES;

    if (!read_prompts(arguments, &job->loop.prompts, error))
        return false;
    if (arguments->soak.url)
        return connect_server(job, patience, error);
    job->loop.transport = worker_create(patience);
    return true;
}

static json_t *count_by_set(const struct prompts *prompts) {
    json_t *sets = json_object();
    for (size_t i = 0; i < prompts->count; i++)
        json_put_number(sets, prompts->items[i].set,
                        1 + fmax(0, json_number_at(sets, prompts->items[i].set)));
    return sets;
}

static void describe_request(const struct soak_job *job, json_t *plan) {
    const struct soak_arguments *arguments = job->arguments;
    const char *system = arguments->soak.system ? arguments->soak.system : "";
    json_put(plan, "prompt_cache",
             json_boolean(arguments->soak.allows_prompt_cache ||
                          json_true_at(job->body, "cache_prompt")));
    json_put_number(plan, "system_bytes", (double)strlen(system));
    json_put_number(plan, "system_words", prompt_count_words(system));
}

static void describe_plan(const struct soak_job *job, json_t *run) {
    const struct soak_arguments *arguments = job->arguments;
    struct strings options = {0}, masked = {0};
    soak_spell_options(arguments, &options);
    secrets_mask_command(&options, NULL, &masked);
    char *url = job->endpoint.base ? secrets_mask_text(job->endpoint.base, NULL) : NULL;
    json_t *plan = json_object();
    json_put_text(plan, "kind", url ? "server" : "worker");
    json_put_text(plan, "url", url);
    json_put(plan, "is_remote",
             json_boolean(url && !job->endpoint.is_local && arguments->soak.pid == 0 &&
                          !arguments->session.command.count));
    json_put_number(plan, "duration_s",
                    arguments->soak.requests > 0 ? NAN : seconds_of(arguments->soak.duration_ns));
    json_put_number(plan, "requests",
                    arguments->soak.requests > 0 ? arguments->soak.requests : NAN);
    json_put_number(plan, "window_s", seconds_of(arguments->soak.window_ns));
    json_put_number(plan, "warmup", arguments->soak.warmup);
    json_put_number(plan, "seed", arguments->soak.seed);
    json_put_number(plan, "max_tokens", json_number_at(job->body, "max_tokens"));
    json_put_number(plan, "temperature", json_number_at(job->body, "temperature"));
    if (url)
        describe_request(job, plan);
    json_put_number(plan, "prompts", (double)job->loop.prompts.count);
    json_put(plan, "sets", count_by_set(&job->loop.prompts));
    json_put(plan, "options", json_of_strings(&masked));
    json_put(run, "soak", plan);
    strings_free(&options);
    strings_free(&masked);
    free(url);
}

// A server's output is only logged, and its last lines say why it did not start.
static void show_log_tail(const char *folder) {
    struct line_reader reader;
    struct error unshown;
    char *path = string_format("%s/stderr.log", folder), *last[SHOWN_LOG_LINES] = {0};
    size_t count = 0;
    if (os_user_borrow(&unshown)) {
        for (lines_open(&reader, path); lines_next(&reader); count++) {
            ansi_strip(reader.line);
            free(last[count % SHOWN_LOG_LINES]);
            last[count % SHOWN_LOG_LINES] = string_copy(reader.line);
        }
        lines_close(&reader);
    }
    os_user_return();
    struct text tail = {0};
    for (size_t i = count > SHOWN_LOG_LINES ? count - SHOWN_LOG_LINES : 0; i < count; i++) {
        text_addf(&tail, "\n%.300s", last[i % SHOWN_LOG_LINES]);
        free(last[i % SHOWN_LOG_LINES]);
    }
    if (count)
        complain(0, "%s ends with:%s", path, tail.data);
    free(tail.data);
    free(path);
}

static bool prepare(void *context, struct workload *workload, json_t *run, struct error *error) {
    struct soak_job *job = context;
    job->workload = workload;
    if (!prepare_loop(job, error))
        return false;
    describe_plan(job, run);
    return true;
}

static int drive(void *context, struct driver *driver) {
    struct soak_job *job = context;
    return soak_drive(&job->loop, driver);
}

static int conclude(void *context, const char *folder, int exit_code) {
    const struct soak_job *job = context;
    bool is_server = job->arguments->soak.url;
    char *reason = unicode_printable(job->loop.reason.message); // it may quote the engine
    if (job->loop.has_failed)
        complain(EXIT_FAILED, "the soak ended early: %s", reason);
    free(reason);
    if (job->loop.has_failed && is_server && !job->loop.has_answer)
        show_log_tail(folder);
    return exit_code ? EXIT_FAILED : 0;
}

static int soak_main(struct invocation *call) {
    struct soak_arguments *arguments = call->options;
    struct soak_job job = {arguments};
    const struct session_driver driver = {
        prepare, drive, conclude, &job, {true, arguments->soak.url != NULL}};
    arguments->session.driver = &driver;
    arguments->session.server_url = arguments->soak.url;
    arguments->session.server_pid = (int)fmin(arguments->soak.pid, INT_MAX);
    arguments->session.key_variable = arguments->soak.key_variable;

    int exit_code = run_session(call, &arguments->session);
    if (job.loop.transport.free)
        job.loop.transport.free(job.loop.transport.state);
    prompts_free(&job.loop.prompts);
    endpoint_free(&job.endpoint);
    json_decref(job.body);
    free(job.key);
    return exit_code;
}

const struct command command_soak = {
    .name = "soak",
    .summary = "Keep a model busy, and report how fast, how hot and how right it stays.",
    .usage = "[OPTIONS] (--url URL [-- SERVER...] | -- WORKER...)",
    .examples = "  infermeter soak --url http://127.0.0.1:8080/v1 -- llama-server -m model.gguf\n"
                "  infermeter soak --url http://127.0.0.1:11434/v1 --served-model qwen3\n"
                "  infermeter soak --data sets/ -- python worker.py my_model:predict\n"
                "\nA worker answers each line on its stdin with one on its stdout:\n"
                "  {\"text\": \"Turn on the fan.\"}\n"
                "  {\"output\": \"start fan\", \"tokens\": 3}\n",
    .groups =
        (const struct option_place[]){{&LOOP_OPTIONS},
                                      {&SET_OPTIONS},
                                      {&SERVER_OPTIONS},
                                      SESSION_OPTIONS(offsetof(struct soak_arguments, session)),
                                      {0}},
    .wraps_command = true,
    .options_size = sizeof SOAK_DEFAULTS,
    .defaults = &SOAK_DEFAULTS,
    .check = soak_check_usage,
    .run = soak_main,
};
