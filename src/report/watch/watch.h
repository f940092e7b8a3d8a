// A watch's summary in each format.
#pragma once

#include "analysis/watch/days.h"
#include "draw/style.h"

// For a page that page_begin has opened. Neither shows anything private.

// Power, tokens a second and temperature over these points, under a heading.
void watch_write_charts(const char *title, const struct watch_points *points, struct text *out);
// The chart and the table of the days.
void watch_write_days(const struct watch_summary *summary, struct text *out);
