// The stretches of time that a timeline shades: its phases, and what held a clock down.
#pragma once

#include "analysis/summary.h"

struct band {
    const char *name;
    const char *look; // its class
    const struct phase *phase;
    struct windows windows;
};

// A name over a stretch of one phase.
struct band_label {
    const char *name;
    struct window window;
    double width_px; // that it needs
};

struct limit {
    char *words;
    bool is_fault; // otherwise it is a normal condition, such as a GPU's power cap
    struct windows windows;
};

struct bands {
    struct {
        ARRAY_OF(struct band);
    } phases;
    struct {
        ARRAY_OF(struct band_label);
    } labels;
    struct {
        ARRAY_OF(struct limit);
    } limits;
    bool is_sliced;
};

// Spans too many to draw give each slice of the view to the phase that has most of it.
void bands_make(const struct summary *summary, struct window view, struct bands *bands);
void bands_free(struct bands *bands);
