// `infermeter sensors`, which lists what can be measured, and tests it.
#include "cli/command_line.h"
#include "cli/groups.h"
#include "os/supervisor.h"
#include "selftest/selftest.h"
#include "session/tasks.h"

#define AT(field) offsetof(struct sensors_options, field)

static const struct sensors_options {
    struct selftest_plan plan;
    bool tests;
    const char *replay_folder;
} DEFAULTS = {.plan.sensors = {.sysroot = "", .interval_ns = 100 * MS}};

static const struct option_spec OPTIONS[] = {
    {"json", 0, OPTION_FLAG, AT(plan.is_json), NULL, "write JSON"},
    {"test", 0, OPTION_FLAG, AT(tests), NULL,
     "load the CPU on and off, or run COMMAND, and judge each power sensor by that"},
    {"capture", 0, OPTION_TEXT, AT(plan.capture_path), "FILE",
     "run the test, and save it with the sensors' files as a .tar.gz for a bug report"},
    {"duration", 0, OPTION_DURATION, AT(plan.duration_ns), "TIME",
     "how long the test loads the CPU (default: 20s), or when it ends COMMAND"},
    {"replay", 0, OPTION_TEXT, AT(replay_folder), "DIR",
     "judge the sensors by this recording, such as that of an unpacked capture"},
    {0}};

static bool check(struct invocation *call, struct error *error) {
    struct sensors_options *options = call->options;
    bool has_load = call->operands.count || strings_contain(&call->given, "duration");
    options->tests |= options->plan.capture_path != NULL;
    if (options->replay_folder && (has_load || options->plan.capture_path))
        return FAIL(error,
                    "--replay runs nothing, so it takes no command, --duration or --capture");
    if (call->operands.count && !options->tests)
        return FAIL(error, "sensors takes only options, or a load for --test, but got '%s'",
                    call->operands.items[0]);
    return options->tests || !has_load || FAIL(error, "--duration needs --test or --capture");
}

static int run(struct invocation *call) {
    struct sensors_options *options = call->options;
    struct selftest_plan *plan = &options->plan;
    if (options->replay_folder)
        return selftest_replay(options->replay_folder, plan->is_json);

    struct error error;
    bool starts_program = options->tests || plan->sensors.meter_command;
    if (!sysroot_check(&plan->sensors, &error) ||
        (starts_program && !supervisor_open(false, &error)))
        return complain(EXIT_FAILED, "%s", error.message);

    command_line_learn_keys(&call->words);
    plan->command = call->operands;
    int exit_code =
        options->tests ? selftest_run(plan) : task_sensors(&plan->sensors, plan->is_json);
    return starts_program ? supervisor_close(exit_code) : exit_code;
}

const struct command command_sensors = {
    .name = "sensors",
    .summary = "List what can be measured here, what cannot, and how to fix it.",
    .usage = "[OPTIONS] [-- COMMAND...]",
    .examples = "  infermeter sensors\n"
                "  sudo infermeter sensors    # what root would add\n"
                "  infermeter sensors --json | jq .energy_scope\n"
                "  sudo infermeter sensors --test    # can the power sensors be trusted?\n"
                "  infermeter sensors --test -- llama-bench -m model.gguf    # and a GPU's?\n"
                "  sudo infermeter sensors --capture my-machine.tar.gz\n",
    .groups = (const struct option_place[]){{OWN_OPTIONS(OPTIONS)},
                                            {&SENSOR_OPTIONS, AT(plan.sensors)},
                                            {0}},
    .options_size = sizeof DEFAULTS,
    .defaults = &DEFAULTS,
    .wraps_command = true,
    .check = check,
    .run = run,
};
