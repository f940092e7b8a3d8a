// Records the facts that explain a bench's speed.
#include "bench/survey.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "control/model_files.h"
#include "os/cpus.h"
#include "os/file.h"
#include "os/system.h"
#include "recorder/driver.h"
#include "subject/subject.h"

// The probe waits for the sensors' next step, so that its power is in no figure, but only so long.
static const int64_t LONGEST_WAIT_NS = 2 * SECOND;

static int read_bytes(void *fd, char *buffer, size_t size, int64_t offset) {
    return os_read_at(*(int *)fd, buffer, size, offset);
}

// The server's own word comes first, since the watched files may include a draft or a projector.
// A relative path starts in the server's folder, which is ours only if we started it.
static void list_model_files(const struct experiment *experiment, struct strings *paths) {
    const char *served = json_text_at(experiment->endpoint->info, "model_file");
    bool is_usable =
        served && (served[0] == '/' || served[1] == ':' || experiment->plan->session.command.count);
    struct error ignored;
    if (is_usable && model_files_add(paths, served, &ignored))
        return;

    strings_free(paths);
    strings_add_all(paths, experiment->model_paths);
}

struct gguf_weights survey_weights(const struct strings *paths) {
    struct gguf_weights weights = {0};
    for (size_t i = 0; i < paths->count; i++) {
        int fd = os_open_read(paths->items[i]);
        gguf_weigh(read_bytes, &fd, fd < 0 ? 0 : os_size_bytes(fd), &weights);
        os_close(fd);
    }
    return weights;
}

static double survey_model(const struct experiment *experiment, json_t *facts) {
    struct strings paths = {0};
    list_model_files(experiment, &paths);
    struct gguf_weights weights = survey_weights(&paths);
    strings_free(&paths);

    struct gguf_sizes sizes = gguf_sizes(&weights);
    json_put_number(facts, "weight_bytes", sizes.weight_bytes);
    json_put_number(facts, "bytes_per_token", sizes.bytes_per_token);
    return sizes.bytes_per_token;
}

// Of a server's processes, the one that holds the model is the largest. 0 if there is none.
static int find_engine_pid(struct subject *subject) {
    struct os_processes processes = {0};
    struct os_process_info largest = {0};
    os_processes_list(&processes);

    for (size_t i = 0; i < processes.count; i++)
        if (processes.items[i].rss_bytes > largest.rss_bytes &&
            subject_contains(subject, processes.items[i].pid))
            largest = processes.items[i];
    free(processes.items);
    return largest.pid;
}

// These are llama-server's options. Ollama's older runner has --threads too.
static void survey_arguments(const struct strings *arguments, json_t *facts) {
    static const char *const threads[] = {"-t", "--threads", NULL};
    static const char *const drafts[] = {"-md",
                                         "--model-draft",
                                         "--spec-draft-model",
                                         "-hfd",
                                         "-hfrd",
                                         "--hf-repo-draft",
                                         "--spec-draft-hf",
                                         "--spec-type",
                                         "--spec-default",
                                         NULL};

    for (size_t i = 1; i < arguments->count; i++) {
        const char *option = arguments->items[i], *value = arguments->items[i + 1];
        double count;
        if (value && string_among(option, threads) && parse_count(value, &count))
            json_put_number(facts, "threads", count);
        if (string_among(option, drafts) && !string_equal(value, "none"))
            json_put(facts, "is_speculative", json_true());
    }
}

static void survey_server(const struct experiment *experiment, int pid, json_t *facts) {
    const struct session_plan *session = &experiment->plan->session;
    const json_t *info = experiment->endpoint->info;
    json_put_number(facts, "threads", json_number_at(info, "threads"));

    struct strings arguments = pid ? os_process_arguments(pid) : (struct strings){0};
    survey_arguments(arguments.count ? &arguments : &session->command, facts);
    strings_free(&arguments);

    if (pid) {
        struct os_cpu_limits limits = os_cpu_limits(pid, session->sensors.sysroot);
        json_put_number(facts, "affinity_cpus", limits.affinity_cpus);
        json_put_number(facts, "quota_cpus", limits.quota_cpus);
    }

    json_put_number(facts, "gpu_share",
                    fmax(0, json_number_at(info, "gpu_bytes")) /
                        json_number_at(info, "loaded_bytes"));
}

double survey_own_cpus(const char *sysroot) {
    struct os_cpu_limits ours = os_cpu_limits((int)uv_os_getpid(), sysroot);
    return fmin(os_cpu_count(), fmin(ours.affinity_cpus, ceil(ours.quota_cpus)));
}

// Under a quota, more threads would give a burst that no engine can sustain.
static void survey_memory(const struct experiment *experiment, json_t *facts) {
    const char *sysroot = experiment->plan->session.sensors.sysroot;
    double threads = survey_own_cpus(sysroot);
    double cache_bytes = os_cpu_cache_bytes(sysroot);
    int64_t wait_ns = min_ns(driver_energy_step_ns(experiment->client->driver), LONGEST_WAIT_NS);

    uv_sleep((unsigned)(wait_ns / MS));
    json_put_number(facts, "cache_bytes", cache_bytes);
    json_put_number(facts, "probe_threads", threads);
    json_put_number(facts, "probe_bytes_per_s", memory_probe((size_t)threads, cache_bytes));
}

void survey_record(const struct experiment *experiment) {
    struct driver *driver = experiment->client->driver;
    struct subject *subject = driver_subject(driver);
    json_t *where = subject_to_json(subject);
    bool is_remote = json_text_at(where, "remote_through");
    json_decref(where);
    if (is_remote)
        return;

    json_t *facts = json_object();
    survey_server(experiment, find_engine_pid(subject), facts);
    if (survey_model(experiment, facts) > 0 && !experiment_is_over(experiment) &&
        !experiment->plan->only.is_made)
        survey_memory(experiment, facts);
    driver_add_event(driver, driver_now_ns(driver), "survey", json_pack("{s:o}", "facts", facts));
}
