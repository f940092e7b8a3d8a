// Which run a sweep is at, and how long the rest will take.
#pragma once

#include "compare/ledger.h"

// For the ledger's last attempt, which has run for `elapsed_s`. A terminal gets one line that
// changes; a log gets a line at 0 s.
void progress_show(const struct ledger *ledger, double elapsed_s);
// Takes a terminal's line away again.
void progress_clear(void);
