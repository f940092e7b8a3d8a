// infermeter's own command line: as a recording stores it, and as a page shows it.
#pragma once

#include "base/json.h"

// Moves a plug's password from the words, which it changes in place, into our environment. No
// file, message, child's command line or list of processes can then show it. True if there was one.
bool command_line_take_password(const struct strings *words);
// Tells recording/keys.h of the keys on the line and in our environment.
void command_line_learn_keys(const struct strings *words);
// Puts the words into the empty `masked`, and the secrets that it took out of them into `found`,
// unless that is NULL.
void command_line_mask(const struct strings *words, struct strings *found, struct strings *masked);
// The same without the -o DIR, so that the line can be run again.
void command_line_store(const struct strings *words, struct strings *stored);
// Leaves only what is known to be harmless. `lists` has a sweep's names as keys, or is NULL.
void command_line_redact(struct strings *words, const json_t *lists);
