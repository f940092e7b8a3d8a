// How wide text will be in a chart. The reader's font is unknown, so these are generous guesses.
#pragma once

#include <stddef.h>

double text_size_width_px(const char *printable, double font_px);
// How many bytes fit.
size_t text_size_fit(const char *printable, double font_px, double width_px);
