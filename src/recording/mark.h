// The lines by which a program names its phases:
//
//     @infermeter begin answer role=output
//     @infermeter end tokens=128
#pragma once

#include <stdbool.h>

#define MARK_PREFIX "@infermeter "

enum { MARK_NAME_SIZE = 256 };

struct mark {
    enum { MARK_UNKNOWN, MARK_BEGIN, MARK_END } verb;
    char name[MARK_NAME_SIZE]; // the words before the first key=value; may be empty
    char role[16];             // the value of role=, cut to fit; may be empty
    double tokens;             // NaN when not given
    const char *problem;       // what was wrong with it, or NULL
};

// False when the line does not start with MARK_PREFIX.
bool mark_parse(const char *line, struct mark *mark);

// What a phase is for. Whoever makes a span sets its role, and the analysis goes by that alone.
enum phase_role {
    ROLE_CUSTOM,   // a user's own phase, of which nothing more is known
    ROLE_LOAD,     // loading the model
    ROLE_WARMUP,   // work that is done before the measured work
    ROLE_INPUT,    // reading a prompt; its tokens were not generated
    ROLE_OUTPUT,   // generating tokens
    ROLE_REQUEST,  // input and output that cannot be told apart
    ROLE_OVERHEAD, // neither of them: a restart, a failed request, filling a context
    ROLE_OTHER,    // the time that is in no phase
    ROLE_TOTAL,    // the whole command
};

// Rows and warnings are told apart by name, so two phases never share one. A user's own `total` is
// shown under the first of these names, and the time in no phase takes the second if the user has
// an `other` of their own. No mark or pattern can give a name that holds an equals sign.
#define USERS_TOTAL_NAME "phase=total"
#define NO_PHASE_NAME "phase=none"

// As summary.json and marks spell it.
const char *role_name(enum phase_role role);
// The name that the user gave, for a format that keeps the phases apart from the total.
const char *phase_given_name(const char *name);
