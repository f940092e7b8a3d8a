// `infermeter run`, which records a command.
#include "cli/groups.h"

static const struct session_plan DEFAULTS = {SESSION_DEFAULTS};

static bool check(struct invocation *call, struct error *error) {
    const struct session_plan *plan = call->options;
    return call->operands.count || plan->is_dry_run ||
           FAIL(error, "run needs a command, as in: infermeter run -- llama-bench -m model.gguf");
}

static int run(struct invocation *call) {
    return run_session(call, call->options);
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
    .groups = (const struct option_place[]){SESSION_OPTIONS(0),
                                            {&YARDSTICK_OPTIONS,
                                             offsetof(struct session_plan, yardstick_path)},
                                            {0}},
    .options_size = sizeof DEFAULTS,
    .defaults = &DEFAULTS,
    .wraps_command = true,
    .passes_exit_code = true,
    .check = check,
    .run = run,
};
