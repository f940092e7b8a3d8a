// Learns how much a rail's power varies, and how noisy its sensor is.
#pragma once

#include "analysis/energy/evidence.h"

// Makes all groups alike, for as long as the delay is unknown. Otherwise that would be chosen so as
// to move unmarked jumps into the groups that may vary the most.
void noises_level_groups(struct rail_model *rail);
// Scales each group by its own power.
void noises_measure_groups(const struct curve *curve, struct rail_model *rail);

// Each takes the noises to where the readings are more likely, roughly or finely.
void noises_search(struct evidence *evidence);
void noises_refine(struct evidence *evidence);
// A model's load is wild where its decode is steady, and one should not cost the other.
void noises_rescale_groups(struct evidence *evidence);
// What few readings cannot rule out must be allowed for, or a short run would seem exact.
void noises_allow_unseen(struct evidence *evidence);
