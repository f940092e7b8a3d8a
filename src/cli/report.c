#include <stdlib.h>

#include "cli/shared_options.h"
#include "os/terminal.h"
#include "os/user.h"
#include "session/analyse.h"
#include "session/yardstick.h"

static int refuse_format(const char *name) {
    char *names = report_format_names();
    complain(EXIT_USAGE, "--format takes one of %s, not '%s'", names, name);
    free(names);
    return EXIT_USAGE;
}

static int write_report(const struct report_format *format, const struct analysis *analysis,
                        const char *path) {
    struct text out = {0};
    format->write(&analysis->summary, path ? STYLE_PLAIN : style_of(OS_STDOUT), &out);
    return deliver(&out, path);
}

static int run(struct arguments *arguments) {
    struct error error;
    const struct report_format *format =
        report_format_named(arguments->format ? arguments->format : "text");
    if (!format)
        return refuse_format(arguments->format);
    if (arguments->operands.count != 1)
        return complain(EXIT_USAGE,
                        "report takes one recording's folder; see `infermeter report --help`");
    if (!analysis_options_check(&arguments->settings, &error) || !sharing_check(arguments, &error))
        return complain(EXIT_USAGE, "%s", error.message);

    const char *folder = arguments->operands.items[0];
    struct analysis analysis = {0};
    struct yardstick yardstick = {0};
    const char *results = arguments->yardstick_path;
    bool ok = os_user_drop_root(&error) &&
              (results ? yardstick_analyse(&yardstick, results, folder, &arguments->settings,
                                           &analysis, &error)
                       : analysis_open(folder, &arguments->settings, &analysis, &error));
    const char *lack = ok && format->refusal ? format->refusal(&analysis.summary) : NULL;
    ok = ok && (!lack || FAIL(&error, "%s", lack));
    bool is_left_alone = ok && results && !yardstick_patch(&yardstick, &analysis.summary, false);
    yardstick_file_free(&yardstick.file);

    // Saving leaves the analysis redacted, so a whole report comes before it.
    bool redacts = sharing_redacts(arguments);
    int exit_code = ok && !redacts ? write_report(format, &analysis, arguments->output) : 0;
    if (ok && analysis.is_as_recorded) // a read-only recording reports all the same
        analysis_save(&analysis, folder, &error);
    ok = ok && (!redacts || analysis_redact(&analysis, &error));
    if (ok && redacts)
        exit_code = write_report(format, &analysis, arguments->output);
    analysis_free(&analysis);
    if (!ok)
        return complain(EXIT_FAILED, "%s", error.message);
    return is_left_alone ? EXIT_FAILED : exit_code;
}

static const struct option_group OPTIONS = {
    "Options:",
    (const struct option_spec[]){
        {"format", 'f', OPTION_TEXT, AT(format), "FORMAT",
         "text (the default), json, html, svg, md, csv, perfetto, openmetrics, yardstick, "
         "bench-device or penguinburner",
         "text json html svg md csv perfetto openmetrics yardstick bench-device penguinburner"},
        {"output", 'o', OPTION_TEXT, AT(output), "FILE", "write here instead of to stdout"},
        {0}}};

const struct command command_report = {
    .name = "report",
    .summary = "Analyse a recording again.",
    .usage = "DIR [OPTIONS]",
    .examples = "  infermeter report results/q4\n"
                "  infermeter report results/q4 --format json | jq '.phases[].j_per_token'\n"
                "  infermeter report results/q4 --format md -o post.md\n"
                "  infermeter report results/q4 --scope psys\n",
    .groups = (const struct option_group *const[]){&OPTIONS, &SHARING_OPTIONS, &ANALYSIS_OPTIONS,
                                                   &YARDSTICK_OPTIONS, NULL},
    .run = run,
};
