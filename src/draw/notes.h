// Labelled lines of plain text, such as facts or warnings, in any dialect.
#pragma once

#include "draw/style.h"

enum { NOTES_LABEL_WIDTH = 9 }; // on a terminal

enum tone { TONE_PLAIN, TONE_GOOD, TONE_BAD, TONE_WARNING };

struct note {
    char *label; // empty to go on under the one before
    char *text;
    enum tone tone;
};

struct notes {
    ARRAY_OF(struct note);
};

// Takes the line's text, and adds nothing for an empty one.
void notes_add(struct notes *notes, const char *label, enum tone tone, struct text *line);
void notes_free(struct notes *notes);

// These free the notes, and write nothing if there are none. The title may be NULL.
void notes_write(const char *title, struct notes notes, struct style style, struct text *out);
// As the boxes that a page shows its warnings in.
void notes_write_warnings(struct notes notes, struct text *out);
