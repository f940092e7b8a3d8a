// `infermeter sensors`, which lists what can be measured.
#include "cli/groups.h"
#include "os/supervisor.h"
#include "session/tasks.h"

#define AT(field) offsetof(struct sensors_options, field)

static const struct sensors_options {
    struct source_options sensors;
    bool is_json;
} DEFAULTS = {{.sysroot = "", .interval_ns = 100 * MS}};

static const struct option_spec OPTIONS[] = {
    {"json", 0, OPTION_FLAG, AT(is_json), NULL, "write JSON"}, {0}};

static int run(struct invocation *call) {
    struct sensors_options *options = call->options;
    struct error error;
    bool starts_program = options->sensors.meter_command;
    if (!sysroot_check(&options->sensors, &error) ||
        (starts_program && !supervisor_open(false, &error)))
        return complain(EXIT_FAILED, "%s", error.message);

    int exit_code = task_sensors(&options->sensors, options->is_json);
    return starts_program ? supervisor_close(exit_code) : exit_code;
}

const struct command command_sensors = {
    .name = "sensors",
    .summary = "List what can be measured here, what cannot, and how to fix it.",
    .usage = "[OPTIONS]",
    .examples = "  infermeter sensors\n"
                "  sudo infermeter sensors    # what root would add\n"
                "  infermeter sensors --json | jq .energy_scope\n",
    .groups =
        (const struct option_place[]){{OWN_OPTIONS(OPTIONS)}, {&SENSOR_OPTIONS, AT(sensors)}, {0}},
    .options_size = sizeof DEFAULTS,
    .defaults = &DEFAULTS,
    .operands = OPERANDS_NONE,
    .run = run,
};
