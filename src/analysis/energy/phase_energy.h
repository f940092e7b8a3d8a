// The joules of each phase, their error, and the phases that can only be measured together.
#pragma once

#include "analysis/summary.h"

// Splits every sound rail between the phases. Needs their windows.
void phase_energy_split(struct summary *summary);
// Sets the energy figures of each phase and of the total, and the summary's joint phases.
void phase_energy_measure(struct summary *summary);

// Of one rail, split or not, over a phase or the total.
double phase_energy_error_j(const struct summary *summary, const struct rail *rail,
                            const struct phase *phase);
// As in "prefill + decode". The caller frees it.
char *joint_phase_name(const struct joint_phase *joint);
// Summed over the scope. NaN if its error would be over half of it.
double window_energy_j(const struct rails *rails, struct window window);
double span_energy_j(const struct summary *summary, const struct phase *phase,
                     const struct span *span);
