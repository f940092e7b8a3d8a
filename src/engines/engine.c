// The list of engines, and the order in which sources of phases are tried.
#include "engines/engine.h"

#include <math.h>

#include "engines/command.h"
#include "engines/marks.h"
#include "engines/requests.h"
#include "engines/yardstick.h"

// The engines, in the order in which they are tried on output. A new one needs one line here.
#define EACH_ENGINE(X)                                                                             \
    X(engine_llama_bench)                                                                          \
    X(engine_llama_cpp)                                                                            \
    X(engine_mlx_lm)                                                                               \
    X(engine_ollama)

#define DECLARE(name) extern const struct engine name;
#define POINT_TO(name) &(name),
EACH_ENGINE(DECLARE)
const struct engine *const ENGINES[] = {EACH_ENGINE(POINT_TO) NULL};

const struct engine *engine_of_program(const char *basename) {
    for (const struct engine *const *engine = ENGINES; *engine; engine++)
        if ((*engine)->is_program ? (*engine)->is_program(basename)
                                  : string_equal((*engine)->name, basename))
            return *engine;
    return NULL;
}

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
             command.engine->needs ? command.engine->needs : "See stdout.log and stderr.log.");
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
