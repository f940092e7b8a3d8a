// The live view on a terminal. It has a thread of its own, since a terminal may stop taking output.
#pragma once

#include "watch/live.h"

struct view;

// NULL where stderr is no terminal. The other calls take NULL.
struct view *view_start(struct live *live, const char *folder);
// Has it drawn again. It does not wait.
void view_refresh(struct view *view);
// Takes the terminal's second screen, or gives the first one back and waits briefly for that.
void view_show(struct view *view, bool is_shown);
void view_stop(struct view *view);
