#include "session/analyse.h"

#include <stdlib.h>

#include "cli/command_line.h"
#include "devices/load.h"
#include "os/file.h"
#include "recording/format.h"
#include "redact/redact.h"

bool analysis_open(const char *folder, const struct settings *changes, struct analysis *analysis,
                   struct error *error) {
    *analysis = (struct analysis){0};
    if (!recording_load(folder, &analysis->recording, error))
        return false;
    analysis->is_as_recorded =
        !changes || !settings_override(&analysis->recording.settings, changes);
    return summary_make(&analysis->recording, &analysis->summary, error);
}

static bool save_derived(const struct analysis *analysis, const char *format, const char *folder,
                         const char *name, struct error *error) {
    struct text fresh = {0}, saved = {0};
    report_format_named(format)->write(&analysis->summary, STYLE_PLAIN, &fresh);
    char *path = string_format("%s/%s", folder, name);
    // A second copy of a large one would cost more than writing it again.
    bool is_current = fresh.length < 8 << 20 && os_read_file(path, fresh.length, &saved) == 0 &&
                      string_equal(saved.data, fresh.data);
    int status = is_current ? 0 : os_replace_file(path, fresh.data, fresh.length);
    if (status < 0)
        error_set(error, "cannot write %s: %s", path, os_error_text(status));
    free(path);
    free(fresh.data);
    free(saved.data);
    return status == 0;
}

bool analysis_save(struct analysis *analysis, const char *folder, struct error *error) {
    return save_derived(analysis, "json", folder, FILE_SUMMARY, error) &&
           analysis_redact(analysis, error) &&
           save_derived(analysis, "html", folder, FILE_PAGE, error);
}

bool analysis_redact(struct analysis *analysis, struct error *error) {
    if (analysis->is_redacted)
        return true;
    struct redaction redaction = {command_line_redact};
    analysis->is_redacted =
        summary_make_redacted(&redaction, &analysis->recording, &analysis->summary, error);
    redaction_free(&redaction);
    return analysis->is_redacted;
}

void analysis_free(struct analysis *analysis) {
    summary_free(&analysis->summary);
    recording_free(&analysis->recording);
}

const struct option_group SHARING_OPTIONS = {
    "Sharing:", (const struct option_spec[]){
                    {"redact", 0, OPTION_FLAG, AT(redacts), NULL,
                     "show only what is known to be harmless, as html, svg and md do by default"},
                    {"no-redact", 0, OPTION_FLAG, AT(shows_all), NULL,
                     "show everything in those too: paths, hosts, scripts, prompts and answers"},
                    {0}}};

bool sharing_check(const struct arguments *arguments, struct error *error) {
    return !(arguments->redacts && arguments->shows_all) ||
           FAIL(error, "--redact and --no-redact undo each other; give one");
}

bool sharing_redacts(const struct arguments *arguments) {
    static const char *const posted[] = {"html", "svg", "md", NULL};
    return arguments->redacts || (string_among(arguments->format, posted) && !arguments->shows_all);
}
