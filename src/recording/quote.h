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

// For a hidden text that tells phases apart. It has one number in all the runs of a comparison,
// which pairs phases by their names.
static inline size_t recording_hidden_number(const struct recording *recording, const char *text) {
    json_t *numbers = recording->hidden_numbers;
    if (!json_object_get(numbers, text))
        json_object_set_new_nocheck(numbers, text,
                                    json_integer((json_int_t)json_object_size(numbers) + 1));
    return (size_t)json_integer_value(json_object_get(numbers, text));
}
