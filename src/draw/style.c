// Writes paragraphs and headings for a terminal, a page or Markdown.
#include "draw/style.h"

#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"
#include "os/terminal.h"

// Longer lines of prose are hard to read, however wide the terminal is.
enum { FEWEST_COLUMNS = 40, LONGEST_LINE = 100 };

struct style style_of(int fd) {
    if (!os_is_terminal(fd))
        return STYLE_PLAIN;

    struct style style = {os_terminal_columns(fd)};
    if (style.columns == 0)
        style = STYLE_PLAIN;
    else if (style.columns < FEWEST_COLUMNS)
        style.columns = FEWEST_COLUMNS;

    const char *no_color = getenv("NO_COLOR");
    style.has_colour = !(no_color && *no_color) && !string_equal(getenv("TERM"), "dumb");
    return style;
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
    size_t limit = style.columns < LONGEST_LINE ? style.columns : LONGEST_LINE;
    size_t column = os_text_width(heading);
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
        if (column == 0 && blanks + width > limit && width < limit)
            blanks = limit - width;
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

void style_section(struct text *out, struct style style, const char *title) {
    if (out->length > strlen("\n") && !string_ends(out->data, "\n\n"))
        text_add(out, "\n");
    if (!title)
        return;

    if (style.dialect == DIALECT_HTML) {
        markup_addf(out, "<h2>%s</h2>\n", title);
    } else if (style.dialect == DIALECT_MARKDOWN) {
        text_add(out, out->length ? "#### " : "### ");
        markdown_add_text(out, title);
        text_add(out, "\n\n");
    } else {
        wrap(out, style, BOLD, title, 0, "");
    }
}
