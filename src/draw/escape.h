// Other people's text, written so that it stays text. All of these also make it printable.
#pragma once

#include "base/text.h"

// HTML and SVG. Every %s is escaped, for content or a quoted attribute, and NULL is empty. The
// other conversions are %d, %zu, %g, %.Nf and %%.
PRINTF_LIKE(2, 3) void markup_addf(struct text *out, const char *format, ...);

// Within a line or a table's cell. It makes no link, mention or formula either.
void markdown_add_text(struct text *out, const char *string);
// A fenced block of one line, which the line cannot close.
void markdown_add_code(struct text *out, const char *language, const char *line);

// One cell, without its comma. What a spreadsheet would take for a formula gets an apostrophe.
void csv_add_text(struct text *out, const char *string);
// Empty for NaN.
void csv_add_number(struct text *out, double value);

// An OpenMetrics label's value, with its quotes.
void metric_add_quoted(struct text *out, const char *string);

// Arguments as a shell would take them. The caller frees it.
char *shell_words(const struct strings *arguments);
// Such a line with its long texts abridged. Paths stay whole. The caller frees it.
char *shell_abridge(const char *line);
