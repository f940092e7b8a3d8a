// Where text goes: a terminal with its width and colours, a page, or Markdown.
#pragma once

#include "draw/escape.h"

struct style {
    size_t columns;
    bool has_colour;
    // Paragraphs and grids are written in it, so what is made of those serves all three.
    enum dialect { DIALECT_TERMINAL, DIALECT_HTML, DIALECT_MARKDOWN } dialect;
};

#define STYLE_PLAIN ((struct style){80, false})
#define STYLE_HTML ((struct style){.dialect = DIALECT_HTML})
#define STYLE_MARKDOWN ((struct style){.dialect = DIALECT_MARKDOWN})
#define BOLD "1"
#define DIM "2"
#define YELLOW "33"

// For what goes to this descriptor. Plain unless it is a terminal; NO_COLOR is respected.
struct style style_of(int fd);
// `look` may be NULL. The string is added as it is.
void style_add(struct text *out, struct style style, const char *look, const char *string);
// Adds `label`, then the body wrapped under itself at `indent`. Both stay text. An empty label
// continues the paragraph before.
void style_paragraph(struct text *out, struct style style, const char *look, const char *label,
                     size_t indent, const char *body);
// Starts a section, after a blank line. Its title may be NULL.
void style_section(struct text *out, struct style style, const char *title);
