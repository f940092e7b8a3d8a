// Phases from marks, and from lines that the user's patterns turn into marks.
#pragma once

#include "recording/timeline.h"

bool marks_read(const struct recording *recording, struct timeline *timeline, struct error *error);
// Reads the marks if several workers printed them at once, and says whether they did.
bool parallel_marks_read(const struct recording *recording, struct timeline *timeline);

// The role that a mark states, or else that of its name.
enum phase_role mark_role(const struct mark *mark);
// The name under which a user's phase is shown.
const char *mark_phase_name(const char *name);
