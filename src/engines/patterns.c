// Matches lines against --phase and --tokens-from.
#include "engines/patterns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool patterns_compile(const struct settings *settings, struct patterns *patterns,
                      struct error *error) {
    *patterns = (struct patterns){0};
    for (size_t i = 0; i < settings->phases.count; i++) {
        const char *rule = settings->phases.items[i], *equals = strchr(rule, '=');
        if (!equals || equals == rule || !equals[1])
            return FAIL(error, "--phase takes NAME=REGEX, such as decode='^Generating', not '%s'",
                        rule);
        struct pattern *start = pattern_compile(equals + 1, error);
        if (!start)
            return FAIL(error, "--phase: %s", error->message);
        ARRAY_PUSH(patterns,
                   (struct phase_pattern){string_slice(rule, (size_t)(equals - rule)), start});
    }

    if (settings->tokens_from &&
        !(patterns->tokens = pattern_compile(settings->tokens_from, error)))
        return FAIL(error, "--tokens-from: %s", error->message);
    return true;
}

const char *patterns_phase(const struct patterns *patterns, const char *line) {
    for (size_t i = 0; i < patterns->count; i++)
        if (pattern_matches(patterns->items[i].start, line))
            return patterns->items[i].phase;
    return NULL;
}

// The first whole number in the text, which may group its thousands with commas.
static double first_count(const char *text) {
    const char *at = text + strcspn(text, DIGITS);
    double count = *at ? 0 : NAN;
    for (; *at >= '0' && *at <= '9'; at++) {
        count = count * 10 + (*at - '0');
        if (at[1] == ',' && strspn(at + 2, DIGITS) == 3)
            at++;
    }

    bool has_fraction =
        at[0] == '.' && at[1 + strspn(at + 1, "0")] > '0' && at[1 + strspn(at + 1, "0")] <= '9';
    return has_fraction ? NAN : count;
}

double patterns_tokens(const struct patterns *patterns, const char *line) {
    char *found = patterns->tokens ? pattern_capture(patterns->tokens, line) : NULL;
    double count = found ? first_count(found) : NAN;
    free(found);
    return count;
}

void patterns_free(struct patterns *patterns) {
    for (size_t i = 0; i < patterns->count; i++) {
        free(patterns->items[i].phase);
        pattern_free(patterns->items[i].start);
    }
    free(patterns->items);
    pattern_free(patterns->tokens);
}
