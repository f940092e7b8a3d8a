// A soak's part of the text and JSON reports, and the format that only a soak has.
#pragma once

#include "analysis/summary.h"
#include "draw/notes.h"

// JSON's null for any other recording.
json_t *soak_to_json(const struct summary *summary);
// Adds nothing for any other recording.
void soak_write_text(const struct summary *summary, struct style style, struct text *out);

// Its two parts, for a soak only. The sentence is the one about the sustained speed.
struct notes soak_headlines(const struct summary *summary, bool with_sentence);
void soak_write_details(const struct summary *summary, struct style style, struct text *out);
