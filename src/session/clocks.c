#include "session/clocks.h"

#include <stdlib.h>
#include <uv.h>

#include "cli/shared_options.h"
#include "control/clock_lock.h"
#include "control/clock_plan.h"
#include "os/system.h"

static void pass_on(const struct arguments *arguments, struct strings *notes) {
    for (size_t i = 0; !arguments->is_quiet && i < notes->count; i++)
        complain(0, "%s", notes->items[i]);
    strings_free(notes);
}

bool clocks_prepare(const struct arguments *arguments, struct clocks *clocks, struct error *error) {
    clocks->arguments = arguments;
    if (!arguments->clock_spec) {
        clocks->inherited = journal_describe(sysroot_of(arguments));
        if (clocks->inherited)
            complain(0, "%s", clocks->inherited);
        return true;
    }
    if (OS_WHY_NO_CLOCK_LOCK)
        return FAIL(error, "--lock-clocks: %s", OS_WHY_NO_CLOCK_LOCK);
    clocks->holder = string_format(
        "process %d (%.100s)", (int)uv_os_getpid(),
        arguments->operands.count ? path_basename(arguments->operands.items[0]) : "a soak");
    const struct guardian_plan plan = {arguments->clock_spec, sysroot_of(arguments),
                                       arguments->nvml_path, clocks->holder};
    bool ok = guardian_start(&plan, &clocks->guardian, error);
    pass_on(arguments, &clocks->guardian.notes);
    return ok || FAIL(error, "--lock-clocks: %s", error->message);
}

static void note_free_gpus(struct clocks *clocks, json_t *run) {
    const char *name;
    json_t *facts;
    json_object_foreach (json_object_get(run, "devices"), name, facts)
        if (!*clocks->arguments->clock_spec && json_object_get(facts, "uuid"))
            strings_add_owned(
                &clocks->guardian.notes,
                string_format("%s is not locked: an NVIDIA GPU's earlier lock cannot be read back, "
                              "so it is locked only when named, as in --lock-clocks=all,%s=2100MHz",
                              name, name));
}

bool clocks_lock(struct clocks *clocks, json_t *run, struct error *error) {
    if (clocks->inherited)
        json_put_text(run, "inherited_lock", clocks->inherited);
    if (!clocks->arguments->clock_spec)
        return true;
    if (!guardian_lock(&clocks->guardian, error))
        return FAIL(error, "--lock-clocks: %s", error->message);
    note_free_gpus(clocks, run);
    json_t *json = json_object();
    json_put_text(json, "spec", clocks->arguments->clock_spec);
    json_put(json, "notes", json_of_strings(&clocks->guardian.notes));
    json_put(json, "settings", json_incref(clocks->guardian.settings));
    json_put(run, "clocks", json);
    pass_on(clocks->arguments, &clocks->guardian.notes);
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

int clocks_dry_run(const struct arguments *arguments) {
    struct clock_settings settings = {.sysroot = sysroot_of(arguments),
                                      .nvml_path = arguments->nvml_path};
    struct text out = {0};
    struct error error;
    bool ok = OS_WHY_NO_CLOCK_LOCK ? FAIL(&error, "%s", OS_WHY_NO_CLOCK_LOCK)
                                   : clock_plan(arguments->clock_spec, &settings, &error);
    if (ok) {
        pass_on(arguments, &settings.notes);
        clock_list_writes(&settings, &out);
    }
    clock_settings_clear(&settings);
    if (!ok)
        return complain(EXIT_RECORDER_FAILED, "--lock-clocks: %s", error.message);
    return deliver(&out, NULL) ? EXIT_RECORDER_FAILED : 0;
}
