#include "import/import.h"

#include <stdlib.h>

#include "cli/command_line.h"
#include "cli/shared_options.h"
#include "devices/load.h"
#include "os/file.h"
#include "os/terminal.h"
#include "os/user.h"
#include "recording/writer.h"
#include "session/analyse.h"

static bool summarise(const char *folder, struct text *out, struct error *error) {
    struct analysis analysis;
    bool ok = analysis_open(folder, NULL, &analysis, error);
    if (ok)
        report_format_named("text")->write(&analysis.summary, style_of(OS_STDOUT), out);
    ok = ok && analysis_save(&analysis, folder, error);
    analysis_free(&analysis);
    return ok;
}

static bool make_recording(const struct import *import, const struct arguments *arguments,
                           struct text *out, struct error *error) {
    struct saved saved;
    bool ok = import_save(import, &arguments->settings, arguments->output, &saved, error) &&
              summarise(arguments->output, out, error);
    if (ok)
        import_keep(&saved);
    else
        import_discard(&saved);
    return ok;
}

// Analyses it once before anything is written, so that a wrong --scope changes nothing.
static bool apply_settings(struct recording *recording, const struct settings *changes,
                           struct error *error) {
    if (settings_override(&recording->settings, changes))
        settings_to_json(&recording->settings, json_object_get(recording->run, "settings"));
    struct summary summary;
    bool ok = summary_make(recording, &summary, error);
    summary_free(&summary);
    return ok;
}

static bool extend_recording(struct import *import, const struct arguments *arguments,
                             struct text *out, struct error *error) {
    const char *folder = arguments->import.into;
    struct recording recording;
    int lock = os_lock_folder(folder);
    bool ok = recording_load(folder, &recording, error);
    size_t own_tables = recording.tables.count;
    ok = ok && import_merge(import, folder, &recording, error) &&
         apply_settings(&recording, &arguments->settings, error) &&
         store_extend(folder, &recording, own_tables, error);
    recording_free(&recording);
    if (ok && !summarise(folder, out, error))
        ok = FAIL(error, "the log was added, but there is no new summary: %s", error->message);
    os_close(lock);
    return ok;
}

static bool check_usage(struct arguments *arguments, struct error *error) {
    if (arguments->operands.count != 1)
        return FAIL(error, "import takes one log or result folder; see `infermeter import --help`");
    if (!arguments->output == !arguments->import.into)
        return FAIL(error, "import takes either -o DIR, for a new recording, or --into DIR, to add "
                           "the log to one");
    return import_options_check(&arguments->import, error) &&
           analysis_options_check(&arguments->settings, error);
}

static int run(struct arguments *arguments) {
    struct error error;
    if (!check_usage(arguments, &error))
        return complain(EXIT_USAGE, "%s", error.message);
    arguments->import.command_line = command_line_to_json(arguments);
    struct import import = {0};
    struct text out = {0};
    bool ok = os_user_drop_root(&error) &&
              import_read(arguments->operands.items[0], &arguments->import, &import, &error) &&
              (arguments->output ? make_recording(&import, arguments, &out, &error)
                                 : extend_recording(&import, arguments, &out, &error));
    for (size_t i = 0; i < import.notes.count; i++)
        complain(0, "%s: %s", import.path, import.notes.items[i]);
    import_free(&import);
    json_decref(arguments->import.command_line);
    if (ok)
        return deliver(&out, NULL);
    free(out.data);
    return complain(EXIT_FAILED, "%s", error.message);
}

static const struct option_group OPTIONS = {
    "Options:",
    (const struct option_spec[]){
        {"output", 'o', OPTION_TEXT, AT(output), "DIR", "make a recording here; new or empty"},
        {"into", 0, OPTION_TEXT, AT(import.into), "DIR",
         "add the log to this recording, by wall-clock time"},
        {"offset", 0, OPTION_TEXT, AT(import.offset), "DURATION",
         "add this to the log's times; -2s for a clock that was 2 s ahead"},
        {0}}};

static const struct option_group LOG_OPTIONS = {
    "Where the log does not say:",
    (const struct option_spec[]){
        {"time-column", 0, OPTION_TEXT, AT(import.time_column), "NAME",
         "a CSV's time column, by name or by number from 1"},
        {"power-column", 0, OPTION_LIST, AT(import.power_columns), "NAME",
         "a CSV's power column, likewise; repeatable"},
        {"device-column", 0, OPTION_TEXT, AT(import.device_column), "NAME",
         "the column that says which device a row is of, likewise"},
        {"rail", 0, OPTION_LIST, AT(import.rails), "NAME",
         "what each power column measures: wall, board, cpu, dram, gpu0 or npu"},
        {"time-unit", 0, OPTION_TEXT, AT(import.time_unit), "UNIT", "ns, us, ms, s, min, h or d",
         "ns us ms s min h d"},
        {"power-unit", 0, OPTION_TEXT, AT(import.power_unit), "UNIT", "uW, mW, W or kW",
         "uW mW W kW"},
        {"interval", 'i', OPTION_DURATION, AT(import.interval_ns), "DURATION",
         "the time between two readings of one device, if the times do not tell"},
        {"zone", 0, OPTION_TEXT, AT(import.zone), "ZONE",
         "of times that name none: local, UTC or such as +02:00"},
        {"date-order", 0, OPTION_TEXT, AT(import.date_order), "ORDER",
         "dmy or mdy, for dates such as 01/02/2024", "dmy mdy"},
        {"decimal", 0, OPTION_TEXT, AT(import.decimal), "MARK",
         "point or comma, for numbers such as 1,234", "point comma"},
        {0}}};

const struct command command_import = {
    .name = "import",
    .summary = "Analyse a power log: powermetrics, nvidia-smi, tegrastats, CSV and more.",
    .usage = "PATH (-o DIR | --into DIR) [OPTIONS]",
    .examples = "  infermeter import nvidia-smi.csv -o results/old --tokens 4096\n"
                "  infermeter import tegrastats.log -o results/orin\n"
                "  infermeter import plug.csv --into results/q4 --zone local --offset -1.5s\n",
    .groups = (const struct option_group *const[]){&OPTIONS, &LOG_OPTIONS, &ANALYSIS_OPTIONS, NULL},
    .run = run,
};
