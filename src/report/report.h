// The formats that a summary can be written in. To add one, write its file and list it in report.c.
#pragma once

#include "analysis/summary.h"
#include "draw/style.h"

struct report_format {
    const char *name;
    void (*write)(const struct summary *summary, struct style style, struct text *out);
    // Optional: why this summary cannot be written in it, or NULL.
    const char *(*lacks)(const struct summary *summary);
};

// NULL for an unknown name.
const struct report_format *report_format_named(const char *name);
// The caller frees it.
char *report_format_names(void);

void report_text(const struct summary *summary, struct style style, struct text *out);
void report_json(const struct summary *summary, struct style style, struct text *out);
void report_html(const struct summary *summary, struct style style, struct text *out);
void report_svg(const struct summary *summary, struct style style, struct text *out);
void report_markdown(const struct summary *summary, struct style style, struct text *out);
void report_csv(const struct summary *summary, struct style style, struct text *out);
void report_perfetto(const struct summary *summary, struct style style, struct text *out);
void report_openmetrics(const struct summary *summary, struct style style, struct text *out);
void report_penguinburner(const struct summary *summary, struct style style, struct text *out);
const char *report_penguinburner_lacks(const struct summary *summary);
