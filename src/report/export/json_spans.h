// The phases' spans in summary.json. There can be a million, and as Jansson's objects they would
// take a gigabyte, so they are written straight into the text, one to a line.
#pragma once

#include "analysis/summary.h"

// Gives a phase's object its place for the spans.
void json_spans_put(json_t *object, const struct summary *summary, const struct phase *phase);
// Adds the summary's document with the spans in their places, and releases `document`.
void json_spans_add_document(struct text *out, json_t *document, const struct summary *summary);
