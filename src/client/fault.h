// Why a request or a soak failed. Our own words are kept apart, since only those are safe to post.
#pragma once

#include "base/text.h"

struct fault {
    char *text;  // NULL while nothing has failed
    char *cause; // the start of it, up to where it quotes an engine
};

// The text becomes "CAUSE" or "CAUSE: QUOTE". Returns false.
PRINTF_LIKE(3, 4) bool fault_set(struct fault *fault, const char *quote, const char *format, ...);
// The text becomes "WORDS: INNER". Returns false.
PRINTF_LIKE(3, 4)
bool fault_wrap(struct fault *fault, const struct fault *inner, const char *format, ...);
void fault_clear(struct fault *fault);
