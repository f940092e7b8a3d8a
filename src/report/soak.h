// A soak's part of the text and JSON reports, and the format that only a soak has.
#pragma once

#include "analysis/summary.h"
#include "draw/style.h"

// JSON's null for any other recording.
json_t *soak_to_json(const struct summary *summary);
// Adds nothing for any other recording.
void soak_write_text(const struct summary *summary, struct style style, struct text *out);
// All of that but its opening sentence. For a soak only.
void soak_write_details(const struct summary *summary, struct style style, struct text *out);
