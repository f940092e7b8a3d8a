// A compiled pattern: the states of Thompson's automaton, written as a list of steps.
#pragma once

#include <stdint.h>

#include "parse/pattern.h"
#include "util/alloc.h"

struct byte_set {
    uint32_t bits[8];
};

enum step_kind {
    STEP_BYTE,        // takes one of `bytes`
    STEP_FORK,        // goes on at `next`, and with less preference at `other`
    STEP_JUMP,        // goes on at `next`
    STEP_ANCHOR,      // goes on only at the place that `anchor` names: one of ^ $ b B < >
    STEP_GROUP_START, // of the first group
    STEP_GROUP_END,
    STEP_MATCH,
};

struct step {
    enum step_kind kind;
    int next, other; // distances from this step, so that a run of steps can be copied
    char anchor;
    struct byte_set bytes;
};

struct pattern {
    ARRAY_OF(struct step);
    char *literal;
};

static inline bool byte_set_has(const struct byte_set *set, unsigned char byte) {
    return set->bits[byte / 32] >> (byte % 32) & 1;
}
