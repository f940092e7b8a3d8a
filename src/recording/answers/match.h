// The ways to tell whether an answer is right. A recording names one for each prompt.
#pragma once

#include "base/error.h"

enum match {
    MATCH_EXACT,
    MATCH_CONTAINS, // the target's words, in any case, somewhere in the answer
    MATCH_START,    // the same, at its start
    MATCH_NUMBER,   // the answer's last number
    MATCH_CHOICE,   // the label of a multiple choice
    MATCH_REGEX,
    MATCH_JSON,
    MATCH_COUNT,
};

const char *match_name(enum match match);
// MATCH_COUNT for an unknown name, or for NULL.
enum match match_named(const char *name);
// "exact, contains, ...". The caller frees it.
char *match_names(void);

// The matcher that suits the form of this target, given the question that it answers.
enum match match_choose(const char *question, const char *target);
// Fails for a target that no answer could match.
bool match_check_target(enum match match, const char *target, struct error *error);
bool match_is_right(enum match match, const char *question, const char *target, const char *answer);
