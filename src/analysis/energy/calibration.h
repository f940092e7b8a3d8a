// Learns from a rail's own readings how late its sensor is, and how steady its power.
#pragma once

#include "analysis/energy/power_model.h"

// The timings that the readings allow, each as likely as the next.
struct timings {
    double delay_s[SPLIT_DRAWS], window_s[SPLIT_DRAWS], shift[SPLIT_DRAWS];
};

// Sets the model's parameters, and scales each group by how steady it is.
void calibrate(const struct curve *curve, struct step_grid *grid, struct rail_model *rail,
               struct timings *timings);

// The updates that bear on the edges, if the delay may be wrong by `uncertainty_s`.
struct selection calibration_selection(const struct rail_model *rail, double uncertainty_s);
