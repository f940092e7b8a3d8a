// `infermeter restore`, which puts back locked clocks.
#include "cli/groups.h"
#include "session/tasks.h"

#define AT(field) offsetof(struct source_options, field)

static const struct source_options DEFAULTS = {.sysroot = ""};

static const struct option_spec OPTIONS[] = {
    {"nvml", 0, OPTION_TEXT, AT(nvml_path), "PATH", "load NVIDIA's library from here"},
    {"sysroot", 0, OPTION_TEXT, AT(sysroot), "DIR", "look for /sys and /run under DIR"},
    {0}};

static int run(struct invocation *call) {
    struct error error;
    if (!sysroot_check(call->options, &error))
        return complain(EXIT_FAILED, "%s", error.message);
    return task_restore(call->options);
}

const struct command command_restore = {
    .name = "restore",
    .summary = "Put back the clocks that a killed run left locked.",
    .usage = "[OPTIONS]",
    .examples = "  sudo infermeter restore\n",
    .groups = (const struct option_place[]){{OWN_OPTIONS(OPTIONS)}, {0}},
    .options_size = sizeof DEFAULTS,
    .defaults = &DEFAULTS,
    .operands = OPERANDS_NONE,
    .run = run,
};
