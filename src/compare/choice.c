// Sets every arm against every other, in speed, energy and quality.
#include "compare/choice.h"

#include <stdlib.h>

#include "compare/comparison.h"

// An arm is as good as another if its interval rules out a loss of more than this.
static const double NEGLIGIBLE_PCT = 3;

// The figures.

// Of several such rows, the first of those that most arms have. The role and the phase may be NULL.
static const struct row *find_row(const struct comparison *comparison, const char *key,
                                  const enum phase_role *role, const char *phase) {
    struct metric_rows table = comparison_table(comparison, key);
    const struct row *found = NULL;
    size_t most = 0;
    for (size_t i = 0; i < table.count; i++) {
        const struct row *row = &table.rows[i];
        size_t count = 0;
        for (size_t arm = 0; arm < comparison->arms.count; arm++)
            count += row->arms[arm].runs > 0;

        bool fits = (!role || row->role == *role) && (!phase || string_equal(row->phase, phase));
        if (fits && count > most) {
            found = row;
            most = count;
        }
    }
    return found;
}

// Decode, or else the nearest thing to it that these runs have.
static void find_speed(const struct comparison *comparison, struct choice *choice) {
    static const struct {
        const char *speed, *energy;
        enum phase_role role;
    } kinds[] = {{"tokens_per_s", "j_per_token", ROLE_OUTPUT},
                 {"tokens_per_s", "j_per_token", ROLE_REQUEST},
                 {"requests_per_s", "j_per_request", ROLE_REQUEST},
                 {"tokens_per_s", "j_per_token", ROLE_CUSTOM},
                 {"tokens_per_s", "j_per_token", ROLE_INPUT},
                 {"tokens_per_s", "j_per_token", ROLE_TOTAL},
                 {"duration_s", "energy_j", ROLE_TOTAL}};

    for (size_t i = 0; i < COUNT_OF(kinds) && !choice->merits[MERIT_SPEED]; i++) {
        const struct row *speed = find_row(comparison, kinds[i].speed, &kinds[i].role, NULL);
        choice->merits[MERIT_SPEED] = speed;
        if (speed)
            choice->merits[MERIT_ENERGY] =
                find_row(comparison, kinds[i].energy, NULL, speed->phase);
    }
}

static void find_rows(const struct comparison *comparison, struct choice *choice) {
    const enum phase_role input = ROLE_INPUT, total = ROLE_TOTAL;
    const struct row *prefill = find_row(comparison, "tokens_per_s", &input, NULL);
    find_speed(comparison, choice);

    choice->merits[MERIT_PREFILL] = prefill == choice->merits[MERIT_SPEED] ? NULL : prefill;
    choice->merits[MERIT_QUALITY] = find_row(comparison, "accuracy_pct", NULL, NULL);
    choice->ttft = find_row(comparison, "ttft_p50_ms", NULL, NULL);
    choice->memory = find_row(comparison, "peak_rss_bytes", &total, NULL);
    choice->gpu_memory = find_row(comparison, "peak_gpu_memory_bytes", &total, NULL);
}

bool choice_has_merit(const struct choice *choice, enum merit merit) {
    return choice->merits[merit] || (merit == MERIT_QUALITY && choice->reference);
}

// The pairs.

struct contest {
    struct comparison *comparison;
    struct {
        ARRAY_OF(struct arm *);
    } arms; // those with runs
    double alpha;

    // For each ordered pair, the least by which the first is better, in percent. It is negative if
    // it may be worse, and NaN without an interval.
    double *gains_pct;
};

static double *gain_of(const struct contest *contest, size_t arm, size_t other, enum merit merit) {
    return &contest->gains_pct[(arm * contest->arms.count + other) * MERIT_COUNT + merit];
}

// The interval's end that is worst for `arm`, and for the other arm.
static void bound_by_ratio(const struct contest *contest, const struct row *row, size_t arm,
                           size_t other, enum merit merit) {
    const struct arm *ours = contest->arms.items[arm], *theirs = contest->arms.items[other];
    struct ratio ratio = ratio_between(contest->comparison, row, ours, theirs, contest->alpha);
    double our_least = ratio.low, their_least = 1 / ratio.high;

    bool is_more_better = row->metric->better == MORE_IS_BETTER;
    *gain_of(contest, arm, other, merit) = 100 * (is_more_better ? our_least - 1 : 1 - ratio.high);
    *gain_of(contest, other, arm, merit) =
        100 * (is_more_better ? their_least - 1 : 1 - 1 / ratio.low);
}

// Accuracy may be 0, so its gains are differences. One model that gets the same answers right
// under two settings has the same accuracy.
static void bound_by_answers(const struct contest *contest, size_t arm, size_t other) {
    const struct row *row = contest->comparison->choice.merits[MERIT_QUALITY];
    const struct arm *ours = contest->arms.items[arm], *theirs = contest->arms.items[other];
    struct paired_answers pairs = questions_pair(row, ours, theirs);
    if (pairs.questions < 2 || !arms_do_alike(contest->comparison, row, ours, theirs))
        return;

    double count = (double)pairs.questions, gain = (pairs.our_right - pairs.their_right) / count;
    double reach =
        student_t(contest->alpha, pairs.questions - 1) * paired_answers_error(pairs) / count;
    if (pairs.disagreement == 0 && ours->conditions[CONDITION_SIZE_BYTES].median ==
                                       theirs->conditions[CONDITION_SIZE_BYTES].median)
        reach = 0;

    *gain_of(contest, arm, other, MERIT_QUALITY) = 100 * (gain - reach);
    *gain_of(contest, other, arm, MERIT_QUALITY) = 100 * (-gain - reach);
}

// The 95% intervals are widened to the share of the risk that each pair has. They are made of the
// means of blocks of prefixes, of which there are at least four.
static double bound_by_agreement(const struct contest *contest, const struct agreement *ours,
                                 const struct agreement *theirs) {
    size_t degrees = (size_t)fmax(3, fmin(ours->prefixes, theirs->prefixes) / 16 - 1);
    double below = ours->top_token_pct - ours->top_token_low_pct,
           above = theirs->top_token_high_pct - theirs->top_token_pct;
    double widened =
        hypot(below, above) * student_t(contest->alpha, degrees) / student_t(0.05, degrees);
    return ours->top_token_pct - theirs->top_token_pct - fmax(widened, below + above);
}

static bool is_ahead(const struct contest *contest, size_t arm, size_t other, enum merit merit) {
    return *gain_of(contest, arm, other, merit) > 0;
}

// Agreement says how much of the reference's quality is kept, so it stands for quality only where
// the reference is the largest model, and none is clearly more accurate.
static const struct arm *find_reference(const struct contest *contest) {
    size_t first = 0;
    while (first < contest->arms.count && !contest->arms.items[first]->is_reference)
        first++;
    if (first == contest->arms.count)
        return NULL;

    const struct arm *reference = contest->arms.items[first];
    for (size_t i = 0; i < contest->arms.count; i++) {
        const struct arm *arm = contest->arms.items[i];
        if (!arm->agreement || is_ahead(contest, i, first, MERIT_QUALITY) ||
            arm->conditions[CONDITION_SIZE_BYTES].median >
                1.01 * reference->conditions[CONDITION_SIZE_BYTES].median)
            return NULL;
    }
    return reference;
}

static void bound_pairs(struct contest *contest) {
    struct choice *choice = &contest->comparison->choice;
    const size_t count = contest->arms.count;
    for (size_t arm = 0; arm < count; arm++) {
        for (size_t other = 0; other < arm; other++) {
            for (enum merit merit = 0; merit < MERIT_QUALITY; merit++)
                if (choice->merits[merit])
                    bound_by_ratio(contest, choice->merits[merit], arm, other, merit);
            if (choice->merits[MERIT_QUALITY])
                bound_by_answers(contest, arm, other);
        }
    }

    choice->reference = find_reference(contest);
    for (size_t arm = 0; choice->reference && arm < count; arm++)
        for (size_t other = 0; other < count; other++)
            *gain_of(contest, arm, other, MERIT_QUALITY) =
                bound_by_agreement(contest, contest->arms.items[arm]->agreement,
                                   contest->arms.items[other]->agreement);

    for (size_t i = 0; i < count * count * MERIT_COUNT; i++)
        choice->is_judged[i % MERIT_COUNT] |= !isnan(contest->gains_pct[i]);
}

// The verdicts.

static bool beats(const struct contest *contest, size_t arm, size_t other) {
    bool is_better = false;
    for (enum merit merit = 0; merit < MERIT_COUNT; merit++) {
        if (!choice_has_merit(&contest->comparison->choice, merit))
            continue;
        if (!(*gain_of(contest, arm, other, merit) >= -NEGLIGIBLE_PCT) ||
            is_ahead(contest, other, arm, merit))
            return false;
        is_better |= is_ahead(contest, arm, other, merit);
    }
    return is_better;
}

static struct lead find_lead(const struct contest *contest, enum merit merit) {
    for (size_t arm = 0; arm < contest->arms.count; arm++) {
        struct lead lead = {contest->arms.items[arm], INFINITY};
        for (size_t other = 0; lead.arm && other < contest->arms.count; other++) {
            if (other == arm)
                continue;
            if (!is_ahead(contest, arm, other, merit))
                lead.arm = NULL;
            if (!lead.more_accurate && is_ahead(contest, other, arm, MERIT_QUALITY))
                lead.more_accurate = contest->arms.items[other];
            lead.least_pct = fmin(lead.least_pct, *gain_of(contest, arm, other, merit));
        }

        if (lead.arm)
            return lead;
    }
    return (struct lead){0};
}

static void find_substitute(const struct contest *contest) {
    const struct arm *const *arms = (const struct arm *const *)contest->arms.items;
    struct choice *choice = &contest->comparison->choice;
    const size_t count = contest->arms.count;
    size_t reference = 0, chosen = 0;
    while (arms[reference] != choice->reference)
        reference++;

    struct substitute substitute = {0};
    choice->has_no_substitute = true;
    for (size_t i = 0; choice->merits[MERIT_SPEED] && i < count; i++) {
        if (i == reference || arms[i]->agreement->top_token_pct < CLOSE_PCT)
            continue;

        double gain_pct = *gain_of(contest, i, reference, MERIT_SPEED);
        choice->has_no_substitute &=
            *gain_of(contest, reference, i, MERIT_SPEED) >= -NEGLIGIBLE_PCT;
        if (!arms[i]->beaten_by && gain_pct > substitute.least_pct) {
            substitute = (struct substitute){arms[i], gain_pct};
            chosen = i;
        }
    }

    for (size_t i = 0; substitute.arm && i < count; i++)
        if (is_ahead(contest, i, chosen, MERIT_SPEED) &&
            is_ahead(contest, chosen, i, MERIT_QUALITY))
            substitute.faster = arms[i];
    choice->substitute = substitute;
}

static void decide(struct contest *contest) {
    struct choice *choice = &contest->comparison->choice;
    const size_t count = contest->arms.count, cells = count * count * MERIT_COUNT;
    contest->gains_pct = alloc_zeroed(cells, sizeof(double));
    for (size_t i = 0; i < cells; i++)
        contest->gains_pct[i] = NAN;

    // No pair has more of the risk than a ratio in the tables, so what is clear here is clear
    // there.
    size_t intervals = count * (count - 1) / 2 * MERIT_COUNT;
    contest->alpha = (100 - CONFIDENCE_PCT) / 100.0 /
                     fmax((double)intervals, (double)contest->comparison->interval_count);
    bound_pairs(contest);

    for (size_t arm = 0; arm < count; arm++)
        for (size_t other = 0; other < count; other++)
            if (other != arm && beats(contest, other, arm))
                contest->arms.items[arm]->beaten_by = contest->arms.items[other];

    for (enum merit merit = 0; merit < MERIT_COUNT; merit++)
        choice->leads[merit] = find_lead(contest, merit);
    if (choice->reference)
        find_substitute(contest);
    choice->is_made = true;
    free(contest->gains_pct);
}

// Nobody chooses how many users come, or how long their prompts are.
static bool varies_load(const struct comparison *comparison) {
    static const char *const options[] = {"--concurrency", "--rate", "--turns", "--prompt-tokens",
                                          "--output-tokens"};
    for (size_t i = 0; i < comparison->arms.count; i++)
        for (size_t j = 0; j < COUNT_OF(options); j++)
            if (load_differs_by_design(&comparison->arms.items[i], options[j]))
                return true;
    return false;
}

void choice_make(struct comparison *comparison) {
    struct contest contest = {comparison};
    find_rows(comparison, &comparison->choice);
    for (size_t i = 0; i < comparison->arms.count; i++)
        if (comparison->arms.items[i].runs.count)
            ARRAY_PUSH(&contest.arms, &comparison->arms.items[i]);

    bool has_merit =
        comparison->choice.merits[MERIT_SPEED] || comparison->choice.merits[MERIT_QUALITY];
    if (has_merit && contest.arms.count > 1 && contest.arms.count <= MOST_CHOICES &&
        !varies_load(comparison))
        decide(&contest);
    free((void *)contest.arms.items);
}
