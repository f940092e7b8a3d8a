// Tests the search's candidate against the default on fresh trials. The search's own trials cannot
// do that, since they chose the candidate for looking good.
#include <math.h>
#include <stdlib.h>

#include "tune/search/state.h"

static const double ALPHA = 0.05;
// A smaller gain is not worth a flag, even when it is real.
static const double LEAST_GAIN = 1.01;
// The test is made large enough for the gain to be so many standard errors. It needs about two.
static const double PLANNED_ERRORS = 4.5;
// With fewer pairs, a gain that does not show may well be there.
enum { FEWEST_PAIRS = 4 };

// The usual formula for a t-test's size, with two more pairs for not knowing the noise. The number
// is even, so that each side goes first equally often.
size_t confirm_pairs_needed(double gain, double noise, size_t most) {
    double ratio = PLANNED_ERRORS * noise / fmax(gain, log(LEAST_GAIN));
    return (size_t)fmin(2 * ceil(ratio * ratio + 1), (double)most);
}

static struct gain gain_of(const struct numbers *log_ratios) {
    size_t pairs = log_ratios->count;
    double mean = numbers_mean(log_ratios), error = NAN;
    if (pairs > 1)
        error = student_t(ALPHA, pairs - 1) * numbers_stddev(log_ratios) / sqrt((double)pairs);
    return (struct gain){exp(mean), exp(mean - error), exp(mean + error), pairs};
}

// False if the candidate failed. The order alternates, so that a steady drift favours neither.
static bool run_pair(const struct search_plan *plan, struct setting candidate, size_t pair,
                     struct numbers *log_ratios) {
    double figures[2] = {NAN, NAN};
    for (size_t turn = 0; turn < 2 && plan->left_s(plan->context) > 0; turn++) {
        size_t side = (pair + turn) % 2;
        figures[side] =
            plan->measure(plan->context, side ? candidate : DEFAULT_SETTING, STAGE_CONFIRMATION);
        if (side && isnan(figures[side]) && plan->left_s(plan->context) > 0)
            return false;
    }

    if (!isnan(figures[0] + figures[1]))
        ARRAY_PUSH(log_ratios, log(figures[1] / figures[0]));
    return true;
}

// The number of pairs is fixed beforehand. To stop when the gain looks real would make luck count.
void confirm_run(const struct search_plan *plan, size_t pairs, double pair_s,
                 struct search_result *result) {
    struct numbers log_ratios = {0};
    bool is_reliable = true;
    for (size_t i = 0; is_reliable && i < pairs && plan->left_s(plan->context) > pair_s / 2; i++)
        is_reliable = run_pair(plan, result->candidate, i, &log_ratios);

    result->gain = gain_of(&log_ratios);
    free(log_ratios.items);

    if (!is_reliable)
        result->verdict = VERDICT_UNRELIABLE;
    else if (result->gain.low > 1 && result->gain.ratio >= LEAST_GAIN)
        result->verdict = VERDICT_GAIN;
    else
        result->verdict = result->gain.pairs < FEWEST_PAIRS ? VERDICT_UNCONFIRMED : VERDICT_NO_GAIN;
}
