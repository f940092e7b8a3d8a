// An engine is a program whose output we can read unmodified. To add one, write its file and add a
// line to EACH_ENGINE in engine.c.
#pragma once

#include "recording/timeline.h"

// The lists end with NULL.
struct engine {
    const char *name;
    const char *const *model_options; // those that take a model file
    bool tells_version;               // when given --version
    const char *const *keywords;      // each line that `read` needs holds one of these
    const char *needs;                // tells a user what output gives phases, in full sentences

    // Optional. Whether this is its program, where that is not simply called `name`.
    bool (*is_program)(const char *basename);
    // Optional. Given the engine's arguments and its --help, adds the arguments that make it say
    // more, and the prefixes of the stderr lines that only those cause.
    void (*ask_for_more)(const struct strings *arguments, const char *help, struct strings *added,
                         struct strings *hidden_prefixes);
    // Optional. Tells phase edges as they happen.
    void (*judge)(const char *line, struct line_verdict *verdict);
    // Adds no span when the output is not this engine's.
    void (*read)(const struct recording *recording, struct timeline *timeline);
};

extern const struct engine *const ENGINES[];

// NULL for a program of no engine.
const struct engine *engine_of_program(const char *basename);
// NULL for an unknown name.
const struct engine *engine_named(const char *name);
// "llama-bench, llama.cpp, ..., none". The caller frees it.
char *engine_names(void);

// Fills the timeline from marks and --phase patterns if there are any, else from a soak's requests,
// a Yardstick record or an engine's lines.
bool engines_read(const struct recording *recording, struct timeline *timeline,
                  struct error *error);
