// The prompts of a soak: eval sets from files, or our own.
#pragma once

#include "recording/requests.h"

enum set_field { FIELD_TEXT, FIELD_TARGET, FIELD_ACTION, FIELD_COUNT };

struct sets_plan {
    const struct strings *paths;     // files, and folders of them
    const char *fields[FIELD_COUNT]; // NULL for the usual name
    const char *match;               // the name of a matcher, or NULL to choose for each row
};

// In an order that depends only on the sets' names and rows. `notes` gets a sentence for what was
// left out or rearranged. Free both whatever this returns.
bool sets_read(const struct sets_plan *plan, struct prompts *prompts, struct strings *notes,
               struct error *error);
// Nothing in them is scored.
void sets_add_built_in(struct prompts *prompts);
// The one prompt that stands for all generated ones in a recording.
void sets_add_generated(struct prompts *prompts);
// Adds the next of a bench's tasks, which are one endless sequence. Returns the most tokens that
// its answer may have.
double sets_add_task(struct prompts *prompts);
