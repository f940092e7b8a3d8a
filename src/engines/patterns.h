// The user's --phase and --tokens-from, compiled.
#pragma once

#include "os/pattern.h"
#include "recording/settings.h"

struct phase_pattern {
    char *phase;
    struct pattern *start;
};

struct patterns {
    ARRAY_OF(struct phase_pattern);
    struct pattern *tokens;
};

// Free them whatever this returns.
bool patterns_compile(const struct settings *settings, struct patterns *patterns,
                      struct error *error);
// The phase that this line starts, or NULL.
const char *patterns_phase(const struct patterns *patterns, const char *line);
// The token count on this line, or NaN.
double patterns_tokens(const struct patterns *patterns, const char *line);
void patterns_free(struct patterns *patterns);
