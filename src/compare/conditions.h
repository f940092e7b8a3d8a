// The conditions of a run that can make a comparison unfair.
#pragma once

#include "compare/run.h"

void conditions_read(const struct summary *summary, struct conditions *conditions);
void conditions_digest_prompts(const struct recording *recording, struct prompt_digests *digests);
