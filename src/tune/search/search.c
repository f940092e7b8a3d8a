// The steps of a search, and how they share its time: try each value once, race the promising ones,
// check the leader's answers, and confirm it.
#include <math.h>
#include <stdlib.h>

#include "tune/search/state.h"

// The most of the time that is kept for the confirmation.
static const double CONFIRMATION_SHARE = 0.4;
// Along an ordered knob, a value whose score is so far behind an earlier one's is past the peak.
static const double PAST_THE_PEAK = 0.3;
// Further trials add little, and the surrogate's work grows with the cube of their number.
enum { MOST_TRIALS = 300, MOST_PAIRS = 40 };
// With fewer pairs than this, no gain could be shown at all.
enum { LEAST_USEFUL_PAIRS = 3 };

static double left_s(const struct search *search) {
    return search->plan->left_s(search->plan->context);
}

static struct trial run_trial(struct search *search, struct setting setting) {
    double before_s = left_s(search);
    double figure = search->plan->measure(search->plan->context, setting, STAGE_SEARCH);
    struct trial trial = {setting, log(figure), before_s - left_s(search)};

    if (left_s(search) > 0) // or else it was cut short, which is not the setting's fault
        search_add(search, trial);
    return trial;
}

static double usual_trial_s(const struct search *search) {
    const struct trials *known = &search->surrogate.known;
    struct numbers seconds = {0};
    for (size_t i = 0; i < known->count; i++)
        ARRAY_PUSH(&seconds, known->items[i].seconds);

    double median_s = numbers_median(&seconds);
    free(seconds.items);
    return median_s;
}

// The default is often the slowest of all that are tried again and again.
static double pair_s(const struct search *search) {
    return usual_trial_s(search) + fmax(usual_trial_s(search), search->default_s);
}

static size_t pairs_needed(const struct search *search, struct setting leader, double within_s) {
    const struct surrogate *surrogate = &search->surrogate;
    double gain = surrogate_score(surrogate, leader) - surrogate_score(surrogate, DEFAULT_SETTING) -
                  surrogate_gap_error(surrogate, leader, DEFAULT_SETTING);
    double fitting = fmin(MOST_PAIRS, within_s / pair_s(search));
    return confirm_pairs_needed(gain, surrogate->noise, (size_t)fmax(LEAST_USEFUL_PAIRS, fitting));
}

// A large lead is quick to confirm, which leaves more time to search.
static bool has_time(const struct search *search, struct setting leader) {
    size_t pairs = pairs_needed(search, leader, CONFIRMATION_SHARE * search->duration_s);
    double kept_s = (double)pairs * pair_s(search) + search->plan->check_s;
    return search->trials.count < MOST_TRIALS && left_s(search) > kept_s + usual_trial_s(search);
}

// A quick failure may be due to another of the leader's values, so the value is then tried alone.
// Returns whether the knob's later values are still worth a trial.
static bool try_value(struct search *search, struct setting leader, size_t knob, uint8_t value) {
    struct setting alone = DEFAULT_SETTING, with_leader = leader;
    alone.values[knob] = with_leader.values[knob] = value;

    struct trial trial = run_trial(search, with_leader);
    if (isnan(trial.score) && !setting_equal(alone, with_leader) &&
        trial.seconds < 2 * usual_trial_s(search) && has_time(search, leader))
        trial = run_trial(search, alone);

    struct setting before = trial.setting;
    before.values[knob]--;
    return !search->plan->knobs[knob].is_ordered || value == 1 || isnan(trial.score) ||
           !search->has_worked[knob][value - 1][knob][value - 1] ||
           surrogate_score(&search->surrogate, before) - PAST_THE_PEAK <
               surrogate_score(&search->surrogate, trial.setting);
}

// Every knob's first value comes before any second one, in case the time runs out. Returns how many
// values were tried or ruled out.
static size_t try_each_value(struct search *search) {
    bool is_past_peak[MOST_KNOBS] = {0};
    size_t tried = 0;

    for (size_t value = 1; value < MOST_VALUES; value++) {
        for (size_t knob = 0; knob < search->plan->knob_count; knob++) {
            if (value >= search->plan->knobs[knob].value_count)
                continue;
            struct setting leader = search_leader(search);
            // While nothing leads there is nothing to confirm, and a late find is still a hint.
            bool is_default = setting_equal(leader, DEFAULT_SETTING);
            if (is_default ? !(left_s(search) > usual_trial_s(search)) : !has_time(search, leader))
                return tried;

            if (!is_past_peak[knob])
                is_past_peak[knob] = !try_value(search, leader, knob, (uint8_t)value);
            tried++;
        }
    }
    return tried;
}

static void race(struct search *search) {
    for (;;) {
        struct setting leader = search_leader(search), next;
        if (!has_time(search, leader) || !search_choose(search, leader, &next))
            return;
        run_trial(search, next);
    }
}

static bool is_known_to_agree(const struct search *search, struct setting setting) {
    for (size_t i = 0; i < search->agreeing.count; i++)
        if (setting_equal(search->agreeing.items[i], setting))
            return true;
    return setting_equal(setting, DEFAULT_SETTING);
}

static enum answers check(struct search *search, struct setting setting) {
    enum answers answers = search->plan->check(search->plan->context, setting);
    if (answers == ANSWERS_AGREE)
        ARRAY_PUSH(&search->agreeing, setting);
    else if (answers == ANSWERS_DIFFER)
        ARRAY_PUSH(&search->differing, setting);
    else if (left_s(search) > 0)
        search_add(search, (struct trial){setting, NAN});
    return answers;
}

static bool is_suspect(const struct search *search, struct setting setting, size_t knob) {
    for (size_t i = 0; i < search->agreeing.count; i++)
        if (search->agreeing.items[i].values[knob] == setting.values[knob])
            return false;
    return setting.values[knob] != 0;
}

// Finds the value that changed the answers, by taking the suspects out one after another. If one
// goes and the answers still differ, it may be guilty too, and will then be found in a later
// leader.
static void blame(struct search *search, struct setting setting) {
    for (size_t knob = search->plan->knob_count; knob-- > 0 && left_s(search) > 0;) {
        if (!is_suspect(search, setting, knob))
            continue;

        uint8_t value = setting.values[knob];
        setting.values[knob] = 0;
        if (is_known_to_agree(search, setting) || check(search, setting) == ANSWERS_AGREE) {
            search->changes_answers[knob][value] = true;
            return;
        }
    }
}

// Returns a leader whose answers agree, unless the time runs out first.
static struct setting check_leaders(struct search *search) {
    for (;;) {
        struct setting leader = search_leader(search);
        if (is_known_to_agree(search, leader) || !(left_s(search) > 0))
            return leader;
        if (check(search, leader) == ANSWERS_DIFFER)
            blame(search, leader);
    }
}

struct search_result search_run(const struct search_plan *plan) {
    struct search search = {plan, plan->left_s(plan->context), .surrogate = {plan->knob_count}};
    struct search_result result = {VERDICT_UNCONFIRMED, .gain = {NAN, NAN, NAN}};
    for (size_t i = 0; i < plan->knob_count; i++)
        result.values += plan->knobs[i].value_count - 1;

    // All else is judged against the default, so one failure of it is forgiven.
    for (int i = 0; i < 2 && !search.surrogate.known.count && left_s(&search) > 0; i++)
        search.default_s = run_trial(&search, DEFAULT_SETTING).seconds;

    if (search.surrogate.known.count) {
        result.tried_values = try_each_value(&search);
        check_leaders(&search); // so that the race is not run for a setting that cannot win
        race(&search);
        result.candidate = check_leaders(&search);
    }

    if (setting_equal(result.candidate, DEFAULT_SETTING)) {
        if (result.tried_values == result.values && left_s(&search) > 0)
            result.verdict = VERDICT_NO_GAIN;
    } else if (is_known_to_agree(&search, result.candidate)) {
        confirm_run(plan, pairs_needed(&search, result.candidate, left_s(&search)), pair_s(&search),
                    &result);
    }

    surrogate_free(&search.surrogate);
    free(search.trials.items);
    free(search.agreeing.items);
    free(search.differing.items);
    return result;
}
