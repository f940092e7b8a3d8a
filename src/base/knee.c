// Finds the knee of a curve of speed.
#include "base/knee.h"

#include <math.h>

#include "base/stats.h"

// A smaller rise is of no practical use, however exactly it is measured.
static const double LEAST_RISE = 1.1;
// Below this share of the top speed, a bend is only a step on the way up.
static const double LEAST_SHARE_OF_TOP = 0.75;
// With a half, the gentle curve of a square root would have a knee.
static const double SLOPE_SHARE = 1.0 / 3;
// Noise alone may give a curve a knee this often. The risk is shared among its points.
static const double RISK = 0.05;

struct speed_curve {
    const struct knee_point *points;
    size_t count;
    bool is_log;
    double top_speed;
};

static double distance(const struct knee_point *from, const struct knee_point *to, bool is_log) {
    return is_log ? log(to->x / from->x) : to->x - from->x;
}

// The widest gap between neighbours over the narrowest.
static double unevenness(const struct knee_point *points, size_t count, bool is_log) {
    double narrowest = INFINITY, widest = 0;
    for (size_t i = 1; i < count; i++) {
        narrowest = fmin(narrowest, distance(&points[i - 1], &points[i], is_log));
        widest = fmax(widest, distance(&points[i - 1], &points[i], is_log));
    }
    return widest / narrowest;
}

bool knee_axis_is_log(const struct knee_point *points, size_t count) {
    return count >= 3 && points->x > 0 &&
           unevenness(points, count, true) < unevenness(points, count, false);
}

// The difference of two means, moved by an allowance for noise. `margin` is that allowance for a
// single run, as a share of its speed.
static double gain(const struct knee_point *from, const struct knee_point *to, double margin) {
    double error =
        sqrt(pow(from->mean, 2) / (double)from->runs + pow(to->mean, 2) / (double)to->runs);
    return to->mean - from->mean + margin * error;
}

static double slope(const struct speed_curve *curve, size_t from, size_t to, double margin) {
    const struct knee_point *a = &curve->points[from], *b = &curve->points[to];
    return gain(a, b, margin) / distance(a, b, curve->is_log);
}

static bool is_knee(const struct speed_curve *curve, size_t index, double margin) {
    const struct knee_point *first = curve->points, *point = &curve->points[index];
    if (point->mean < LEAST_RISE * first->mean || gain(first, point, -margin) <= 0 ||
        point->mean < LEAST_SHARE_OF_TOP * curve->top_speed)
        return false;

    double before = 0;
    for (size_t i = 0; i < index; i++)
        before = fmax(before, slope(curve, i, index, -margin));

    // The slope to a close neighbour is mostly noise, so only the last point must prove the rule.
    double after = slope(curve, index, curve->count - 1, margin);
    for (size_t i = index + 1; i < curve->count; i++)
        after = fmax(after, slope(curve, index, i, 0));
    return before > 0 && after < SLOPE_SHARE * before;
}

// 0 if there is none.
static size_t first_knee(const struct speed_curve *curve, double margin) {
    for (size_t i = 1; i + 1 < curve->count; i++)
        if (is_knee(curve, i, margin))
            return i;
    return 0;
}

// All points share one estimate of the noise, since each has few runs. NaN without repeats.
static double find_margin(const struct speed_curve *curve) {
    double squares = 0;
    size_t degrees = 0;
    for (size_t i = 0; i < curve->count; i++) {
        const struct knee_point *point = &curve->points[i];
        if (point->runs > 1 && point->mean > 0) {
            squares += (double)(point->runs - 1) * pow(point->stddev / point->mean, 2);
            degrees += point->runs - 1;
        }
    }
    if (degrees == 0)
        return NAN;
    return sqrt(squares / (double)degrees) * student_t(2 * RISK / (double)curve->count, degrees);
}

struct knee knee_find(const struct knee_point *points, size_t count) {
    if (count < 3)
        return (struct knee){KNEE_UNKNOWN};

    struct speed_curve curve = {points, count, knee_axis_is_log(points, count)};
    for (size_t i = 0; i < count; i++)
        curve.top_speed = fmax(curve.top_speed, points[i].mean);
    if (curve.top_speed <= LEAST_RISE * points->mean)
        return (struct knee){KNEE_NO_RISE};

    double margin = find_margin(&curve);
    size_t index = isnan(margin) ? 0 : first_knee(&curve, margin);
    if (index)
        return (struct knee){KNEE_FOUND, index};

    index = first_knee(&curve, 0);
    return (struct knee){index ? KNEE_UNCONFIRMED : KNEE_STILL_RISING, index};
}
