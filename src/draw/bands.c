// Places the phases, their labels and the clock limits on a timeline.
#include "draw/bands.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/throttling.h"
#include "base/unicode.h"
#include "base/units.h"
#include "draw/page.h"

enum { MOST_SPANS = 2000, SLICES = 1000, MOST_LABELS = 300, MOST_LIMITS = 8, LABEL_FONT_PX = 11 };

// Phases with tokens get colours and the rest is grey, unless none has any.
static void name_bands(const struct summary *summary, struct bands *bands) {
    static const char *const colours[] = {"c0", "c1", "c2", "c3", "c4", "c5"};
    if (summary->phases.count == 1 && summary->phases.items[0].role == ROLE_OTHER) {
        ARRAY_PUSH(&bands->phases, (struct band){"whole command", "plain", &summary->total});
        return;
    }

    bool has_rates = false;
    for (size_t i = 0; i < summary->phases.count; i++)
        has_rates |= !isnan(summary->phases.items[i].figures.tokens_per_s);

    for (size_t i = 0, coloured = 0; i < summary->phases.count; i++) {
        const struct phase *phase = &summary->phases.items[i];
        struct band band = {phase->name, "plain", phase};
        if (phase->role == ROLE_OTHER)
            band.look = "other";
        else if (!has_rates || !isnan(phase->figures.tokens_per_s))
            band.look = colours[coloured++ % COUNT_OF(colours)];
        ARRAY_PUSH(&bands->phases, band);
    }
}

// The phase that has most of a slice so far, and the time of the phase that is being added.
struct slice {
    size_t phase;
    int64_t most_ns, own_ns;
};

static void share_out(const struct windows *windows, size_t phase, struct window view,
                      int64_t slice_ns, struct slice *slices) {
    int64_t current = -1;
    for (size_t i = 0; i < windows->count; i++) {
        int64_t from_ns = max_ns(windows->items[i].from_ns, view.from_ns) - view.from_ns;
        int64_t to_ns = min_ns(windows->items[i].to_ns, view.to_ns) - view.from_ns;

        for (int64_t index = from_ns / slice_ns; index * slice_ns < to_ns; current = index++) {
            struct slice *slice = &slices[index];
            if (index != current)
                slice->own_ns = 0;
            slice->own_ns +=
                min_ns(to_ns, (index + 1) * slice_ns) - max_ns(from_ns, index * slice_ns);
            if (slice->own_ns > slice->most_ns)
                *slice = (struct slice){phase, slice->own_ns, slice->own_ns};
        }
    }
}

static void place_by_slice(const struct summary *summary, struct window view, struct bands *bands) {
    struct slice *slices = alloc_zeroed(SLICES, sizeof *slices);
    int64_t slice_ns = (view.to_ns - view.from_ns) / SLICES + 1;
    for (size_t i = 0; i < summary->phases.count; i++)
        share_out(&summary->phases.items[i].windows, i, view, slice_ns, slices);

    for (int64_t i = 0; i < SLICES && bands->phases.count; i++) {
        struct windows *windows = &bands->phases.items[slices[i].phase].windows;
        struct window window = {view.from_ns + i * slice_ns, view.from_ns + (i + 1) * slice_ns};
        if (slices[i].most_ns && windows->count && ARRAY_LAST(windows)->to_ns == window.from_ns)
            ARRAY_LAST(windows)->to_ns = window.to_ns;
        else if (slices[i].most_ns)
            ARRAY_PUSH(windows, window);
    }
    free(slices);
}

static int compare_labels(const void *a, const void *b) {
    int64_t first_ns = ((const struct band_label *)a)->window.from_ns;
    int64_t second_ns = ((const struct band_label *)b)->window.from_ns;
    return (first_ns > second_ns) - (first_ns < second_ns);
}

// Repetitions with nothing but `other` between them share a label.
static void place_labels(struct bands *bands) {
    for (size_t i = 0; i < bands->phases.count; i++) {
        const struct band *band = &bands->phases.items[i];
        char *printable = unicode_printable(band->name);
        double width_px = text_size_width_px(printable, LABEL_FONT_PX) + 4;
        for (size_t j = 0; j < band->windows.count && band->phase->role != ROLE_OTHER; j++)
            ARRAY_PUSH(&bands->labels,
                       (struct band_label){band->name, band->windows.items[j], width_px});
        free(printable);
    }

    struct band_label *labels = bands->labels.items;
    if (!labels)
        return;
    qsort(labels, bands->labels.count, sizeof *labels, compare_labels);

    size_t kept = 0;
    for (size_t i = 0; i < bands->labels.count; i++) {
        struct window own = labels[i].window;
        if (kept && labels[kept - 1].name == labels[i].name &&
            own.from_ns - labels[kept - 1].window.to_ns < (own.to_ns - own.from_ns) / 2)
            labels[kept - 1].window.to_ns = own.to_ns;
        else
            labels[kept++] = labels[i];
    }
    bands->labels.count = kept <= MOST_LABELS ? kept : 0;
}

static void find_limits(const struct summary *summary, struct window view, bool faults,
                        struct bands *bands) {
    const struct figures *total = &summary->total.figures;
    for (size_t i = 0; i < total->throttles.count && bands->limits.count < MOST_LIMITS; i++) {
        const struct throttle *throttle = &total->throttles.items[i];
        if (throttle->when != THROTTLED_NOW || faults != (throttle->advice != NULL))
            continue;

        struct text words = {0};
        throttling_describe(throttle, &words);
        struct limit limit = {words.data, faults};
        throttling_locate(summary, throttle, (view.to_ns - view.from_ns) / SLICES, &limit.windows);
        ARRAY_PUSH(&bands->limits, limit);
    }
}

void bands_make(const struct summary *summary, struct window view, struct bands *bands) {
    *bands = (struct bands){0};
    name_bands(summary, bands);
    size_t spans = 0;
    for (size_t i = 0; i < summary->phases.count; i++)
        spans += summary->phases.items[i].windows.count;

    bands->is_sliced = spans > MOST_SPANS;
    if (bands->is_sliced)
        place_by_slice(summary, view, bands);
    for (size_t i = 0; !bands->is_sliced && i < summary->phases.count; i++)
        for (size_t j = 0; j < summary->phases.items[i].windows.count; j++)
            ARRAY_PUSH(&bands->phases.items[i].windows, summary->phases.items[i].windows.items[j]);

    place_labels(bands);
    find_limits(summary, view, true, bands);
    find_limits(summary, view, false, bands);
}

void bands_free(struct bands *bands) {
    for (size_t i = 0; i < bands->phases.count; i++)
        free(bands->phases.items[i].windows.items);
    for (size_t i = 0; i < bands->limits.count; i++) {
        free(bands->limits.items[i].words);
        free(bands->limits.items[i].windows.items);
    }
    free(bands->phases.items);
    free(bands->labels.items);
    free(bands->limits.items);
}
