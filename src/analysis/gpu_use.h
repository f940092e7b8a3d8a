// Which graphics cards the subject could use and did use. Only those are summed by default.
#pragma once

#include "analysis/summary.h"

// Sets each card's `use`, and takes the others out of the scope unless --scope has chosen it.
void gpu_use_judge(struct summary *summary);
