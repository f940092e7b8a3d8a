// Writes metrics in Prometheus's text format. Its gauges are valid OpenMetrics too.
#pragma once

#include "base/text.h"

struct exposition {
    struct text *out;
    struct text name, heading; // of the open family; the heading waits for its first sample
    struct text labels;        // of the next sample
    struct text kept_labels;   // of every sample
};

// `name` follows "infermeter_". `type` is "gauge", "counter" or "histogram".
void exposition_open(struct exposition *to, const char *name, const char *type, const char *help);
// For the next sample. An empty value means no label.
void exposition_label(struct exposition *to, const char *name, const char *value);
// Puts the labels given so far on every later sample.
void exposition_keep_labels(struct exposition *to);
// An unknown value gives no sample.
void exposition_sample(struct exposition *to, double value);
// The same for a part of a histogram, such as "_sum".
void exposition_part(struct exposition *to, const char *suffix, double value);
void exposition_free(struct exposition *to);
