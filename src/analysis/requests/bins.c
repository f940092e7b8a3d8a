// Amounts that accrue over overlapping windows, summed for successive stretches of time.
#include "analysis/requests/bins.h"

#include <math.h>

#include "analysis/energy/curve.h"

struct bins bins_make(struct window window, int64_t width_ns, size_t count) {
    return (struct bins){window, max_ns(width_ns, 1), count, alloc_zeroed(count, sizeof(double))};
}

struct bins bins_divide(struct window window, double count) {
    int64_t length_ns = window.to_ns - window.from_ns;
    count = fmax(1, fmin(count, (double)length_ns));
    return bins_make(window, length_ns / (int64_t)count, (size_t)count);
}

struct window bins_window(const struct bins *bins, size_t index) {
    int64_t from_ns = bins->window.from_ns + (int64_t)index * bins->width_ns;
    bool is_last = index + 1 == bins->count;
    return (struct window){from_ns, is_last ? bins->window.to_ns : from_ns + bins->width_ns};
}

// The nearest bin, for a time outside them all.
static size_t index_at(const struct bins *bins, int64_t t_ns) {
    int64_t index = max_ns(0, t_ns - bins->window.from_ns) / bins->width_ns;
    return (size_t)min_ns(index, (int64_t)bins->count - 1);
}

void bins_add(struct bins *bins, struct window window, double amount) {
    window.from_ns = min_ns(window.from_ns, window.to_ns - 1);
    for (size_t i = index_at(bins, window.from_ns); i <= index_at(bins, window.to_ns); i++) {
        int64_t inside_ns = window_overlap_ns(window, bins_window(bins, i));
        if (inside_ns > 0)
            bins->amounts[i] +=
                (double)inside_ns / (double)(window.to_ns - window.from_ns) * amount;
    }
}

double bins_rate(const struct bins *bins, struct window window) {
    double amount = 0;
    for (size_t i = index_at(bins, window.from_ns); i <= index_at(bins, window.to_ns); i++) {
        struct window bin = bins_window(bins, i);
        amount +=
            bins->amounts[i] * seconds_of(window_overlap_ns(window, bin)) / window_length_s(bin);
    }
    return amount / window_length_s(window);
}
