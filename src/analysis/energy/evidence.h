// The updates from which a rail's model is learnt, and how well the model explains them.
#pragma once

#include "analysis/energy/power_model.h"

struct evidence {
    struct rail_model *rail;
    struct updates updates;
    struct update_range ends[2]; // the part of them that is used
    struct model model;
};

void evidence_gather(struct evidence *evidence, const struct curve *curve, struct step_grid *grid,
                     struct selection selection);
// As kalman_misfit, under the rail's present parameters.
double evidence_misfit(struct evidence *evidence, double *surprises);
void evidence_free(struct evidence *evidence);
