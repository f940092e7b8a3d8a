// Which rails a watch adds up. A run decides that afterwards; a watch decides it from a short
// sample, and keeps to it from one start to the next.
#pragma once

#include "sources/source.h"

struct rail_choice {
    struct strings rails;
    struct strings channels; // the one to read for each
};

// `requested` is the user's choice, and `earlier` that of the folder's last start; either may be
// empty. Adds an absence for each rail that is left out as dead.
bool rail_choice_make(struct discovery *discovery, const struct strings *requested,
                      const struct strings *earlier, struct rail_choice *choice,
                      struct error *error);
void rail_choice_free(struct rail_choice *choice);
