#include "analysis/energy/evidence.h"

#include <math.h>
#include <stdlib.h>

// Of a long run only the two ends are used. In a regular load, only they tell one delay from
// another.
enum { UPDATES_AT_EACH_END = 250, PIECES_AT_EACH_END = 1000 };

static size_t piece_of(const struct evidence *evidence, size_t update) {
    return pieces_seek(evidence->rail->pieces, evidence->updates.items[update].likely_ns);
}

void evidence_gather(struct evidence *evidence, const struct curve *curve, struct step_grid *grid,
                     struct selection selection) {
    updates_select(curve, grid, evidence->rail->pieces, selection, &evidence->updates);

    size_t count = evidence->updates.count, head = 0, tail = count;
    while (head < count && head < UPDATES_AT_EACH_END &&
           piece_of(evidence, head) - piece_of(evidence, 0) < PIECES_AT_EACH_END)
        head++;

    while (tail > head && count - tail < UPDATES_AT_EACH_END &&
           piece_of(evidence, count - 1) - piece_of(evidence, tail - 1) < PIECES_AT_EACH_END)
        tail--;

    if (tail == head)
        head = tail = count;
    evidence->ends[0] = (struct update_range){evidence->updates.items, head};
    evidence->ends[1] = (struct update_range){evidence->updates.items + tail, count - tail};
}

double evidence_misfit(struct evidence *evidence, double *surprises) {
    struct model *model = &evidence->model;
    model->count = model->readings.count = model->states = 0;
    for (size_t i = 0; i < COUNT_OF(evidence->ends); i++)
        if (evidence->ends[i].count)
            power_model_add(evidence->rail, evidence->ends[i], (struct window){0}, model);
    double misfit = kalman_misfit(model, surprises);
    return isfinite(misfit) ? misfit : 1e100;
}

void evidence_free(struct evidence *evidence) {
    free(evidence->updates.items);
    model_free(&evidence->model);
}
