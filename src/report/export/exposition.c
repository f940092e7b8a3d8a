// The lines of a page of metrics.
#include "report/export/exposition.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "draw/escape.h"

void exposition_open(struct exposition *to, const char *name, const char *type, const char *help) {
    static const char *const units[] = {"seconds", "joules", "watts", "celsius",
                                        "bytes",   "ratio",  NULL};
    text_clear(&to->name);
    text_addf(&to->name, "infermeter_%s", name);
    const char *last_word = strrchr(to->name.data, '_') + 1;

    text_clear(&to->heading);
    text_addf(&to->heading, "# TYPE %s %s\n", to->name.data, type);
    if (string_among(last_word, units))
        text_addf(&to->heading, "# UNIT %s %s\n", to->name.data, last_word);
    text_addf(&to->heading, "# HELP %s %s\n", to->name.data, help);
}

void exposition_label(struct exposition *to, const char *name, const char *value) {
    if (!value || !*value)
        return;
    text_add_itemf(&to->labels, ",", "%s=", name);
    metric_add_quoted(&to->labels, value);
}

void exposition_keep_labels(struct exposition *to) {
    to->kept_labels = to->labels;
    to->labels = (struct text){0};
}

void exposition_part(struct exposition *to, const char *suffix, double value) {
    if (to->kept_labels.length)
        text_add_item(&to->labels, ",", to->kept_labels.data);

    if (isfinite(value)) {
        text_addf(to->out, "%s%s%s", to->heading.data, to->name.data, suffix);
        if (to->labels.length)
            text_addf(to->out, "{%s}", to->labels.data);
        text_addf(to->out, " %.15g\n", value);
        text_clear(&to->heading);
    }
    text_clear(&to->labels);
}

void exposition_sample(struct exposition *to, double value) {
    exposition_part(to, "", value);
}

void exposition_free(struct exposition *to) {
    free(to->name.data);
    free(to->heading.data);
    free(to->labels.data);
    free(to->kept_labels.data);
}
