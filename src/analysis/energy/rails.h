// The recording's power rails: their curves, which can be believed, and which are summed.
#pragma once

#include "analysis/energy/plausibility.h"
#include "recording/scope.h"

struct series_copy;

struct rail {
    const char *name;
    struct series series;
    struct curve curve;
    enum {
        RAIL_SOUND,
        RAIL_UNREADABLE,
        RAIL_STALLED,
        RAIL_MIRROR,
        RAIL_ASLEEP,
        RAIL_IMPLAUSIBLE,
    } state;
    enum rail_use {
        USE_ASSUMED, // it is no graphics card, or nothing speaks against it
        USE_WORKED,
        USE_IDLE, // this and the rest are summed only on request
        USE_HIDDEN,
        USE_OTHERS,  // it worked for other programs
        USE_UNCLEAR, // its work may be the subject's, another's, or both
    } use;
    double limit_w;        // of its device, or 0
    struct excess excess;  // what was left out for lying far above that
    const char *shortfall; // why it cannot cover what it claims to, or NULL
    const char *mirrored;  // the rail that it repeats
    bool was_wanted;       // would be in scope if it were sound
    bool in_scope;
    bool has_stand_in;         // it is dead, but a rail inside it is summed
    const char *dead_channel;  // the better channel that was given up for `series`, or NULL
    bool was_dead_implausible; // and not stalled
    struct series_copy *copy;  // owns `series` where that is not as it was recorded
};

struct rails {
    ARRAY_OF(struct rail); // in the order of `scope`
    struct scope scope;
};

// Without `edges` it is a glance, too short to tell a frozen rail from a slow one.
bool rails_find(const struct recording *recording, const struct edges *edges, struct rails *rails,
                struct error *error);
// Builds and judges the curves of rails that have only their `series` and `limit_w` yet.
void rails_load(struct rail *rails, size_t count, const struct edges *edges);
void rail_free(struct rail *rail);
// Chooses the scope again, after a change to which of its rails are usable.
void rails_settle_scope(struct rails *rails, const struct strings *requested);
// Whether it is a graphics card that the subject clearly did not use.
bool rail_is_spare(const struct rail *rail);
// A figure taken from the channel's readings, or NaN if it is one that its rail left out as too
// high.
double rails_believe(const struct rails *rails, const struct channel *channel, double value);
bool rails_have_scope(const struct rails *rails);
// NaN when too much of the windows went unmeasured.
double rail_energy_j(const struct rail *rail, const struct window *windows, size_t count);
// Summed over the scope; NaN without one.
double rails_energy_j(const struct rails *rails, const struct window *windows, size_t count);
void rails_free(struct rails *rails);
// False for a dead rail, and where too much of the windows would have to be bridged.
bool rail_was_measured(const struct rail *rail, const struct window *windows, size_t count);
