// Analyses a recording again, and writes it in one format.
#include "devices/load.h"
#include "os/terminal.h"
#include "os/user.h"
#include "recording/watch/folder.h"
#include "session/output.h"
#include "session/tasks.h"
#include "session/watch_report.h"
#include "session/yardstick.h"

static int write_format(const struct report_plan *plan, const struct summary *summary) {
    struct text out = {0};
    struct style style = plan->output ? STYLE_PLAIN : style_of(OS_STDOUT);
    const struct report_format *format = report_format_named(plan->format);
    if (format->is_binary && !plan->output && os_is_terminal(OS_STDOUT))
        return complain(EXIT_FAILED, "a terminal cannot show --format %s; name a file with -o",
                        format->name);

    format->write(summary, style, &out);
    if (format->is_binary && out.length == 0) {
        free(out.data);
        return complain(EXIT_FAILED, "the picture could not be drawn as --format %s", format->name);
    }
    return deliver(&out, plan->output);
}

static int report(const struct report_plan *plan, struct analysis *analysis,
                  struct yardstick *yardstick) {
    struct error error;
    struct recording *recording = &analysis->recording;
    const char *results = plan->yardstick_path;
    if (!recording_load(plan->folder, recording, &error) ||
        (results && !yardstick_adopt(yardstick, results, recording, &error)))
        return complain(EXIT_FAILED, "%s", error.message);

    bool is_changed = settings_override(&recording->settings, &plan->changes) || results;
    if (!summary_make(recording, &analysis->summary, &error))
        return complain(EXIT_FAILED, "%s", error.message);

    const struct report_format *format = report_format_named(plan->format);
    const char *why_not = format->refusal ? format->refusal(&analysis->summary) : NULL;
    if (why_not)
        return complain(EXIT_FAILED, "%s", why_not);
    bool is_left_alone = results && !yardstick_patch(yardstick, &analysis->summary, false);

    // Saving leaves the analysis redacted, so a whole report comes before it.
    bool redacts = sharing_redacts(plan->sharing, plan->format);
    int exit_code = redacts ? 0 : write_format(plan, &analysis->summary);
    if (!is_changed) // this fails for a read-only recording, which is still reported
        analysis_save(analysis, plan->folder, plan->redact_line, &error);

    if (redacts && !analysis_redact(analysis, plan->redact_line, &error))
        return complain(EXIT_FAILED, "%s", error.message);
    if (redacts)
        exit_code = write_format(plan, &analysis->summary);
    return is_left_alone ? EXIT_FAILED : exit_code;
}

int task_report(const struct report_plan *plan) {
    struct error error;
    if (!os_user_drop_root(&error))
        return complain(EXIT_FAILED, "%s", error.message);
    if (watch_folder_is_one(plan->folder))
        return watch_report(plan);

    struct analysis analysis = {0};
    struct yardstick yardstick = {0};
    int exit_code = report(plan, &analysis, &yardstick);
    yardstick_file_free(&yardstick.file);
    analysis_free(&analysis);
    return exit_code;
}
