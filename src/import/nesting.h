// Which of a log's rails contain others, so that none is summed twice and no outer one is lost.
#pragma once

#include "import/meters.h"

// Corrects the kinds that depend on what else the log has. It comes before the rails are named.
void nesting_settle_kinds(struct meters *meters);
// Sets what contains each rail, and sets aside those whose place is unknown.
void nesting_apply(struct meters *meters);
