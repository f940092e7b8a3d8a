// `infermeter import`, which reads another tool's log.
#include "cli/command_line.h"
#include "cli/groups.h"
#include "session/tasks.h"

#define AT(field) offsetof(struct import_plan, field)

static const struct option_spec OPTIONS[] = {
    {"output", 'o', OPTION_TEXT, AT(folder), "DIR", "make a recording in this new or empty folder",
     .privacy = PRIVACY_FOLDER},
    {"into", 0, OPTION_TEXT, AT(options.into), "DIR",
     "add the log to this recording, matched by the time of day", .privacy = PRIVACY_FOLDER},
    {"offset", 0, OPTION_TEXT, AT(options.offset), "DURATION",
     "add this to the log's times; give -2s if its clock was 2 s ahead", .privacy = PRIVACY_PUBLIC},
    {0}};

static const struct option_spec LOG[] = {
    {"time-column", 0, OPTION_TEXT, AT(options.time_column), "NAME",
     "the name of a CSV's time column, or its number counting from 1"},
    {"power-column", 0, OPTION_LIST, AT(options.power_columns), "NAME",
     "the name or number of a power column; repeatable"},
    {"device-column", 0, OPTION_TEXT, AT(options.device_column), "NAME",
     "the name or number of the column that says which device a row is about"},
    {"rail", 0, OPTION_LIST, AT(options.rails), "NAME",
     "what each power column measures: wall, board, cpu, dram, gpu0 or npu",
     .privacy = PRIVACY_PUBLIC},
    {"time-unit", 0, OPTION_TEXT, AT(options.time_unit), "UNIT",
     "the unit of the times: ns, us, ms, s, min, h or d", "ns us ms s min h d"},
    {"power-unit", 0, OPTION_TEXT, AT(options.power_unit), "UNIT",
     "the unit of the power: uW, mW, W or kW", "uW mW W kW"},
    {"interval", 'i', OPTION_DURATION, AT(options.interval_ns), "DURATION",
     "the time between two readings of one device, if the times do not tell"},
    {"zone", 0, OPTION_TEXT, AT(options.zone), "ZONE",
     "the log's time zone: local, UTC, or an offset such as +02:00", .privacy = PRIVACY_PUBLIC},
    {"date-order", 0, OPTION_TEXT, AT(options.date_order), "ORDER",
     "how to read a date such as 01/02/2024: dmy or mdy", "dmy mdy"},
    {"decimal", 0, OPTION_TEXT, AT(options.decimal), "MARK",
     "the decimal mark, for a number such as 1,234: point or comma", "point comma"},
    {0}};
static const struct option_group LOG_OPTIONS = {"Where the log does not say:", LOG};

static bool check(struct invocation *call, struct error *error) {
    const struct import_plan *plan = call->options;
    if (!plan->folder == !plan->options.into)
        return FAIL(error, "import takes either -o DIR, for a new recording, or --into DIR, to add "
                           "the log to one");
    return import_options_check(&plan->options, error);
}

static int run(struct invocation *call) {
    struct strings masked = {0};
    command_line_mask(&call->words, NULL, &masked);

    struct import_plan *plan = call->options;
    plan->path = call->operands.items[0];
    plan->options.command_line = json_of_strings(&masked);
    plan->redact_line = command_line_redact;
    int exit_code = task_import(plan);

    json_decref(plan->options.command_line);
    strings_free(&masked);
    return exit_code;
}

const struct command command_import = {
    .name = "import",
    .summary = "Analyse a power log: powermetrics, nvidia-smi, tegrastats, CSV and more.",
    .usage = "PATH (-o DIR | --into DIR) [OPTIONS]",
    .examples = "  infermeter import nvidia-smi.csv -o results/old --tokens 4096\n"
                "  infermeter import tegrastats.log -o results/orin\n"
                "  infermeter import plug.csv --into results/q4 --zone local --offset -1.5s\n",
    .groups =
        (const struct option_place[]){
            {OWN_OPTIONS(OPTIONS)}, {&LOG_OPTIONS}, {&ANALYSIS_OPTIONS, AT(settings)}, {0}},
    .options_size = sizeof(struct import_plan),
    .operands = OPERANDS_ONE,
    .operand_help = "one log or result folder",
    .check = check,
    .run = run,
};
