// The settings of llama-server that are worth a trial here, as its own --help offers them.
#pragma once

#include "base/text.h"
#include "tune/search/search.h"

enum tune_goal { GOAL_DECODE, GOAL_PREFILL, GOAL_ENERGY };

// What decides which values are tried. It only borrows what it points to.
struct knob_facts {
    enum tune_goal goal;
    const char *help;
    const char *devices;                       // what --list-devices printed, or NULL
    const struct strings *flags, *environment; // the user's, whose choices are kept
    double cpus, prompt_tokens;
    double layers; // 0 if unknown
    bool has_experts;
    bool lacks_some_energy; // so work could hide where no sensor is
    bool compares_answers;
};

struct knob {
    const char *name;
    struct strings values; // each is flags with spaces between, and the first is empty
    bool is_ordered, is_lossy;
    const char *why_not; // a constant, if it is not searched
};

struct knobs {
    struct knob items[MOST_KNOBS];
};

// `names` are the spellings of one flag, with spaces between.
bool help_offers(const char *help, const char *names);
// Whether the user has chosen one of these flags, or one of these variables.
bool user_has_set(const struct knob_facts *facts, const char *flags, const char *variables);

struct knobs knobs_choose(const struct knob_facts *facts);
// With spaces between, and empty for the default. The caller frees it.
char *knobs_spell(const struct knobs *knobs, struct setting setting);
void knobs_free(struct knobs *knobs);
