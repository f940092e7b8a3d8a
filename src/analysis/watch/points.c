// A watch's recent rows as the points of a chart.
#include <math.h>
#include <string.h>

#include "analysis/watch/days.h"

static const double DAY_S = 24 * 3600;

// Its age is, for now, how much time passed in it. A clock that was set back takes none away.
static struct watch_point point_between(const struct tally *from, const struct tally *to) {
    struct watch_figures figures = watch_figures_between(from, to, 0);
    struct watch_point point = {
        .age_s = fmax(figures.duration_s, (double)(to->unix_ms - from->unix_ms) / 1e3),
        .duration_s = figures.duration_s,
        .power_w = figures.mean_w,
        .tokens_per_s = figures.duration_s > 0 ? figures.tokens / figures.duration_s : NAN,
        .busy_pct = 100 * figures.busy_s / figures.duration_s};
    memcpy(point.gauges, to->gauges, sizeof point.gauges);
    return point;
}

static double busy_s_of(const struct watch_point *point) {
    return point->busy_pct > 0 ? point->duration_s * point->busy_pct / 100 : 0;
}

// The tokens of the last of these points were made in all their busy time.
static void spread(struct watch_point *points, size_t count) {
    double tokens = points[count - 1].tokens_per_s * points[count - 1].duration_s, busy_s = 0;
    for (size_t i = 0; i < count; i++)
        busy_s += busy_s_of(&points[i]);
    for (size_t i = 0; i < count; i++)
        points[i].tokens_per_s = tokens * busy_s_of(&points[i]) / busy_s / points[i].duration_s;
}

static void spread_late_tokens(struct watch_points *points) {
    size_t waiting = 0; // points since the work began whose tokens have not been counted
    double idle_s = 0;
    for (size_t i = 0; i < points->count; i++) {
        struct watch_point *point = &points->items[i];
        bool has_no_tokens = point->tokens_per_s == 0;
        if (point->tokens_per_s > 0 && waiting)
            spread(point - waiting, waiting + 1);

        idle_s = point->busy_pct > 0 ? 0 : idle_s + point->duration_s;
        bool is_waiting = waiting ? idle_s * 1e3 < LATEST_COUNT_MS : point->busy_pct > 0;
        waiting = is_waiting && has_no_tokens ? waiting + 1 : 0;
    }

    for (size_t i = points->count - waiting; i < points->count; i++)
        if (points->items[i].busy_pct > 0)
            points->items[i].tokens_per_s = NAN;
}

static void find_ages(struct watch_points *points) {
    double age_s = 0;
    for (size_t i = points->count; i-- > 0;) {
        double passed_s = points->items[i].age_s;
        points->items[i].age_s = age_s;
        age_s += passed_s;
    }
}

void watch_points_add(const struct tallies *rows, size_t count, const struct tally *latest,
                      struct watch_points *points) {
    for (size_t i = rows->count - min_size(count, rows->count); i < rows->count; i++) {
        const struct tally *to = i + 1 < rows->count ? &rows->items[i + 1] : latest;
        if (to->number > rows->items[i].number)
            ARRAY_PUSH(points, point_between(&rows->items[i], to));
    }
    spread_late_tokens(points);
    find_ages(points);

    size_t kept = 0;
    for (size_t i = 0; i < points->count; i++)
        if (points->items[i].duration_s > 0 && points->items[i].age_s < DAY_S)
            points->items[kept++] = points->items[i];
    points->count = kept;
}
