// What --lock-clocks=SPEC asks for, such as cpu=1800MHz,npu=max,gpu0=2100MHz,boost=off.
#pragma once

#include "base/text.h"

struct clock_target {
    char *name;
    double hz; // 0 for min, INFINITY for max
    bool is_used;
};

struct clock_spec {
    ARRAY_OF(struct clock_target);
    enum { BOOST_AS_IT_IS, BOOST_ON, BOOST_OFF } boost;
    struct strings devices; // those that were found, for the message about one that was not
};

// Free the SPEC whatever this returns. An empty one is all=max.
bool clock_spec_parse(const char *text, struct clock_spec *spec, struct error *error);
// The last target for a device that goes by these names, or NaN.
double clock_spec_choose(struct clock_spec *spec, const struct strings *aliases);
bool clock_spec_check_used(const struct clock_spec *spec, struct error *error);
// Says so when a device will run at another clock than was asked.
void clock_spec_note_snap(struct strings *notes, const char *device, double wanted_hz,
                          double locked_mhz);
void clock_spec_free(struct clock_spec *spec);
