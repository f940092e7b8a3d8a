#include "draw/style.h"

#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"
#include "draw/escape.h"
#include "os/terminal.h"

struct style style_of(int fd) {
    if (!os_is_terminal(fd))
        return STYLE_PLAIN;
    const char *no_color = getenv("NO_COLOR");
    size_t columns = os_terminal_columns(fd);
    return (struct style){columns == 0   ? 80
                          : columns < 40 ? 40
                                         : columns,
                          !(no_color && *no_color) && !string_equal(getenv("TERM"), "dumb")};
}

void style_add(struct text *out, struct style style, const char *look, const char *string) {
    if (style.has_colour && look && *string)
        text_addf(out, "\033[%sm%s\033[0m", look, string);
    else
        text_add(out, string);
}

static void wrap(struct text *out, struct style style, const char *look, const char *label,
                 size_t indent, const char *body) {
    char *heading = unicode_printable(label), *printable = unicode_printable(body);
    size_t limit = style.columns < 100 ? style.columns : 100, column = os_text_width(heading);
    style_add(out, style, look, heading);
    struct strings words = {0};
    strings_add_split(&words, printable, " ");
    for (size_t i = 0; i < words.count; i++) {
        size_t width = os_text_width(words.items[i]);
        size_t blanks = column < indent ? indent - column : column > 0;
        if (column > indent && column + blanks + width > limit) {
            text_add(out, "\n");
            column = 0;
            blanks = indent;
        }
        // A path too long for any line starts further left rather than being broken.
        if (column == 0 && blanks + width > limit)
            blanks = width < limit ? limit - width : blanks;
        text_addf(out, "%*s%s", (int)blanks, "", words.items[i]);
        column += blanks + width;
    }
    text_add(out, "\n");
    strings_free(&words);
    free(printable);
    free(heading);
}

static void add_list_item(struct text *out, const char *label, const char *body) {
    text_add(out, *label ? "- **" : "  - ");
    markdown_add_text(out, label);
    text_add(out, *label ? ":** " : "");
    markdown_add_text(out, body);
    text_add(out, "\n");
}

void style_paragraph(struct text *out, struct style style, const char *look, const char *label,
                     size_t indent, const char *body) {
    if (style.dialect == DIALECT_HTML)
        markup_addf(out, "<p class=\"row\"><b>%s</b> <span>%s</span></p>\n", label, body);
    else if (style.dialect == DIALECT_MARKDOWN)
        add_list_item(out, label, body);
    else
        wrap(out, style, look, label, indent, body);
}

static bool has_control(const char *string) {
    while ((unsigned char)*string >= ' ' && *string != 0x7F)
        string++;
    return *string;
}

// Only $'...' can spell out a control character so that it comes back.
static void add_quoted(struct text *out, const char *argument) {
    bool is_spelt = has_control(argument);
    text_add(out, is_spelt ? "$'" : "'");
    for (const char *at = argument; *at; at++) {
        if (*at == '\'')
            text_add(out, is_spelt ? "\\'" : "'\\''");
        else if (is_spelt && (*at == '\\' || has_control((char[]){*at, '\0'})))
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
            add_quoted(&out, argument);
    }
    return text_take(&out);
}

// Of the first word, as add_quoted writes it.
static size_t word_length(const char *line) {
    bool is_spelt = *line == '$', is_inside = false;
    size_t at = 0;
    for (; line[at] && (is_inside || line[at] != ' '); at++) {
        if (line[at] == '\\' && line[at + 1] && (is_spelt || !is_inside))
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
