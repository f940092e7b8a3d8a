// The steps of soak_measure, in their order, and what they share.
#pragma once

#include <math.h>

#include "analysis/summary.h"
#include "base/stats.h"
#include "engines/requests.h"

// Those of the GPU or NPU if it was busy during `work`, else the CPU's.
void gauges_choose(const struct recording *recording, struct window work,
                   struct soak_gauges *gauges);
void soak_judge_prompts(const struct recording *recording, struct soak *soak);
void soak_measure_waits(const struct requests *requests, struct soak *soak);
void soak_measure_stretches(struct summary *summary);
void soak_measure_goodput(const struct requests *requests, struct soak *soak);
void soak_measure_load(const struct requests *requests, struct soak *soak);
void soak_fit_marginal(const struct summary *summary, struct soak *soak);
void soak_score(const struct recording *recording, struct soak *soak);
void soak_judge_speed(const struct requests *requests, struct soak *soak);
void soak_explain_speed(struct summary *summary);

// Sets `client_lagged` if it withholds a time.
struct spread soak_latency_ms(const struct requests *requests, const struct stretch *stretch,
                              bool *client_lagged);
// The mean of the fastest clock, which is where the work ran.
double gauges_clock_mhz(const struct soak_gauges *gauges, struct window window);

// Whether a speed changed for good, or only wavered.
struct trend {
    enum trend_kind kind;
    size_t first_end, last_start; // the opening level holds before one, the last from the other
    bool is_settled;
    size_t late_fall_start; // of a steady one that fell too late to tell whether it lasts, or 0
};

// Takes the logarithms of speeds over successive, about equal times. Their noise is taken to be
// `noise_factor` times what they show.
struct trend trend_find(const double *levels, size_t count, double noise_factor);

static inline double ratio(double amount, double per) {
    return per > 0 ? amount / per : NAN;
}
