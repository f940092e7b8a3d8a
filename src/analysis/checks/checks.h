// The warnings that concern the whole recording.
#pragma once

#include "analysis/summary.h"

// Whether it is whole, and whether the cache was in the state that was asked for.
void check_recording(struct summary *summary);
// What the command left running.
void check_background(struct summary *summary);
// Before the figures: a span that the work outlasted has no length and no place.
void check_background_spans(struct summary *summary);
// Rails that stalled, spiked or went unread.
void check_rails(struct summary *summary);
// Counters that differ from their gauges. Needs the figures.
void check_agreement(struct summary *summary);
// Whether the clocks were changed during the run.
void check_clocks(struct summary *summary);
// Other load, a lock that is not ours, a missed cooldown, a timeout. Needs the figures.
void check_conditions(struct summary *summary);
// What the scope lacks. Sets the summary's scope_label and scope_did_work.
void check_scope(struct summary *summary);
// Whether it also did the work of this phase, whose `counted` windows have tokens. Total goes last.
bool check_scope_in_phase(struct summary *summary, const struct phase *phase,
                          const struct windows *counted);
// Failures, a fall in speed, hidden tokens, cached prompts, odd answers. Needs summary->soak.
void check_soak(struct summary *summary);

// CPUs kept busy by anything but the command and the recorder, or NaN if too few to matter.
double conditions_other_cpus(const struct summary *summary, const struct windows *windows);
