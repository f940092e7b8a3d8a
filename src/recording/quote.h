// What a sentence of ours may repeat of the command's output.
#pragma once

#include "recording/recording.h"

#define HIDDEN "[hidden]"

static inline bool recording_is_redacted(const struct recording *recording) {
    return json_true_at(recording->run, "redacted");
}

// Output lines, the user's patterns, prompts and answers stay whole in a redacted recording, since
// figures come from them. So whatever puts one of them into a warning or a name takes it from here.
static inline const char *recording_quote(const struct recording *recording, const char *text) {
    return recording_is_redacted(recording) ? HIDDEN : text;
}
