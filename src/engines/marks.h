// Phases from marks, and from lines that the user's patterns turn into marks.
#pragma once

#include "recording/timeline.h"

bool marks_read(const struct recording *recording, struct timeline *timeline, struct error *error);
