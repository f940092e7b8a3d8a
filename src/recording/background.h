// What the command left running when it exited, from `exit.leftovers` in run.json.
#pragma once

#include "recording/recording.h"

// Whether this process was doing the command's work, and was not just an idle server or a filter.
bool background_is_work(const struct recording *recording, const json_t *leftover);
// Whether any was, so that the command's time covers only a part of its work.
bool background_has_work(const struct recording *recording);
const json_t *background_leftovers(const struct recording *recording);
// What such work printed after the exit belongs to no measured time.
void background_drop_late_lines(struct recording *recording);
