// What the live view shows.
#pragma once

#include "draw/style.h"
#include "watch/live.h"

// Adds lines that are narrower than the style's columns.
void screen_write(const struct live_snapshot *now, const struct watch_summary *summary,
                  const char *folder, struct style style, struct strings *lines);
