// Writes labelled lines for a terminal, a page or Markdown.
#include "draw/notes.h"

#include <stdlib.h>

void notes_add(struct notes *notes, const char *label, enum tone tone, struct text *line) {
    if (line->length)
        ARRAY_PUSH(notes, (struct note){string_copy(label), text_take(line), tone});
    else
        free(text_take(line));
}

void notes_free(struct notes *notes) {
    for (size_t i = 0; i < notes->count; i++) {
        free(notes->items[i].label);
        free(notes->items[i].text);
    }
    free(notes->items);
}

static void write_html(struct notes notes, struct text *out) {
    static const char *const classes[] = {"plain", "good", "bad", "alert"};
    text_add(out, "<dl class=\"facts\">\n");
    for (const struct note *note = notes.items; note < notes.items + notes.count; note++)
        markup_addf(out, "<dt class=\"%s\">%s</dt><dd>%s</dd>\n", classes[note->tone], note->label,
                    note->text);
    text_add(out, "</dl>\n");
}

// A Markdown list has no columns, so it repeats the label.
static void write_lines(struct notes notes, struct style style, struct text *out) {
    const char *label = "";
    for (const struct note *note = notes.items; note < notes.items + notes.count; note++) {
        if (*note->label || style.dialect != DIALECT_MARKDOWN)
            label = note->label;
        style_paragraph(out, style, note->tone == TONE_WARNING ? YELLOW : BOLD, label,
                        NOTES_LABEL_WIDTH, note->text);
    }
}

void notes_write(const char *title, struct notes notes, struct style style, struct text *out) {
    if (notes.count == 0)
        return;

    style_section(out, style, title);
    if (style.dialect == DIALECT_HTML)
        write_html(notes, out);
    else
        write_lines(notes, style, out);
    notes_free(&notes);
}

void notes_write_warnings(struct notes notes, struct text *out) {
    if (notes.count == 0)
        return;

    text_add(out, "<ul class=\"warnings\">\n");
    for (size_t i = 0; i < notes.count; i++)
        markup_addf(out, "<li><b>%s</b> %s</li>\n", notes.items[i].label, notes.items[i].text);
    text_add(out, "</ul>\n");
    notes_free(&notes);
}
