// Whether a speed changed for good, or only wavered.
#pragma once

#include "analysis/requests/soak.h"

struct trend {
    enum trend_kind kind;
    size_t first_end, last_start; // the opening level holds before one, the last from the other
    bool is_settled;
    size_t late_fall_start; // of a steady one that fell too late to tell whether it lasts, or 0
};

// Takes the logarithms of speeds over successive, about equal times. Their noise is taken to be
// `noise_factor` times what they show.
struct trend trend_find(const double *levels, size_t count, double noise_factor);
