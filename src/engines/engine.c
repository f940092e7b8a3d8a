#include "engines/engine.h"

#include <math.h>

#include "engines/command.h"
#include "engines/marks.h"
#include "engines/requests.h"
#include "engines/yardstick.h"

extern const struct engine engine_llama_bench, engine_llama_cpp, engine_mlx_lm, engine_ollama;

const struct engine *const ENGINES[] = {&engine_llama_bench, &engine_llama_cpp, &engine_mlx_lm,
                                        &engine_ollama, NULL};

const struct engine *engine_named(const char *name) {
    for (const struct engine *const *engine = ENGINES; *engine; engine++)
        if (string_equal((*engine)->name, name))
            return *engine;
    return NULL;
}

char *engine_names(void) {
    struct text names = {0};
    for (const struct engine *const *engine = ENGINES; *engine; engine++)
        text_add_item(&names, ", ", (*engine)->name);
    text_add_item(&names, ", ", "none");
    return names.data;
}

static void explain_no_phase(const struct recording *recording, struct timeline *timeline) {
    struct engine_command command;
    engine_command_inspect(&recording->command, recording->settings.engine, &command);
    if (command.engine)
        warn(timeline->warnings, WARNING_NO_PHASE, "total",
             "%s printed no result that could be read%s. %s", command.engine->name,
             recording_has_succeeded(recording) ? "" : " before it failed or was stopped",
             command.engine->needs);
    engine_command_free(&command);
}

bool engines_read(const struct recording *recording, struct timeline *timeline,
                  struct error *error) {
    timeline->generated_tokens = NAN;
    if (!marks_read(recording, timeline, error))
        return false;
    if (recording_soak_plan(recording)) {
        requests_read(recording, timeline);
        return true;
    }
    if (!timeline->spans.count)
        yardstick_read(recording, timeline);
    // Without a name, as when a script starts the engine, each is tried in turn.
    const char *wanted = recording->settings.engine;
    for (const struct engine *const *engine = ENGINES; *engine && !timeline->spans.count;
         engine++) {
        if (wanted && !string_equal(wanted, (*engine)->name))
            continue;
        (*engine)->read(recording, timeline);
        timeline->engine = timeline->spans.count ? (*engine)->name : NULL;
    }

    if (!timeline->spans.count)
        explain_no_phase(recording, timeline);
    return true;
}
