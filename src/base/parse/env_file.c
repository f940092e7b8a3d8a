// Reads a NAME=value line.
#include "base/parse/parse.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static size_t name_length(const char *text) {
    size_t length = 0;
    while (text[length] == '_' || isalpha((unsigned char)text[length]) ||
           (length && isdigit((unsigned char)text[length])))
        length++;
    return length;
}

static const char *look_up(const struct strings *pairs, const char *name, size_t length) {
    for (size_t i = pairs->count; i-- > 0;)
        if (strncmp(pairs->items[i], name, length) == 0 && pairs->items[i][length] == '=')
            return pairs->items[i] + length + 1;
    return NULL;
}

// `at` is a dollar sign. Returns the last byte that it took, or NULL for what only a shell can do.
static const char *expand(const char *at, const struct strings *environment,
                          const struct strings *pairs, struct text *value) {
    bool is_braced = at[1] == '{';
    const char *name = at + 1 + is_braced;
    size_t length = name_length(name);
    if (at[1] == '(' || (is_braced && (length == 0 || name[length] != '}')))
        return NULL;

    const char *found = length ? look_up(pairs, name, length) : "$";
    if (!found)
        found = look_up(environment, name, length);
    text_add(value, found ? found : "");
    return name + length + is_braced - 1;
}

static bool parse_value(const char *at, const struct strings *environment,
                        const struct strings *pairs, struct text *pair, struct error *error) {
    char quote = '\0';
    size_t kept = pair->length; // up to the last byte that is not an unquoted blank

    for (const char *start = at; *at && (quote || *at != '#' || !isblank((unsigned char)at[-1]));
         at++) {
        bool opens = !quote && (*at == '"' || *at == '\'') && at == start;
        if (opens || *at == quote)
            quote = (char)(opens ? *at : '\0');
        else if (*at == '\\' && quote != '\'' && at[1] && strchr("\"\\$", at[1]))
            text_add_bytes(pair, ++at, 1);
        else if (*at != '$' || quote == '\'')
            text_add_bytes(pair, at, 1);
        else if (!(at = expand(at, environment, pairs, pair)))
            return FAIL(error, "only $NAME and ${NAME} are expanded; put the value in single "
                               "quotes to keep it as it is");

        if (quote || !isblank((unsigned char)*at))
            kept = pair->length;
    }

    pair->data[kept] = '\0';
    return !quote || FAIL(error, "the quote is not closed on this line");
}

bool env_file_parse_line(const char *line, const struct strings *environment, struct strings *pairs,
                         struct error *error) {
    line = string_skip_blanks(line);
    if (strchr(line, '\r')) // in a comment too, where it would hide what follows
        return FAIL(
            error,
            "it holds a stray CR (carriage return); save the file with one kind of line end");
    if (*line == '\0' || *line == '#')
        return true;

    if (string_starts(line, "export "))
        line = string_skip_blanks(line + strlen("export "));
    size_t length = name_length(line);
    const char *equals = string_skip_blanks(line + length);
    if (length == 0 || *equals != '=')
        return FAIL(error, "expected NAME=value in UTF-8");

    struct text pair = {0};
    text_addf(&pair, "%.*s=", (int)length, line);
    bool ok = parse_value(string_skip_blanks(equals + 1), environment, pairs, &pair, error);
    if (ok)
        strings_add(pairs, pair.data);

    free(pair.data);
    return ok;
}
