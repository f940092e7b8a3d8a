#include "session/session.h"

static bool check_usage(struct arguments *arguments, struct error *error) {
    if (arguments->operands.count == 0 && !arguments->is_dry_run)
        return FAIL(error,
                    "run needs a command, as in: infermeter run -- llama-bench -m model.gguf");
    return measurement_check_usage(arguments, error);
}

static int run_main(struct arguments *arguments) {
    struct measurement run = {.arguments = arguments};
    if (!check_usage(arguments, &run.error))
        return complain(EXIT_RECORDER_FAILED, "%s", run.error.message);
    if (arguments->is_dry_run)
        return clocks_dry_run(arguments);
    int exit_code = measurement_prepare(&run);
    exit_code = exit_code ? complain(exit_code, "%s", run.error.message)
                          : measurement_record(&run, (struct run_plan){0});
    return measurement_finish(&run, exit_code);
}

const struct command command_run = {
    .name = "run",
    .summary = "Record a command, and report its speed, energy and memory by phase.",
    .usage = "[OPTIONS] -- COMMAND...",
    .examples = "  infermeter run -- llama-bench -m model.gguf\n"
                "  infermeter run --evict -o cold -- llama-completion -m model.gguf -p Hi -n 128\n"
                "  sudo infermeter run --lock-clocks --cooldown 50C -- ./engine\n"
                "  infermeter run --phase prefill='^Prompt' --phase decode='^Answer' \\\n"
                "      --tokens-from '([0-9]+) tokens' -- ./engine\n"
                "\nA program can also name its own phases, by printing to stderr:\n"
                "  @infermeter begin decode\n"
                "  @infermeter end tokens=128\n",
    .groups = (const struct option_group *const[]){MEASUREMENT_OPTIONS, &YARDSTICK_OPTIONS, NULL},
    .wraps_command = true,
    .passes_exit_code = true,
    .check_usage = check_usage,
    .run = run_main,
};
