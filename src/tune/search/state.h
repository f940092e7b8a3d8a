// A search under way, for the files of this folder.
#pragma once

#include "tune/search/surrogate.h"

struct settings_list {
    ARRAY_OF(struct setting);
};

struct search {
    const struct search_plan *plan;
    double duration_s, default_s; // the second is that of the default's first trial
    struct trials trials;
    struct surrogate surrogate;

    // Whether two values have run together without failing. A value pairs with itself too.
    bool has_worked[MOST_KNOBS][MOST_VALUES][MOST_KNOBS][MOST_VALUES];
    bool changes_answers[MOST_KNOBS][MOST_VALUES];
    struct settings_list agreeing, differing; // those whose answers were checked
};

// In choice.c.

// Learns from a trial.
void search_add(struct search *search, struct trial trial);
// The best setting by what is known, of those that nothing speaks against.
struct setting search_leader(const struct search *search);
// The setting whose trial is likeliest to change the leader. False if none has a chance.
bool search_choose(const struct search *search, struct setting leader, struct setting *next);

// In confirm.c.

// How many pairs of trials would show a gain of this score, at this noise. At most `most`.
size_t confirm_pairs_needed(double gain, double noise, size_t most);
// Runs the pairs, for as long as the time allows, and sets the result's gain and verdict.
void confirm_run(const struct search_plan *plan, size_t pairs, double pair_s,
                 struct search_result *result);
