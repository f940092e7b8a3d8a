// From a watch's folder or summary to its reports.
#pragma once

#include "analysis/watch/days.h"
#include "session/tasks.h"

// `report` of a watch. Returns the exit code.
int watch_report(const struct report_plan *plan);
// On stderr. `folder` is NULL if the watch could not be saved.
void watch_report_print(const struct watch_summary *summary, const char *folder);
// Writes summary.json whole, and the page redacted.
bool watch_report_save(const struct watch_summary *summary, const char *folder,
                       struct error *error);
