// A soak's part of the reports.
#pragma once

#include "analysis/summary.h"
#include "draw/style.h"

// JSON's null for any other recording.
json_t *soak_to_json(const struct summary *summary);
json_t *bench_to_json(const struct summary *summary);
json_t *quality_to_json(const struct quality *quality);
// Adds nothing for any other recording.
void soak_write_text(const struct summary *summary, struct style style, struct text *out);

// The labelled lines that it opens with.
void soak_write_headlines(const struct summary *summary, struct style style, struct text *out);

enum { SOAK_LABEL_WIDTH = 9 };
