#include "os/pattern.h"

#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#include <pcre2posix.h>
#define POSIX_SYNTAX REG_DOTALL
#else
#include <regex.h>
#define POSIX_SYNTAX REG_EXTENDED
#endif

#include "base/parse/parse.h"
#include "base/text.h"

// Up to this length, trying a pattern from each byte of a line costs little.
enum { SHORT_BYTES = 200 };

struct pattern {
    regex_t regex;
    char *literal;

    // The C library starts again at each byte, so a repetition can cost the square of the line's
    // length. Anchored behind ".*" and without captures, the same pattern takes a single pass.
    regex_t anywhere, nearby; // the second starts only within SHORT_BYTES
    bool has_anywhere, has_nearby;
};

// POSIX reads \d as the letter d, which would silently match nothing that the user meant.
static char *spell_out_digits(const char *expression) {
    struct text out = {0};
    bool in_brackets = false;

    for (const char *at = expression; *at; at++) {
        if (at[0] == '\\' && at[1] == 'd') {
            text_add(&out, in_brackets ? "0-9" : "[0-9]");
            at++;
        } else if (at[0] == '\\' && at[1] && !in_brackets) {
            text_add_bytes(&out, at++, 2);
        } else if (at[0] == '\\' && in_brackets) {
            text_add(&out, "\\\\"); // the same set to POSIX, and no escape to PCRE2
        } else {
            in_brackets = *at == '[' || (in_brackets && (*at != ']' || at[-1] == ':'));
            text_add_bytes(&out, at, 1);
        }
    }

    return text_take(&out);
}

static bool compile_one_pass(regex_t *regex, const char *lead, const char *posix) {
    char *anchored = string_format("^.%s(%s)", lead, posix);
    int status = regcomp(regex, anchored, POSIX_SYNTAX | REG_NOSUB);
    free(anchored);
    return status == 0;
}

struct pattern *pattern_compile(const char *expression, struct error *error) {
    struct pattern *pattern = alloc_zeroed(1, sizeof *pattern);
    char *posix = spell_out_digits(expression);
    int status = regcomp(&pattern->regex, posix, POSIX_SYNTAX);
    if (status != 0) {
        char reason[128];
        regerror(status, &pattern->regex, reason, sizeof reason);
        error_set(error, "'%s' is not a POSIX extended regular expression: %s", expression, reason);
        free(posix);
        free(pattern);
        return NULL;
    }

    struct expression_shape shape = expression_inspect(posix);
    char *short_lead = string_format("{0,%d}", SHORT_BYTES);
    pattern->literal = shape.literal;
    pattern->has_anywhere = shape.repeats_endlessly && shape.fits_in_group &&
                            compile_one_pass(&pattern->anywhere, "*", posix);
    pattern->has_nearby = pattern->has_anywhere && !shape.looks_behind &&
                          compile_one_pass(&pattern->nearby, short_lead, posix);

    free(short_lead);
    free(posix);
    return pattern;
}

const char *pattern_literal(const struct pattern *pattern) {
    return pattern->literal;
}

bool pattern_matches(const struct pattern *pattern, const char *string) {
    if (!strstr(string, pattern->literal))
        return false;
    bool is_long = pattern->has_anywhere && strlen(string) > SHORT_BYTES;
    return regexec(is_long ? &pattern->anywhere : &pattern->regex, string, 0, NULL, 0) == 0;
}

// Passes over the stretches of a long line in which no match starts.
static const char *approach_match(const struct pattern *pattern, const char *string) {
    const char *end = string + strlen(string);
    while (pattern->has_nearby && end - string > SHORT_BYTES &&
           regexec(&pattern->nearby, string, 0, NULL, 0) == REG_NOMATCH)
        string += SHORT_BYTES;
    return string;
}

char *pattern_capture(const struct pattern *pattern, const char *string) {
    if (!pattern_matches(pattern, string))
        return NULL;

    regmatch_t groups[2];
    string = approach_match(pattern, string);
    if (regexec(&pattern->regex, string, COUNT_OF(groups), groups, 0) != 0)
        return NULL;
    regmatch_t found = groups[1].rm_so >= 0 ? groups[1] : groups[0];
    return string_slice(string + found.rm_so, (size_t)(found.rm_eo - found.rm_so));
}

void pattern_free(struct pattern *pattern) {
    if (!pattern)
        return;
    if (pattern->has_anywhere)
        regfree(&pattern->anywhere);
    if (pattern->has_nearby)
        regfree(&pattern->nearby);
    regfree(&pattern->regex);
    free(pattern->literal);
    free(pattern);
}
