// Chooses settings by what the trials have shown: the leader, and the next one to try.
#include <math.h>

#include "tune/search/state.h"

// What a changed knob must add to the score to be worth a flag in the command.
static const double FLAG_TOLL = 0.003, LOSSY_TOLL = 0.01;
// A rival is taken to be so many standard deviations better than it seems. It is tried if it would
// then gain this much.
static const double OPTIMISM = 2.75, LEAST_HOPE = 0.01;

void search_add(struct search *search, struct trial trial) {
    const uint8_t *values = trial.setting.values;
    for (size_t i = 0; !isnan(trial.score) && i < search->plan->knob_count; i++)
        for (size_t j = 0; j < search->plan->knob_count; j++)
            search->has_worked[i][values[i]][j][values[j]] = true;

    ARRAY_PUSH(&search->trials, trial);
    surrogate_fit(&search->surrogate, &search->trials);
}

enum risk { RISK_NONE, RISK_SOME, RISK_CERTAIN };

// A failure is blamed on its pairs of values that have never worked together. A setting with all of
// those would fail too, and one with some of them may.
static enum risk risk_from(const struct search *search, struct setting failed,
                           struct setting setting) {
    size_t suspects = 0, shared = 0;
    for (size_t i = 0; i < search->plan->knob_count; i++) {
        for (size_t j = 0; j < i; j++) {
            uint8_t first = failed.values[i], second = failed.values[j];
            bool is_suspect = !search->has_worked[i][first][j][second];
            suspects += is_suspect;
            shared += is_suspect && setting.values[i] == first && setting.values[j] == second;
        }
    }

    if (setting_equal(failed, setting))
        return RISK_CERTAIN;
    if (shared == 0)
        return RISK_NONE;
    return shared == suspects ? RISK_CERTAIN : RISK_SOME;
}

static bool is_allowed(const struct search *search, struct setting setting, enum risk tolerated) {
    for (size_t i = 0; i < search->plan->knob_count; i++) {
        uint8_t value = setting.values[i];
        if (!search->has_worked[i][value][i][value] || search->changes_answers[i][value])
            return false;
    }

    for (size_t i = 0; i < search->differing.count; i++)
        if (setting_equal(search->differing.items[i], setting))
            return false;

    for (size_t i = 0; i < search->trials.count; i++) {
        const struct trial *trial = &search->trials.items[i];
        if (isnan(trial->score) && risk_from(search, trial->setting, setting) > tolerated)
            return false;
    }
    return true;
}

// With a `leader`, it is the most that the setting could plausibly be worth against that.
static double worth(const struct search *search, struct setting setting,
                    const struct setting *leader) {
    double score = surrogate_score(&search->surrogate, setting);
    for (size_t i = 0; i < search->plan->knob_count; i++)
        if (setting.values[i])
            score -= search->plan->knobs[i].is_lossy ? LOSSY_TOLL : FLAG_TOLL;

    if (leader)
        score += OPTIMISM * surrogate_gap_error(&search->surrogate, setting, *leader);
    return score;
}

// Turns one knob at a time, for as long as that adds worth.
static struct setting climb(const struct search *search, struct setting best,
                            const struct setting *leader) {
    double best_worth = worth(search, best, leader);
    for (;;) {
        const struct setting from = best;
        for (size_t i = 0; i < search->plan->knob_count; i++) {
            for (size_t value = 0; value < search->plan->knobs[i].value_count; value++) {
                struct setting next = from;
                next.values[i] = (uint8_t)value;
                if (value == from.values[i] ||
                    !is_allowed(search, next, leader ? RISK_SOME : RISK_NONE))
                    continue;

                double next_worth = worth(search, next, leader);
                if (next_worth > best_worth) {
                    best = next;
                    best_worth = next_worth;
                }
            }
        }

        if (setting_equal(best, from))
            return best;
    }
}

struct setting search_leader(const struct search *search) {
    struct setting best = DEFAULT_SETTING;
    double best_worth = worth(search, best, NULL);

    for (size_t i = 0; i < search->trials.count; i++) {
        struct setting tried = search->trials.items[i].setting;
        double tried_worth = worth(search, tried, NULL);
        if (tried_worth > best_worth && is_allowed(search, tried, RISK_NONE)) {
            best = tried;
            best_worth = tried_worth;
        }
    }
    return climb(search, best, NULL);
}

bool search_choose(const struct search *search, struct setting leader, struct setting *next) {
    const struct surrogate *surrogate = &search->surrogate;
    struct setting rival = climb(search, leader, &leader);

    // The gap between the two narrows most through the one of which less is known.
    bool is_leader_unsure =
        surrogate_next_variance(surrogate, leader) > surrogate_next_variance(surrogate, rival);
    *next = is_leader_unsure ? leader : rival;
    return worth(search, rival, &leader) > worth(search, leader, NULL) + LEAST_HOPE;
}
