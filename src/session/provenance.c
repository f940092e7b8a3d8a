// Describes what was run, how and on what, for run.json.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/privacy/secrets.h"
#include "devices/names.h"
#include "os/file.h"
#include "os/system.h"
#include "recording/format.h"
#include "session/steps.h"

enum { LARGEST_ATTACHMENT_MIB = 256 };

static json_t *describe_machine(void) {
    json_t *machine = json_object();
    uv_utsname_t system;
    if (uv_os_uname(&system) == 0) {
        json_put_text(machine, "system", system.sysname);
        json_put_text(machine, "kernel", system.release);
        json_put_text(machine, "architecture", system.machine);
    }

    char *cpu = os_cpu_name();
    json_put_text(machine, "cpu", cpu);
    json_put_number(machine, "cpu_count", os_cpu_count());
    json_put_number(machine, "memory_bytes", (double)uv_get_total_memory());
    free(cpu);
    return machine;
}

static void put_masked(json_t *json, const char *key, const char *command) {
    char *masked = command ? secrets_mask_text(command, NULL) : NULL;
    json_put_text(json, key, masked);
    free(masked);
}

static void put_pair(json_t *json, enum privacy privacy, const char *pair,
                     const struct session_plan *plan) {
    char *masked = privacy_mask(privacy, pair, plan->key_variable, NULL);
    char *equals = strchr(masked, '=');
    if (equals) {
        *equals = '\0';
        json_put_text(json, masked, equals + 1);
    }
    free(masked);
}

static json_t *describe_labels(const struct session_plan *plan) {
    json_t *labels = json_object();
    for (size_t i = 0; i < plan->labels.count; i++)
        put_pair(labels, PRIVACY_LABEL, plan->labels.items[i], plan);
    return labels;
}

// Only what affects inference or was set on purpose. A variable that was removed is null.
static json_t *describe_environment(const struct session_plan *plan,
                                    const struct workload *workload) {
    json_t *json = json_object();
    for (size_t i = 0; i < plan->unset_variables.count; i++)
        json_put(json, plan->unset_variables.items[i], json_null());

    for (size_t i = 0; i < workload->environment.count; i++) {
        const char *pair = workload->environment.items[i];
        if (variable_affects_inference(pair) ||
            variable_is_listed(pair, &workload->set_variables, 0))
            put_pair(json, PRIVACY_VARIABLE, pair, plan);
    }
    return json;
}

static json_t *describe_settings(const struct session_plan *plan) {
    json_t *settings = json_object();
    json_put_number(settings, "interval_s", seconds_of(plan->sensors.interval_ns));
    json_put_number(settings, "idle_s", seconds_of(plan->idle_ns));
    json_put_number(settings, "timeout_s", plan->timeout_ns ? seconds_of(plan->timeout_ns) : NAN);
    put_masked(settings, "meter", plan->sensors.meter_command);
    put_masked(settings, "check", plan->check_command);
    json_put(settings, "expect", json_of_strings(&plan->expectations));
    settings_to_json(&plan->settings, settings);
    return settings;
}

static json_t *describe_program(const struct workload *workload) {
    json_t *program = json_object();
    const char *found = workload->engine_path ? workload->engine_path : workload->program_path;
    char *path = found ? os_real_path(found) : NULL;
    json_put_text(program, "path", path);
    json_put_text(program, "version", workload->engine_version);
    free(path);
    return program;
}

json_t *provenance_describe(const struct session_plan *plan, const struct workload *workload,
                            const struct discovery *discovery) {
    struct strings command = {0};
    secrets_mask_command(&plan->command, NULL, &command);
    privacy_learn_keys(plan->key_variable, &workload->set_variables);

    json_t *devices = json_copy(discovery->devices), *machine = describe_machine();
    json_object_update(machine, json_object_get(devices, "machine"));
    json_object_del(devices, "machine");

    json_t *run = json_object();
    json_put_number(run, "format", RECORDING_FORMAT);
    json_put_text(run, "infermeter", INFERMETER_VERSION);
    json_put(run, "command_line", json_of_strings(&plan->command_line));
    json_put(run, "command", json_of_strings(&command));
    json_put(run, "added_arguments", json_of_strings(&workload->added_arguments));
    json_put(run, "program", describe_program(workload));

    json_put(run, "labels", describe_labels(plan));
    json_put(run, "environment", describe_environment(plan, workload));
    json_put(run, "machine", machine);
    json_put(run, "devices", devices);
    json_put(run, "settings", describe_settings(plan));
    strings_free(&command);
    return run;
}

// The recorder's own files in raw/ must not be replaced, nor one attachment by another.
static bool is_taken(const char *name, const struct snapshots *files) {
    static const char *const ours[] = {"run-at-start.json", "meter.log",        "telemetry.jsonl",
                                       "profile.json",      "powermetrics.log", NULL};
    bool taken = string_among(name, ours) || strstr(name, "-before.") || strstr(name, "-after.");
    for (size_t i = 0; i < files->count; i++)
        taken |= string_equal(name, files->items[i].name);
    return taken;
}

bool provenance_attach(const struct strings *paths, json_t *run, struct snapshots *files,
                       struct error *error) {
    json_t *names = json_array();
    json_put(run, "attachments", names);

    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i], *name = path_basename(path);
        ARRAY_PUSH(files, (struct snapshot){is_taken(name, files)
                                                ? string_format("attached-%zu-%s", i + 1, name)
                                                : string_copy(name)});
        json_array_append_new(names, json_of_text(ARRAY_LAST(files)->name));
        if (os_load_file(path, LARGEST_ATTACHMENT_MIB, &ARRAY_LAST(files)->content, error) < 0)
            return FAIL(error, "--attach: %s", error->message);
    }
    return true;
}
