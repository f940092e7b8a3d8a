// Finds the literal text and the slow parts of a regular expression.
#include "base/parse/parse.h"

#include <string.h>

// A ] is an ordinary character at the start of the list, and part of [:digit:] and its kin.
static const char *skip_brackets(const char *at) {
    at += at[1] == '^' ? 2 : 1;
    at += *at == ']';
    while (*at && *at != ']') {
        bool has_name = at[0] == '[' && at[1] && strchr(":.=", at[1]);
        const char *name_end = has_name ? strstr(at + 2, (char[]){at[1], ']', '\0'}) : NULL;
        at = name_end ? name_end + 2 : at + 1;
    }
    return *at ? at + 1 : at;
}

// Past one character, escape, list in brackets or pair of counts.
static const char *skip_token(const char *at) {
    if (*at == '[')
        return skip_brackets(at);
    if (*at == '{' && strchr(at, '}'))
        return strchr(at, '}') + 1;
    return at + (at[0] == '\\' && at[1] ? 2 : 1);
}

struct expression_shape expression_inspect(const char *expression) {
    struct expression_shape shape = {.fits_in_group = true};
    const char *run = expression, *longest = expression;
    size_t longest_length = 0;
    bool has_alternatives = strstr(expression, "(?") != NULL; // PCRE2 can then ignore case
    int depth = 0;

    for (const char *at = expression, *next; *at; at = next) {
        next = skip_token(at);
        depth += (*at == '(') - (*at == ')');
        has_alternatives |= *at == '|' && depth <= 0;
        shape.repeats_endlessly |=
            *at == '*' || *at == '+' || (*at == '{' && next - at > 2 && next[-2] == ',');
        shape.looks_behind |= *at == '^' || (at[0] == '\\' && at[1] && strchr("bB<>`", at[1]));
        if (depth < 0 || (at[0] == '\\' && at[1] >= '1' && at[1] <= '9'))
            shape.fits_in_group = false;

        bool is_repeated = *next && strchr("*+?{", *next);
        if (depth != 0 || is_repeated || strchr("\\[.^$()|*+?{", *at)) {
            run = next;
        } else if ((size_t)(next - run) > longest_length) {
            longest = run;
            longest_length = (size_t)(next - run);
        }
    }

    bool is_sure = shape.fits_in_group && !has_alternatives;
    shape.literal = string_slice(longest, is_sure ? longest_length : 0);
    return shape;
}
