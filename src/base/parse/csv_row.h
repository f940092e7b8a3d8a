// One line of separated values, through libcsv.
#pragma once

#include "base/text.h"

// Adds the line's cells, without their quotes or the blanks around them. A `quote` of 0 is none.
void csv_split(const char *line, char delimiter, char quote, struct strings *cells);
