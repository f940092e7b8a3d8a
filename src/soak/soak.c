// Drives a soak's session: finds its prompts and its engine, describes it, and sends its loads.
#include "soak/soak.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/parse/parse.h"
#include "base/privacy/secrets.h"
#include "base/unicode.h"
#include "client/dialects/ollama_store.h"
#include "client/prompt_cache.h"
#include "client/server.h"
#include "control/model_files.h"
#include "os/file.h"
#include "os/lines.h"
#include "os/tree.h"
#include "os/user.h"
#include "session/output.h"
#include "session/workload.h"
#include "soak/progress.h"

enum { SHOWN_LOG_LINES = 12, USUAL_MOST_FAILURES = 10, WORKED_ANSWER_TOKENS = 1024 };

struct soak_job {
    const struct soak_plan *plan;
    struct session_driver driver;
    struct workload *workload;
    struct client client;
    struct endpoint endpoint;
    bool was_stopped;
};

static bool check_lengths(const struct soak_plan *plan, const struct prompts *prompts,
                          struct error *error) {
    for (size_t i = 0; i < prompts->count && plan->traffic.output_tokens.max > 0; i++)
        if (prompts->items[i].target || prompts->items[i].action)
            return FAIL(error, "--output-tokens makes each answer run past its natural end, so it "
                               "cannot be scored against this set. Use --max-tokens instead");
    return true;
}

static bool read_prompts(const struct soak_plan *plan, struct prompts *prompts,
                         struct error *error) {
    if (plan->traffic.prompt_tokens.max > 0) {
        sets_add_generated(prompts);
        return true;
    }
    if (plan->set_paths.count == 0) {
        sets_add_built_in(prompts);
        return true;
    }

    struct sets_plan sets = {&plan->set_paths, .match = plan->match};
    memcpy((void *)sets.fields, (const void *)plan->set_fields, sizeof sets.fields);
    struct strings notes = {0};
    bool ok = sets_read(&sets, prompts, &notes, error) && check_lengths(plan, prompts, error);
    for (size_t i = 0; ok && i < notes.count; i++)
        complain(0, "%s", notes.items[i]);
    strings_free(&notes);
    return ok;
}

// The result comes at the end of a worked solution, so one that is cut off would count as wrong.
static void leave_room_for_working(const struct soak_plan *plan, const struct prompts *prompts) {
    for (size_t i = 0; plan->has_usual_limit && i < prompts->count; i++)
        if (prompts->items[i].match == MATCH_NUMBER)
            json_put_number(plan->body, "max_tokens", WORKED_ANSWER_TOKENS);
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
    const char *given = job->plan->session.key_variable;
    return endpoint_set_key(&job->endpoint, given,
                            variable(job, given ? given : USUAL_KEY_VARIABLE), error);
}

static char *find_ollamas_weights(const struct soak_job *job) {
    const struct strings *command = &job->plan->session.command;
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
    int fd = path && os_file_info(path, &info) == 0 && info.is_regular ? os_open_read(path) : -1;

    struct error ignored;
    if (fd >= 0)
        model_files_add(paths, path, &ignored);
    os_close(fd);
    free(path);
}

static bool connect_server(struct soak_job *job, struct error *error) {
    const struct soak_plan *plan = job->plan;
    int pid = plan->session.server_pid;
    if (pid > 0 && !os_process_exists(pid))
        return FAIL(error, "--pid: there is no process %d", pid);

    job->endpoint.model = string_copy(plan->served_model);
    if (!find_key(job, error) || !endpoint_parse(plan->session.server_url, &job->endpoint, error))
        return false;

    const struct server_plan server = {
        &job->endpoint, plan->body,   plan->session.command.count > 0, plan->allows_prompt_cache,
        plan->timeouts, plan->traffic};
    if (!server_create(&server, &job->client.transport, error))
        return false;

    prompt_cache_find_overlaps(&job->client.prompts);
    watch_served_model(job);
    return true;
}

static json_t *count_by_set(const struct prompts *prompts) {
    json_t *sets = json_object();
    for (size_t i = 0; i < prompts->count; i++)
        json_put_number(sets, prompts->items[i].set,
                        1 + fmax(0, json_number_at(sets, prompts->items[i].set)));
    return sets;
}

static void describe_request(const struct soak_plan *plan, json_t *json) {
    const char *system =
        json_text_at(json_array_get(json_object_get(plan->body, "messages"), 0), "content");
    json_put(json, "prompt_cache",
             json_boolean(plan->allows_prompt_cache || json_true_at(plan->body, "cache_prompt")));
    json_put_number(json, "system_bytes", system ? (double)strlen(system) : 0);
    json_put_number(json, "system_words", system ? prompt_count_words(system) : 0);
}

static json_t *describe(const struct soak_job *job) {
    const struct soak_plan *plan = job->plan;
    char *url = job->endpoint.base ? secrets_mask_text(job->endpoint.base, NULL) : NULL;
    bool is_here =
        job->endpoint.is_local || plan->session.server_pid || plan->session.command.count;
    json_t *json = json_object();
    json_put_text(json, "kind", url ? "server" : "worker");
    json_put_text(json, "url", url);
    json_put(json, "is_remote", json_boolean(!is_here));
    if (plan->script)
        json_put(json, "is_bench", json_true());
    free(url);

    json_put_number(json, "duration_s", plan->requests > 0 ? NAN : seconds_of(plan->duration_ns));
    json_put_number(json, "requests", plan->requests > 0 ? plan->requests : NAN);
    json_put_number(json, "window_s", seconds_of(plan->window_ns));
    json_put_number(json, "warmup", plan->warmup_requests);
    json_put_number(json, "seed", plan->seed);
    traffic_to_json(&plan->traffic, json);

    json_put_number(json, "max_tokens", json_number_at(plan->body, "max_tokens"));
    json_put_number(json, "temperature", json_number_at(plan->body, "temperature"));
    if (plan->body)
        describe_request(plan, json);

    json_put_number(json, "prompts", (double)job->client.prompts.count);
    json_put(json, "sets", count_by_set(&job->client.prompts));
    json_put(json, "options", json_of_strings(&plan->options));
    return json;
}

static bool prepare(void *context, struct workload *workload, json_t *run, struct error *error) {
    struct soak_job *job = context;
    const struct soak_plan *plan = job->plan;
    bool is_strict = plan->most_failures > 0;
    job->workload = workload;
    job->client.seed = (uint64_t)plan->seed;
    job->client.policy =
        (struct failure_policy){is_strict ? (size_t)plan->most_failures : USUAL_MOST_FAILURES,
                                plan->timeouts.load_ns, is_strict};

    if (!read_prompts(plan, &job->client.prompts, error))
        return false;
    leave_room_for_working(plan, &job->client.prompts);
    if (!plan->session.server_url)
        job->client.transport = worker_create(plan->timeouts);
    else if (!connect_server(job, error))
        return false;

    json_put(run, "soak", describe(job));
    return true;
}

static bool warm_up_and_sustain(struct client *client, const struct soak_plan *plan) {
    struct progress progress = {client->driver, plan, client->prompts.count};
    const struct load_plan warm_up = {
        plan->traffic,    .is_warm_up = true, (size_t)plan->warmup_requests, 0,
        progress_warm_up, &progress};
    const struct load_plan counted = {plan->traffic,          .is_warm_up = false,
                                      (size_t)plan->requests, plan->duration_ns,
                                      progress_count,         &progress};

    if (warm_up.requests > 0) {
        progress_warm_up(&progress, &(struct load_progress){0});
        if (!client_run(client, &warm_up))
            return false;
    }
    return client_run(client, &counted);
}

static int drive(void *context, struct driver *driver) {
    struct soak_job *job = context;
    struct client *client = &job->client;
    client->driver = driver;

    const struct soak_script *script = job->plan->script;
    bool ok = script ? script->send_loads(script->context, client, &job->endpoint, job->workload)
                     : warm_up_and_sustain(client, job->plan);
    job->was_stopped = !ok && driver_stop_reason(driver);
    if (job->was_stopped)
        fault_set(&client->fault, NULL, "%s", driver_stop_reason(driver));
    if (!ok)
        driver_add_event(driver, driver_now_ns(driver), "stop",
                         json_pack("{s:o,s:o}", "reason", json_of_text(client->fault.text), "cause",
                                   json_of_text(client->fault.cause)));

    driver_finish(driver);
    driver_show(driver, "stopping", 0, "");
    if (script)
        script->survey(script->context);
    client->transport.finish(client->transport.state);
    return !ok;
}

// A server's output is only logged, and its last lines say why it did not start.
static void show_log_tail(const char *folder, bool is_kept) {
    char *path = string_format("%s/stderr.log", folder), *last[SHOWN_LOG_LINES] = {0};
    size_t count = 0;
    struct error ignored;
    if (os_user_borrow(&ignored)) {
        struct line_reader reader;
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
        complain(0, "%s ends with:%s", is_kept ? path : "the server's output", tail.data);
    free(tail.data);
    free(path);
}

// A bench whose server never answered has measured nothing. After Ctrl-C, its load still counts.
static bool has_no_results(void *context) {
    const struct soak_job *job = context;
    return job->plan->script && job->client.fault.text && !job->client.has_answer &&
           !job->was_stopped;
}

static int conclude(void *context, const char *folder, int exit_code) {
    const struct soak_job *job = context;
    if (job->client.fault.text) {
        char *reason = unicode_printable(job->client.fault.text); // it may quote the engine
        complain(EXIT_FAILED, "the %s ended early: %s", job->plan->script ? "bench" : "soak",
                 reason);
        free(reason);

        // A bench does not start a dead server again, so its last words are still at the end.
        bool has_died = job->plan->script && !job->was_stopped;
        if (job->plan->session.server_url && (!job->client.has_answer || has_died))
            show_log_tail(folder, !has_no_results(context));
    }
    return exit_code ? EXIT_FAILED : 0;
}

struct soak_job *soak_attach(struct soak_plan *plan) {
    struct soak_job *job = alloc_zeroed(1, sizeof *job);
    job->plan = plan;
    job->driver = (struct session_driver){
        prepare, drive, conclude, job, {true, plan->session.server_url != NULL}, has_no_results};
    plan->session.driver = &job->driver;
    return job;
}

void soak_job_free(struct soak_job *job) {
    client_free(&job->client);
    endpoint_free(&job->endpoint);
    free(job);
}
