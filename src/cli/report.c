// `infermeter report`, which analyses a recording again.
#include "cli/command_line.h"
#include "cli/groups.h"
#include "session/tasks.h"
#include "tune/plan.h"

#define AT(field) offsetof(struct report_plan, field)

static const struct report_plan DEFAULTS = {.format = "text", .redact_line = command_line_redact};

static const struct option_spec OPTIONS[] = {
    {"format", 'f', OPTION_TEXT, AT(format), "FORMAT", "the format to write (default text)",
     .list_choices = report_format_names},
    {"output", 'o', OPTION_TEXT, AT(output), "FILE", "write here instead of to stdout"},
    {0}};

static int run(struct invocation *call) {
    struct report_plan *plan = call->options;
    plan->folder = call->operands.items[0];
    return tune_is_in(plan->folder) ? tune_report(plan) : task_report(plan);
}

const struct command command_report = {
    .name = "report",
    .summary = "Analyse a recording again.",
    .usage = "DIR [OPTIONS]",
    .examples = "  infermeter report results/q4\n"
                "  infermeter report results/q4 --format json | jq '.phases[].j_per_token'\n"
                "  infermeter report results/q4 --format md -o post.md\n"
                "  infermeter report results/q4 --scope psys\n",
    .groups = (const struct option_place[]){{OWN_OPTIONS(OPTIONS)},
                                            {&SHARING_OPTIONS, AT(sharing)},
                                            {&ANALYSIS_OPTIONS, AT(changes)},
                                            {&YARDSTICK_OPTIONS, AT(yardstick_path)},
                                            {0}},
    .options_size = sizeof DEFAULTS,
    .defaults = &DEFAULTS,
    .operands = OPERANDS_ONE,
    .operand_help = "one recording's folder",
    .run = run,
};
