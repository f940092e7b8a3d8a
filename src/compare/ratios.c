// The ratio of each figure to its baseline's, with an interval and a verdict. The unit is the run,
// because repetitions within one process share its memory layout, heat and neighbours.
#include <stdlib.h>
#include <string.h>

#include "compare/comparison.h"

// Runs can agree to the last digit by chance, and an interval of no width would claim too much.
static const double FINEST_RESOLUTION = 0.005;

// Neighbouring rounds share some of their noise, so they count as fewer. By the simulations in
// compare_test.c, this covers noise that lasts about as long as a run.
static const double ROUND_WEIGHT = 0.9;

// Welch's error is too small when the side with fewer runs happens to be calm, as it mostly is
// under skewed noise, so the pooled error is its floor.
static double unpaired_error(const struct numbers *a, const struct numbers *b) {
    double a_count = (double)a->count, a_variance = pow(numbers_stddev(a), 2);
    double b_count = (double)b->count, b_variance = pow(numbers_stddev(b), 2);

    double welch = a_variance / a_count + b_variance / b_count;
    double pooled = ((a_count - 1) * a_variance + (b_count - 1) * b_variance) /
                    (a_count + b_count - 2) * (1 / a_count + 1 / b_count);
    return sqrt(fmax(welch, pooled));
}

// Leaves the differences in `ours`.
static double paired_error(struct numbers *ours, const struct numbers *theirs) {
    for (size_t i = 0; i < ours->count; i++)
        ours->items[i] -= theirs->items[i];
    return numbers_stddev(ours) / sqrt(ROUND_WEIGHT * (double)(ours->count - 1));
}

static void take_logarithms(struct numbers *values) {
    for (size_t i = 0; i < values->count; i++)
        values->items[i] = log(values->items[i]);
}

// Sets the value and its error. It changes both lists.
static void estimate(struct ratio *ratio, struct numbers *ours, struct numbers *theirs) {
    if (!ratio->is_linear) {
        take_logarithms(ours);
        take_logarithms(theirs);
    }

    double our_mean = numbers_mean(ours), their_mean = numbers_mean(theirs);
    double error = ratio->is_paired ? paired_error(ours, theirs) : unpaired_error(ours, theirs);
    ratio->value = ratio->is_linear ? our_mean / their_mean : exp(our_mean - their_mean);
    ratio->error = ratio->is_linear ? error / their_mean : error;
    ratio->degrees = (ours->count < theirs->count ? ours->count : theirs->count) - 1;
}

static void collect(const struct row *row, const struct arm *arm, struct numbers *values) {
    values->count = 0;
    for (size_t i = 0; i < arm->runs.count; i++)
        if (row->arms[arm->index].by_run[i])
            ARRAY_PUSH(values, row->arms[arm->index].by_run[i]->value);
}

static void collect_pairs(const struct row *row, const struct arm *arm, struct numbers *ours,
                          struct numbers *theirs) {
    const struct arm *baseline = arm->baseline;
    for (size_t i = 0, j = 0; i < arm->runs.count && j < baseline->runs.count;) {
        size_t our_round = arm->runs.items[i].round, their_round = baseline->runs.items[j].round;
        double our = value_in_run(&row->arms[arm->index], i);
        double their = value_in_run(&row->arms[baseline->index], j);
        if (our_round == their_round && !isnan(our + their)) {
            ARRAY_PUSH(ours, our);
            ARRAY_PUSH(theirs, their);
        }

        i += our_round <= their_round;
        j += their_round <= our_round;
    }
}

// The design decides on pairing, never the figures: picking the narrower interval would cheat.
static enum verdict find_ratio(const struct row *row, const struct arm *arm,
                               struct arm_figure *own) {
    struct numbers ours = {0}, theirs = {0};
    if (arm->sweep && arm->sweep == arm->baseline->sweep)
        collect_pairs(row, arm, &ours, &theirs);

    bool is_paired = ours.count >= 2;
    if (!is_paired) {
        collect(row, arm, &ours);
        collect(row, arm->baseline, &theirs);
    }

    enum verdict verdict = VERDICT_ZERO_BASELINE;
    if (numbers_mean(&theirs) > 0) {
        // A share or a goodput can be 0, which has no logarithm.
        own->ratio.is_linear = row->metric->unit == UNIT_PERCENT || own->min <= 0 ||
                               row->arms[arm->baseline->index].min <= 0;
        own->ratio.is_paired = is_paired;
        estimate(&own->ratio, &ours, &theirs);
        verdict = own->ratio.degrees ? VERDICT_UNCLEAR : VERDICT_TOO_FEW;
    }
    free(ours.items);
    free(theirs.items);
    return verdict;
}

// The unit is the question here, so one run of each side is enough.
static enum verdict find_accuracy_ratio(const struct row *row, const struct arm *arm,
                                        struct ratio *ratio) {
    struct paired_answers pairs = questions_pair(row, arm, arm->baseline);
    if (pairs.questions == 0)
        return VERDICT_OTHER_WORK;
    if (pairs.their_right == 0)
        return VERDICT_ZERO_BASELINE;

    *ratio = (struct ratio){pairs.our_right / pairs.their_right,
                            NAN,
                            NAN,
                            .is_paired = true,
                            .is_linear = true,
                            .error = paired_answers_error(pairs) / pairs.their_right,
                            .degrees = pairs.questions - 1};
    return ratio->degrees ? VERDICT_UNCLEAR : VERDICT_TOO_FEW;
}

// It gives VERDICT_UNCLEAR wherever there can be an interval.
static enum verdict relate(const struct row *row, const struct arm *arm, struct arm_figure *own) {
    const struct arm *baseline = arm->baseline;
    if (row->arms[arm->index].runs == 0)
        return VERDICT_MISSING;
    if (arm == baseline)
        return VERDICT_BASELINE;
    if (row->arms[baseline->index].runs == 0)
        return VERDICT_NO_BASELINE;

    if (row->metric->is_energy && !string_equal(arm->measured, baseline->measured))
        return VERDICT_OTHER_SCOPE;
    if (arm->counts_shared_pages_twice != baseline->counts_shared_pages_twice &&
        metric_is(row->metric, "peak_rss_bytes"))
        return VERDICT_OTHER_SCOPE;
    if (!work_is_alike(row, arm))
        return VERDICT_OTHER_WORK;
    if (metric_has_topic(row->metric, "accuracy"))
        return find_accuracy_ratio(row, arm, &own->ratio);
    return find_ratio(row, arm, own);
}

// `reach` is on the scale of the error, and `resolution` is a share that the interval must cover.
static void set_interval(struct ratio *ratio, double reach, double resolution) {
    if (ratio->is_linear) {
        ratio->low = fmax(0, ratio->value - fmax(reach, resolution));
        ratio->high = ratio->value + fmax(reach, resolution);
    } else {
        ratio->low = ratio->value / fmax(exp(reach), 1 + resolution);
        ratio->high = ratio->value * fmax(exp(reach), 1 + resolution);
    }
}

// Such an interval only says that the runs were too few. With two runs, their number is to blame
// sooner than the noise.
static bool is_too_wide(struct ratio ratio, double reach) {
    set_interval(&ratio, reach, 0);
    return ratio.high > ratio.value * (ratio.degrees == 1 ? 2 : 10);
}

static void judge(const struct row *row, const struct arm *arm, double alpha,
                  struct arm_figure *own) {
    struct ratio *ratio = &own->ratio;
    double smaller = fmin(own->median, row->arms[arm->baseline->index].median);
    double reach = student_t(alpha, ratio->degrees) * ratio->error;
    set_interval(ratio, reach, fmax(FINEST_RESOLUTION, row->metric->compare.resolution / smaller));

    if (ratio->low > 1 || ratio->high < 1) {
        bool is_better = (ratio->low > 1) == (row->metric->better == MORE_IS_BETTER);
        own->verdict = is_better ? VERDICT_BETTER : VERDICT_WORSE;
    } else if (is_too_wide(*ratio, reach) && !metric_has_topic(row->metric, "accuracy")) {
        own->verdict = VERDICT_TOO_FEW;
        ratio->low = ratio->high = NAN;
    }
}

static struct arm set_against(const struct comparison *comparison, const struct arm *arm,
                              const struct arm *other) {
    struct arm copy = *arm;
    copy.baseline = other;
    memset(&copy.differs, 0, sizeof copy.differs);
    work_compare(comparison, &copy);
    return copy;
}

bool arms_do_alike(const struct comparison *comparison, const struct row *row,
                   const struct arm *arm, const struct arm *other) {
    struct arm copy = set_against(comparison, arm, other);
    return work_is_alike(row, &copy);
}

struct ratio ratio_between(const struct comparison *comparison, const struct row *row,
                           const struct arm *arm, const struct arm *other, double alpha) {
    struct arm copy = set_against(comparison, arm, other);
    struct arm_figure own = row->arms[arm->index];
    own.ratio = (struct ratio){NAN, NAN, NAN};
    if (relate(row, &copy, &own) == VERDICT_UNCLEAR)
        judge(row, &copy, alpha, &own);
    return own.ratio;
}

void ratios_judge(struct comparison *comparison) {
    struct row *rows = comparison->rows.items;
    for (size_t i = 0; i < comparison->rows.count; i++) {
        for (size_t arm = 0; arm < comparison->arms.count; arm++) {
            rows[i].arms[arm].verdict =
                relate(&rows[i], &comparison->arms.items[arm], &rows[i].arms[arm]);
            comparison->interval_count += rows[i].arms[arm].verdict == VERDICT_UNCLEAR;
        }
    }

    // The risk is shared out as by Bonferroni, which holds however the figures depend on each
    // other.
    double alpha = (100 - CONFIDENCE_PCT) / 100.0 / fmax(1, (double)comparison->interval_count);
    for (size_t i = 0; i < comparison->rows.count; i++)
        for (size_t arm = 0; arm < comparison->arms.count; arm++)
            if (rows[i].arms[arm].verdict == VERDICT_UNCLEAR)
                judge(&rows[i], &comparison->arms.items[arm], alpha, &rows[i].arms[arm]);
}
