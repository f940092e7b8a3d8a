// Makes a recording of another tool's log, or adds the log to one, and summarises it.
#include <stdlib.h>

#include "devices/load.h"
#include "os/file.h"
#include "os/terminal.h"
#include "os/user.h"
#include "recording/writer.h"
#include "session/output.h"
#include "session/tasks.h"

static bool summarise(const struct import_plan *plan, const char *folder, struct text *out,
                      struct error *error) {
    struct analysis analysis;
    bool ok = analysis_open(folder, &analysis, error);
    if (ok)
        report_format_named("text")->write(&analysis.summary, style_of(OS_STDOUT), out);

    ok = ok && analysis_save(&analysis, folder, plan->redact_line, error);
    analysis_free(&analysis);
    return ok;
}

static bool make_recording(const struct import_plan *plan, const struct import *import,
                           struct text *out, struct error *error) {
    struct saved saved;
    bool ok = import_save(import, &plan->settings, plan->folder, &saved, error) &&
              summarise(plan, plan->folder, out, error);
    (ok ? import_keep : import_discard)(&saved);
    return ok;
}

// Analyses it once before anything is written, so that a wrong scope changes nothing.
static bool apply_settings(struct recording *recording, const struct settings *changes,
                           struct error *error) {
    if (settings_override(&recording->settings, changes))
        settings_to_json(&recording->settings, json_object_get(recording->run, "settings"));

    struct summary summary;
    bool ok = summary_make(recording, &summary, error);
    summary_free(&summary);
    return ok;
}

static bool extend_recording(const struct import_plan *plan, struct import *import,
                             struct text *out, struct error *error) {
    const char *folder = plan->options.into;
    int lock = os_lock_folder(folder);
    struct recording recording;
    bool ok = recording_load(folder, &recording, error);

    size_t own_tables = recording.tables.count;
    ok = ok && import_merge(import, folder, &recording, error) &&
         apply_settings(&recording, &plan->settings, error) &&
         store_extend(folder, &recording, own_tables, error);
    recording_free(&recording);

    if (ok && !summarise(plan, folder, out, error))
        ok = FAIL(error, "the log was added, but the summary could not be updated: %s",
                  error->message);
    os_close(lock);
    return ok;
}

int task_import(const struct import_plan *plan) {
    struct error error;
    struct import import = {0};
    struct text out = {0};
    bool ok = os_user_drop_root(&error) && import_read(plan->path, &plan->options, &import, &error);
    if (ok)
        ok = plan->folder ? make_recording(plan, &import, &out, &error)
                          : extend_recording(plan, &import, &out, &error);

    for (size_t i = 0; i < import.notes.count; i++)
        complain(0, "%s: %s", import.path, import.notes.items[i]);
    import_free(&import);

    if (ok)
        return deliver(&out, NULL);
    free(out.data);
    return complain(EXIT_FAILED, "%s", error.message);
}
