// What `infermeter sensors` found.
#pragma once

#include "analysis/energy/rails.h"
#include "draw/style.h"

struct survey {
    const struct recording *snapshot; // a few readings of every sensor
    const struct rails *rails;
    const struct absences *absences;
    json_t *devices; // or NULL
};

void sensors_text(const struct survey *survey, struct style style, struct text *out);
void sensors_json(const struct survey *survey, struct style style, struct text *out);
