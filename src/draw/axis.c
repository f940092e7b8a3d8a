#include "draw/axis.h"

#include <math.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/units.h"

// Beyond any real reading, and far enough from overflow.
static const double LARGEST = 1e18;

static double round_step(double least) {
    double power = power_of_ten(floor(log10(least))), leading = least / power;
    return power * (leading <= 1 ? 1 : leading <= 2 ? 2 : leading <= 5 ? 5 : 10);
}

struct axis axis_around(double low, double high, int steps) {
    if (!(low <= high))
        low = high = 0;
    low = fmin(fmax(low, -LARGEST), LARGEST);
    high = fmin(fmax(high, -LARGEST), LARGEST);
    if (high - low <= fmax(1e-9, 1e-6 * fabs(high))) {
        double margin = fabs(high) > 1e-9 ? fabs(high) / 20 : 1;
        low -= low == 0 ? 0 : margin;
        high += margin;
    }
    double step = round_step((high - low) / steps);
    return (struct axis){floor(low / step + 1e-9) * step, ceil(high / step - 1e-9) * step, step};
}

struct axis axis_of_time(double from_s, double to_s, int steps) {
    static const double steps_s[] = {15,   30,   60,   120,   300,   600,  900,
                                     1800, 3600, 7200, 10800, 21600, 43200};
    to_s = fmax(to_s, from_s + 1e-6);
    double least_s = (to_s - from_s) / steps;
    double step_s = least_s <= 10 ? round_step(least_s) : 86400 * round_step(ceil(least_s / 86400));
    for (size_t i = COUNT_OF(steps_s); least_s > 10 && i-- > 0;)
        step_s = steps_s[i] >= least_s ? steps_s[i] : step_s;
    return (struct axis){from_s, to_s, step_s, true};
}

bool axis_tick(const struct axis *axis, size_t index, double *value) {
    *value = (ceil(axis->low / axis->step - 1e-6) + (double)index) * axis->step;
    return *value <= axis->high + axis->step * 1e-6 && index < 100;
}

struct shown axis_label(const struct axis *axis, double value) {
    static const struct {
        double seconds;
        const char *name;
    } units[] = {{3600, " h"}, {60, " min"}, {0.1, " s"}, {0, " ms"}};
    size_t unit = 0;
    while (axis->step < units[unit].seconds)
        unit++;
    double scale = !axis->is_time || unit == 2 ? 1 : unit == 3 ? 1e-3 : units[unit].seconds;
    int decimals = (int)fmax(0, ceil(-log10(axis->step / scale) - 1e-9));
    struct shown label;
    if (fabs(value / scale) >= 1e7 || decimals > 6)
        snprintf(label.text, sizeof label.text, "%.2g", value);
    else
        snprintf(label.text, sizeof label.text, "%.*f%s", value == 0 ? 0 : decimals,
                 value / scale + 0.0, axis->is_time ? units[unit].name : "");
    return label;
}

double axis_pct(const struct axis *axis, double value) {
    return 100 * (value - axis->low) / (axis->high - axis->low);
}
