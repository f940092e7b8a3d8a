// A watch's summary in each format.
#pragma once

#include "analysis/watch/days.h"
#include "base/units.h"
#include "draw/notes.h"

// These show all that the summary's run.json holds, so that is redacted first for posting.
void watch_write_text(const struct watch_summary *summary, struct style style, struct text *out);
void watch_write_markdown(const struct watch_summary *summary, struct style style,
                          struct text *out);
void watch_write_html(const struct watch_summary *summary, struct style style, struct text *out);
void watch_write_json(const struct watch_summary *summary, struct style style, struct text *out);
void watch_write_csv(const struct watch_summary *summary, struct style style, struct text *out);

// For a page that page_begin has opened. Neither shows anything private.

// Power, tokens a second and temperature over these points, under a heading.
void watch_write_charts(const char *title, const struct watch_points *points, struct text *out);
// The chart and the table of the days.
void watch_write_days(const struct watch_summary *summary, struct text *out);

// The parts that the formats share. Each is empty for NaN.

// What must be said beside the rails of one of its scopes, or NULL.
const char *watch_scope_label(const struct watch_summary *summary, const json_t *scope);
struct shown watch_show_date(int64_t day);
struct shown watch_show_count(double count);
struct shown watch_show_kwh(double joules);
struct shown watch_show_cost(double cost);
// The caller frees it.
char *watch_title(const struct watch_summary *summary);
// The latest `most_days`, and the total of all.
void watch_write_table(const struct watch_summary *summary, size_t most_days, struct style style,
                       struct text *out);
// What was watched, what the figures cover, and why any is missing.
struct notes watch_notes(const struct watch_summary *summary);
