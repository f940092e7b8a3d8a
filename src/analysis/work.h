// Whether a GPU or an NPU did the command's work, judged by its load or else by its power.
#pragma once

#include "analysis/summary.h"

// A desktop keeps its GPU a few percent busy, and a video on it more.
#define WORK_FAINT_PCT 5.0
#define WORK_BUSY_PCT 15.0
#define WORK_MOST_BACKGROUND_PCT 50.0
// More than a program takes on a GPU that it only opens.
#define WORK_MODEL_BYTES (1024.0 * 1024 * 1024)

// What a graphics card's sensors show of the run. Numbers are NaN where unknown.
struct gpu_signs {
    double background_pct;          // the lowest load of the idle baseline
    double earlier_pct;             // the same, however short that was
    double load_pct, peak_load_pct; // while tokens were made, and at any time
    bool has_load_risen;
    bool is_brief; // the run was too short for its load to be sure to show
    bool has_power_risen, has_power_stayed;
    double new_bytes, new_processes;    // the most that came after the start
    double our_processes, our_load_pct; // the most that was the subject's
};

struct gpu_signs work_signs_of(const struct summary *summary, const struct rail *card);

// Whether the load rose clearly while tokens were being made. False without readings.
bool work_shows_in_load(const struct summary *summary, const struct series *load);
bool work_was_done_by(const struct summary *summary, const struct rail *accelerator);
// How many CPUs the subject kept busy while tokens were made, or else over the run. Or NaN.
double work_cpus(const struct summary *summary);
// Only windows that outlast the delay of its load can show that it rested.
bool work_paused_in(const struct summary *summary, const struct rail *accelerator,
                    const struct windows *windows);
// The load that other programs put on it throughout the idle baseline, or NaN.
double work_of_others_pct(const struct summary *summary, const struct rail *accelerator);

// Sets each graphics card's `use`, and takes those that the subject did not use out of the scope,
// unless --scope has chosen it.
void gpu_use_judge(struct summary *summary);
