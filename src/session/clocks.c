// Locks the clocks for a session, and puts back those that a killed one left locked.
#include <stdlib.h>
#include <uv.h>

#include "control/clock_lock.h"
#include "os/system.h"
#include "session/output.h"
#include "session/steps.h"
#include "session/tasks.h"

static void print_notes(const struct session_plan *plan, struct strings *notes) {
    for (size_t i = 0; !plan->is_quiet && i < notes->count; i++)
        complain(0, "%s", notes->items[i]);
    strings_free(notes);
}

bool clocks_prepare(const struct session_plan *plan, struct clocks *clocks, struct error *error) {
    clocks->plan = plan;
    if (!plan->clock_spec) {
        clocks->inherited = journal_describe(plan->sensors.sysroot);
        if (clocks->inherited)
            complain(0, "%s", clocks->inherited);
        return true;
    }

    if (OS_WHY_NO_CLOCK_LOCK)
        return FAIL(error, "--lock-clocks: %s", OS_WHY_NO_CLOCK_LOCK);
    clocks->holder =
        string_format("process %d (%.100s)", (int)uv_os_getpid(),
                      plan->command.count ? path_basename(plan->command.items[0]) : "a soak");
    const struct guardian_plan guardian_plan = {plan->clock_spec, plan->sensors.sysroot,
                                                plan->sensors.nvml_path, clocks->holder};

    bool ok = guardian_start(&guardian_plan, &clocks->guardian, error);
    print_notes(plan, &clocks->guardian.notes);
    return ok || FAIL(error, "--lock-clocks: %s", error->message);
}

static void note_unlocked_gpus(struct clocks *clocks, json_t *run) {
    const char *name;
    json_t *facts;
    json_object_foreach (json_object_get(run, "devices"), name, facts)
        if (!*clocks->plan->clock_spec && json_object_get(facts, "uuid"))
            strings_add_owned(
                &clocks->guardian.notes,
                string_format("%s is not locked: an NVIDIA GPU's earlier lock cannot be read back, "
                              "so it is locked only when named, as in --lock-clocks=all,%s=2100MHz",
                              name, name));
}

bool clocks_lock(struct clocks *clocks, json_t *run, struct error *error) {
    if (clocks->inherited)
        json_put_text(run, "inherited_lock", clocks->inherited);
    if (!clocks->plan->clock_spec)
        return true;
    if (!guardian_lock(&clocks->guardian, error))
        return FAIL(error, "--lock-clocks: %s", error->message);

    note_unlocked_gpus(clocks, run);
    json_t *json = json_object();
    json_put_text(json, "spec", clocks->plan->clock_spec);
    json_put(json, "notes", json_of_strings(&clocks->guardian.notes));
    json_put(json, "settings", json_incref(clocks->guardian.settings));
    json_put(run, "clocks", json);
    print_notes(clocks->plan, &clocks->guardian.notes);
    return true;
}

bool clocks_restore(struct clocks *clocks, json_t *run, struct error *error) {
    bool ok = guardian_finish(&clocks->guardian, error);
    if (json_object_get(run, "clocks"))
        json_put(json_object_get(run, "clocks"), "settings",
                 json_incref(clocks->guardian.settings));
    return ok;
}

void clocks_free(struct clocks *clocks) {
    struct error error;
    if (!guardian_finish(&clocks->guardian, &error))
        complain(0, "%s", error.message);
    guardian_free(&clocks->guardian);
    free(clocks->holder);
    free(clocks->inherited);
}

int clocks_dry_run(const struct session_plan *plan) {
    struct clock_settings settings = {.sysroot = plan->sensors.sysroot,
                                      .nvml_path = plan->sensors.nvml_path};
    struct text out = {0};
    struct error error;
    bool ok = OS_WHY_NO_CLOCK_LOCK ? FAIL(&error, "%s", OS_WHY_NO_CLOCK_LOCK)
                                   : clock_plan(plan->clock_spec, &settings, &error);

    if (ok) {
        print_notes(plan, &settings.notes);
        clock_list_writes(&settings, &out);
    }
    clock_settings_clear(&settings);

    if (!ok)
        return complain(EXIT_RECORDER_FAILED, "--lock-clocks: %s", error.message);
    return deliver(&out, NULL) ? EXIT_RECORDER_FAILED : 0;
}

int task_restore(const struct source_options *options) {
    struct error error;
    struct clock_settings settings = {.sysroot = options->sysroot, .nvml_path = options->nvml_path};
    bool ok = guardian_restore_leftover(&settings, &error);

    struct text out = {0};
    for (size_t i = 0; i < settings.notes.count; i++)
        text_addf(&out, "%s\n", settings.notes.items[i]);
    for (size_t i = 0; i < settings.count; i++) {
        const struct clock_setting *setting = &settings.items[i];
        if (setting->restored && !setting->failure)
            text_addf(&out, "%s: %s is %s\n", setting->device, path_basename(setting->path),
                      setting->restored);
    }

    if (ok && settings.count == 0)
        text_add(&out, "There is nothing to restore.\n");
    clock_settings_clear(&settings);

    int exit_code = deliver(&out, NULL);
    return ok ? exit_code : complain(EXIT_FAILED, "%s", error.message);
}
