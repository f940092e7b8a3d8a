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
