// Writes other people's text so that it stays text.
#include "draw/escape.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"

static void add_markup_text(struct text *out, const char *string) {
    static const char SPECIAL[] = "&<>\"'";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    char *printable = unicode_printable(string ? string : "");
    for (const char *at = printable; *at; at++) {
        const char *special = strchr(SPECIAL, *at);
        if (special)
            text_add(out, entities[special - SPECIAL]);
        else
            text_add_bytes(out, at, 1);
    }
    free(printable);
}

void markup_addf(struct text *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    for (const char *percent; (percent = strchr(format, '%'));) {
        text_add_bytes(out, format, (size_t)(percent - format));
        const char *letter = percent + 1 + strspn(percent + 1, ".0123456789z");

        if (*letter == 's')
            add_markup_text(out, va_arg(arguments, const char *));
        else if (*letter == 'd')
            text_addf(out, "%d", va_arg(arguments, int));
        else if (*letter == 'u')
            text_addf(out, "%zu", va_arg(arguments, size_t));
        else if (*letter == 'g')
            text_addf(out, "%g", va_arg(arguments, double));
        else if (*letter == 'f')
            text_addf(out, "%.*f", letter[-1] - '0', va_arg(arguments, double));
        else
            text_add(out, "%");

        format = letter + 1;
    }

    text_add(out, format);
    va_end(arguments);
}

// GitHub finds mentions, issue numbers and addresses after it has removed backslashes, so only an
// element between the characters stops it.
static bool continues_link(const char *start, const char *at) {
    if (at == start)
        return false;

    // "tg128@d512" is neither a mention nor an address.
    if (at - start >= 2 && at[-1] == '@' && isalnum((unsigned char)at[-2]) &&
        at[strcspn(at, ". ")] != '.' && *at != ':')
        return false;

    bool is_after_www = at - start >= 3 && *at == '.' && tolower((unsigned char)at[-1]) == 'w';
    return is_after_www || string_starts(at, "://") ||
           (strchr("@#", at[-1]) && isalnum((unsigned char)*at));
}

void markdown_add_text(struct text *out, const char *string) {
    char *printable = unicode_printable(string ? string : "");
    for (const char *at = printable; *at; at++) {
        bool is_inside_word = *at == '_' && at > printable && isalnum((unsigned char)at[-1]) &&
                              isalnum((unsigned char)at[1]);
        text_add(out, continues_link(printable, at) ? "<!---->" : "");
        text_add(out, strchr("\\`*_[]<>|~&$#", *at) && !is_inside_word ? "\\" : "");
        text_add_bytes(out, at, 1);
    }
    free(printable);
}

void markdown_add_code(struct text *out, const char *language, const char *line) {
    char *printable = unicode_printable(line);
    struct text fence = {0};
    text_add(&fence, "```");
    while (strstr(printable, fence.data))
        text_add(&fence, "`");
    text_addf(out, "%s%s\n%s\n%s\n", fence.data, language, printable, fence.data);
    free(fence.data);
    free(printable);
}

static void add_quoted(struct text *out, const char *string, const char *special, char escape) {
    text_add(out, "\"");
    for (; *string; string++) {
        text_add_bytes(out, &escape, strchr(special, *string) ? 1 : 0);
        text_add_bytes(out, string, 1);
    }
    text_add(out, "\"");
}

static bool starts_formula(const char *cell) {
    cell += strspn(cell, " \"");
    return *cell && strchr("=+-@", *cell);
}

// Where the list separator is a semicolon, a spreadsheet starts a cell after each of them too.
void csv_add_text(struct text *out, const char *string) {
    char *printable = unicode_printable(string ? string : "");
    struct text cell = {0};
    text_clear(&cell);
    for (const char *at = printable; *at; at++) {
        text_add(&cell, (at == printable || at[-1] == ';') && starts_formula(at) ? "'" : "");
        text_add_bytes(&cell, at, 1);
    }

    if (strpbrk(cell.data, ",;\""))
        add_quoted(out, cell.data, "\"", '"');
    else
        text_add(out, cell.data);

    free(cell.data);
    free(printable);
}

void csv_add_number(struct text *out, double value) {
    if (isfinite(value))
        text_addf(out, "%.12g", value);
}

void metric_add_quoted(struct text *out, const char *string) {
    char *printable = unicode_printable(string);
    add_quoted(out, printable, "\"\\", '\\');
    free(printable);
}

static bool has_control(const char *string) {
    while ((unsigned char)*string >= ' ' && *string != 0x7F)
        string++;
    return *string;
}

// Only $'...' can spell out a control character so that it comes back.
static void add_shell_quoted(struct text *out, const char *argument) {
    bool is_escaped = has_control(argument);
    text_add(out, is_escaped ? "$'" : "'");
    for (const char *at = argument; *at; at++) {
        if (*at == '\'')
            text_add(out, is_escaped ? "\\'" : "'\\''");
        else if (is_escaped && (*at == '\\' || has_control((char[]){*at, '\0'})))
            text_addf(out, "\\x%02x", (unsigned)*at);
        else
            text_add_bytes(out, at, 1);
    }
    text_add(out, "'");
}

char *shell_words(const struct strings *arguments) {
    static const char SAFE[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+=/.,:@%";
    struct text out = {0};
    for (size_t i = 0; i < arguments->count; i++) {
        const char *argument = arguments->items[i];
        text_add(&out, i ? " " : "");
        if (*argument && !argument[strspn(argument, SAFE)])
            text_add(&out, argument);
        else
            add_shell_quoted(&out, argument);
    }
    return text_take(&out);
}

// Of the first word, as add_shell_quoted writes it.
static size_t word_length(const char *line) {
    bool is_escaped = *line == '$', is_inside = false;
    size_t at = 0;
    for (; line[at] && (is_inside || line[at] != ' '); at++) {
        if (line[at] == '\\' && line[at + 1] && (is_escaped || !is_inside))
            at++;
        else if (line[at] == '\'')
            is_inside = !is_inside;
    }
    return at;
}

static void add_abridged(struct text *out, const char *word, size_t length) {
    const char *quote = memchr(word, '\'', length);
    size_t start = quote ? (size_t)(quote + 1 - word) : length;
    if (start == length) {
        text_add_bytes(out, word, length);
        return;
    }

    char *inside = string_slice(word + start, length - start - 1), *abridged = abridge(inside);
    text_addf(out, "%.*s%s%c", (int)start, word, abridged, word[length - 1]);
    free(abridged);
    free(inside);
}

char *shell_abridge(const char *line) {
    struct text out = {0};
    while (*line) {
        size_t length = *line == ' ' ? 1 : word_length(line);
        add_abridged(&out, line, length);
        line += length;
    }
    return text_take(&out);
}
