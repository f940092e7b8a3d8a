// Amounts that accrue over overlapping windows, summed for successive stretches of time.
#pragma once

#include "recording/timeline.h"

struct bins {
    struct window window;
    int64_t width_ns; // the last bin takes what is left of the window
    size_t count;
    double *amounts; // the caller frees them
};

struct bins bins_make(struct window window, int64_t width_ns, size_t count);
// As many equal ones as are asked for, and at least one.
struct bins bins_divide(struct window window, double count);
struct window bins_window(const struct bins *bins, size_t index);
// Spreads the amount evenly over the window. What lies outside the bins is lost.
void bins_add(struct bins *bins, struct window window, double amount);
// The amount per second, on average over the window.
double bins_rate(const struct bins *bins, struct window window);
