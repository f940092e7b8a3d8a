// Plans a lock of the clocks, makes it, and undoes it.
#pragma once

#include "control/clock_journal.h"
#include "control/clock_spec.h"

// Lists the settings that the SPEC changes, with their present values. Nothing is written.
// An empty SPEC asks for every cpufreq policy and devfreq device at its top.
bool clock_plan(const char *spec, struct clock_settings *settings, struct error *error);
// Whether every file that the lock would change can be written.
bool clock_check_rights(const struct clock_settings *settings, struct error *error);
// One line for each write that the lock would make, in order.
void clock_list_writes(const struct clock_settings *settings, struct text *out);
// Journals the originals, then locks and reads back. After a failure, restore.
bool clock_lock(struct clock_settings *settings, const struct journal *journal,
                struct error *error);
// Tries every setting, whatever fails, and removes the journal if none does.
bool clock_restore(struct clock_settings *settings, const struct journal *journal,
                   struct error *error);

// The rest is shared by those steps.

// Sets `wanted` of a maximum and its minimum to the nearest that the device offers now.
void clock_snap(struct clock_settings *settings, struct clock_setting *maximum);
// Hertz in one unit of a limit's file.
double clock_unit_hz(const struct clock_setting *limit);
// Whether the device takes any value in a range, which its driver then rounds.
bool clock_is_stepless(const struct clock_settings *settings, const struct clock_setting *limit);

// The minimum must never pass the maximum, which old kernels refuse, so the order of writes
// matters.
bool clock_is_min_first(const struct clock_settings *settings, const struct clock_setting *maximum,
                        const char *new_minimum);
// A value of the limit's file, in MHz.
double clock_mhz(const struct clock_setting *limit, const char *value);
// The kernel applies a limit a moment after the write. Sets `seen` to the last value read, if any.
bool clock_await(const struct clock_settings *settings, const struct clock_setting *setting,
                 const char *value, int64_t deadline_ns, char **seen);
// For each touched maximum that was found below the top: finds out whether heat had lowered it, by
// raising it, and sets what to put back. If one refuses, returns its status and sets `failed`.
int clock_resolve_caps(struct clock_settings *settings, const struct clock_setting **failed);

// For NVIDIA GPUs. The driver cannot tell of an earlier lock, so undoing ours removes that too.
// The first plans the targets named gpuN that no devfreq device took.
bool clock_gpu_plan(struct clock_spec *spec, struct clock_settings *settings, struct error *error);
bool clock_gpu_set_locked(const struct clock_settings *settings, const struct clock_setting *gpu,
                          bool is_locked, struct error *error);
