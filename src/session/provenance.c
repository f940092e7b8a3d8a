#include "session/provenance.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/privacy/secrets.h"
#include "base/units.h"
#include "cli/command_line.h"
#include "os/file.h"
#include "os/system.h"
#include "recording/format.h"
#include "session/environment.h"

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

static json_t *describe_labels(const struct strings *pairs) {
    json_t *labels = json_object();
    for (size_t i = 0; i < pairs->count; i++) {
        char *masked = command_line_mask_label(pairs->items[i]), *equals = strchr(masked, '=');
        *equals = '\0';
        json_put_text(labels, masked, equals + 1);
        free(masked);
    }
    return labels;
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

json_t *provenance_describe(const struct arguments *arguments, const struct workload *workload,
                            const struct discovery *discovery) {
    const struct strings *environment = &workload->environment;
    command_line_learn_keys(&arguments->words, &arguments->set_variables);

    json_t *devices = json_copy(discovery->devices), *machine = describe_machine();
    json_object_update(machine, json_object_get(devices, "machine"));
    json_object_del(devices, "machine");
    json_t *run = json_object(), *settings = json_object();
    struct strings command = {0};
    secrets_mask_command(&arguments->operands, NULL, &command);
    json_put_number(settings, "interval_s", seconds_of(arguments->interval_ns));
    json_put_number(settings, "idle_s", seconds_of(arguments->idle_ns));
    json_put_number(settings, "timeout_s",
                    arguments->timeout_ns ? seconds_of(arguments->timeout_ns) : NAN);
    put_masked(settings, "meter", arguments->meter_command);
    put_masked(settings, "check", arguments->check_command);
    json_put(settings, "expect", json_of_strings(&arguments->expectations));
    settings_to_json(&arguments->settings, settings);

    json_put_number(run, "format", RECORDING_FORMAT);
    json_put_text(run, "infermeter", INFERMETER_VERSION);
    json_put(run, "command_line", command_line_to_json(arguments));
    json_put(run, "command", json_of_strings(&command));
    json_put(run, "added_arguments", json_of_strings(&workload->added_arguments));
    json_put(run, "program", describe_program(workload));
    json_put(run, "labels", describe_labels(&arguments->labels));
    json_put(run, "environment", environment_to_json(arguments, environment));
    json_put(run, "machine", machine);
    json_put(run, "devices", devices);
    json_put(run, "settings", settings);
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

bool provenance_attach(const struct arguments *arguments, json_t *run, struct snapshots *files,
                       struct error *error) {
    json_t *names = json_array();
    json_put(run, "attachments", names);
    for (size_t i = 0; i < arguments->attachments.count; i++) {
        const char *path = arguments->attachments.items[i], *name = path_basename(path);
        ARRAY_PUSH(files, (struct snapshot){is_taken(name, files)
                                                ? string_format("attached-%zu-%s", i + 1, name)
                                                : string_copy(name)});
        json_array_append_new(names, json_of_text(ARRAY_LAST(files)->name));
        if (os_load_file(path, LARGEST_ATTACHMENT_MIB, &ARRAY_LAST(files)->content, error) < 0)
            return FAIL(error, "--attach: %s", error->message);
    }
    return true;
}
