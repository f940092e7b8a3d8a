// Keeps keys out of what a sweep saves and prints.
#pragma once

#include "sweep/plan.h"

// Sets the plan's shown command and values. Call it before anything names an arm.
void sweep_mask_secrets(struct sweep_plan *plan);
