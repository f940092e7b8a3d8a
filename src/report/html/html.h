// The sections of report.html. Each writes nothing where it has nothing to show.
#pragma once

#include "draw/notes.h"
#include "draw/page.h"
#include "draw/strips.h"
#include "report/cells.h"

// Begins the page with the answer, the warnings and the curves. It frees the warnings.
void html_begin_bench(const struct summary *summary, struct notes warnings, struct text *out);
void html_write_headline(const struct summary *summary, struct text *out);
// Free the strips afterwards.
void html_write_timelines(const struct summary *summary, struct strips *strips, struct text *out);
void html_write_lanes(const struct summary *summary, const struct strips *strips, struct text *out);
void html_write_soak(const struct summary *summary, struct text *out);
void html_write_phases(const struct summary *summary, const struct panels *panels,
                       struct text *out);
void html_write_joules(const struct summary *summary, struct text *out);
void html_write_vf_curve(const struct summary *summary, struct text *out);
