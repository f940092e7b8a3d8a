// The scope: the rails that are summed, of which none contains another.
#pragma once

#include "recording/channel.h"

struct scope_rail {
    const struct channel *channel; // the best of the rail's channels
    bool is_usable, in_scope;
};

struct scope {
    ARRAY_OF(struct scope_rail);
    bool is_remote; // the work is on another machine, which only a wall meter can measure
};

// Adds the channel's rail, if it has one, as usable.
void scope_offer(struct scope *scope, const struct channel *channel);
struct scope_rail *scope_find(const struct scope *scope, const char *rail);
// Checks rails that the user asked for: each exists, and none contains another.
bool scope_check_request(const struct scope *scope, const struct strings *requested,
                         struct error *error);
// Picks the usable rails among `requested`, or by default the component rails.
void scope_choose(struct scope *scope, const struct strings *requested);
// Whether a wall meter is what is summed.
bool scope_is_wall(const struct scope *scope);
// Whether a rail in scope measures this component, alone or among others.
bool scope_covers(const struct scope *scope, enum component component);
