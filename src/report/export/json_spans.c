#include "report/export/json_spans.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/energy/phase_energy.h"
#include "base/units.h"

// A soak can have many millions, and events.jsonl has them all.
enum { MOST_SOAK_SPANS = 10000 };

// No string holds a raw newline, so these are found only where they are keys, at their own depth.
#define PHASES_START "\n  \"phases\": ["
#define SPANS_START "\n      \"spans\": ["

static size_t listed_spans(const struct summary *summary, const struct phase *phase) {
    bool is_cut = summary->soak && phase->spans.count > MOST_SOAK_SPANS;
    return is_cut ? MOST_SOAK_SPANS : phase->spans.count;
}

void json_spans_put(json_t *object, const struct summary *summary, const struct phase *phase) {
    size_t left_out = phase->spans.count - listed_spans(summary, phase);
    if (left_out)
        json_put_number(object, "spans_left_out", (double)left_out);
    json_put(object, "spans", json_array());
}

static void add_number(struct text *out, const char *before, double value) {
    char digits[32] = "null";
    if (isfinite(value))
        snprintf(digits, sizeof digits, "%.12g", value);
    text_add(out, before);
    text_add(out, digits);
}

static void add_spans(struct text *out, const struct summary *summary, const struct phase *phase) {
    for (size_t i = 0; i < listed_spans(summary, phase); i++) {
        const struct span *span = &phase->spans.items[i];
        text_add(out, i ? ",\n        " : "\n        ");
        add_number(out, "{\"start_s\": ", span->is_placed ? seconds_of(span->window.from_ns) : NAN);
        add_number(out, ", \"duration_s\": ", span->duration_s);
        add_number(out, ", \"tokens\": ", span->tokens);
        add_number(out, ", \"energy_j\": ", span_energy_j(summary, phase, span));
        text_add(out, "}");
    }
    text_add(out, "\n      ");
}

void json_spans_add_document(struct text *out, json_t *document, const struct summary *summary) {
    char *text = json_document(document);
    json_decref(document);

    const char *written = text, *at = strstr(text, PHASES_START);
    for (size_t i = 0; i < summary->phases.count; i++) {
        at = strstr(at, SPANS_START) + strlen(SPANS_START);
        text_add_bytes(out, written, (size_t)(at - written));
        add_spans(out, summary, &summary->phases.items[i]);
        written = at;
    }
    text_add(out, written);
    free(text);
}
