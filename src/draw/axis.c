// Chooses the range, ticks and labels of an axis.
#include "draw/axis.h"

#include <math.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/units.h"

// Beyond any real reading, and far enough from overflow.
static const double LARGEST = 1e18;
// This share of the range keeps the first and the last value off the edges.
static const double END_MARGIN = 0.05;
// A digit of a label takes about this much of an axis on a phone.
static const double DIGIT_PCT = 2.5;

static double round_step(double least) {
    double power = power_of_ten(floor(log10(least))), leading = least / power;
    if (leading <= 2)
        return power * ceil(leading);
    return power * (leading <= 5 ? 5 : 10);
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

static double clock_step_s(double least_s) {
    static const double steps_s[] = {15,   30,   60,   120,   300,   600,  900,
                                     1800, 3600, 7200, 10800, 21600, 43200};
    if (least_s <= 10)
        return round_step(least_s);

    for (size_t i = 0; i < COUNT_OF(steps_s); i++)
        if (steps_s[i] >= least_s)
            return steps_s[i];
    return 86400 * round_step(ceil(least_s / 86400));
}

struct axis axis_of_time(double from_s, double to_s, int steps) {
    to_s = fmax(to_s, from_s + 1e-6);
    return (struct axis){from_s, to_s, clock_step_s((to_s - from_s) / steps), true};
}

struct axis axis_of_values(const double *values, size_t count, bool is_log) {
    double min = INFINITY, max = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        min = fmin(min, values[i]);
        max = fmax(max, values[i]);
    }

    struct axis axis = {min - END_MARGIN * (max - min), max + END_MARGIN * (max - min),
                        .is_log = is_log};
    if (is_log) {
        axis.low = min / pow(max / min, END_MARGIN);
        axis.high = max * pow(max / min, END_MARGIN);
    }

    double label_pct = DIGIT_PCT * (snprintf(NULL, 0, "%g", max) + 1.5);
    for (double tick = min; isfinite(tick) && axis.value_count < AXIS_MOST_VALUES;) {
        axis.values[axis.value_count++] = tick;
        double free_from_pct = axis_pct(&axis, tick) + label_pct;
        tick = INFINITY;
        for (size_t i = 0; i < count; i++)
            if (axis_pct(&axis, values[i]) >= free_from_pct)
                tick = fmin(tick, values[i]);
    }
    return axis;
}

bool axis_tick(const struct axis *axis, size_t index, double *value) {
    if (axis->value_count) {
        *value = index < axis->value_count ? axis->values[index] : NAN;
        return index < axis->value_count;
    }

    *value = (ceil(axis->low / axis->step - 1e-6) + (double)index) * axis->step;
    return *value <= axis->high + axis->step * 1e-6 && index < 100;
}

struct shown axis_label(const struct axis *axis, double value) {
    static const struct unit {
        double least_step, scale;
        const char *name;
    } plain = {0, 1, ""},
      times[] = {{3600, 3600, " h"}, {60, 60, " min"}, {0.1, 1, " s"}, {0, 1e-3, " ms"}};
    const struct unit *unit = axis->is_time ? times : &plain;
    while (axis->step < unit->least_step)
        unit++;

    struct shown label;
    double decimals = fmax(0, ceil(-log10(axis->step / unit->scale) - 1e-9));
    if (axis->value_count)
        snprintf(label.text, sizeof label.text, "%g", value);
    else if (fabs(value / unit->scale) >= 1e7 || decimals > 6)
        snprintf(label.text, sizeof label.text, "%.2g", value);
    else
        snprintf(label.text, sizeof label.text, "%.*f%s", value == 0 ? 0 : (int)decimals,
                 value / unit->scale + 0.0, unit->name);
    return label;
}

double axis_pct(const struct axis *axis, double value) {
    if (axis->is_log)
        return 100 * log(value / axis->low) / log(axis->high / axis->low);
    return 100 * (value - axis->low) / (axis->high - axis->low);
}
