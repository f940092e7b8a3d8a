// The energy keys of a Yardstick record, over the windows that measure_energy.py used.
#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "interop/yardstick.h"
#include "report/facts.h"

enum { FEWEST_SAMPLES = 4 };

const char *const YARDSTICK_ENERGY_KEYS[] = {
    "energyJoules",       "averagePackagePowerW",       "averageANEPowerW",
    "averageGPUPowerW",   "averageCPUPowerW",           "energyMeasurementWindowSeconds",
    "energySource",       "energyJoulesPerToken",       "averagePackagePowerWDecode",
    "energyJoulesDecode", "energyJoulesPerTokenDecode", "energyScope",
    "energyWarnings",     "energyMissingReason",        NULL};

static double length_s(struct window window) {
    return seconds_of(window.to_ns - window.from_ns);
}

// An unknown figure has no key.
static void put_rounded(json_t *metrics, const char *key, double value, double per_unit) {
    if (isfinite(value))
        json_put(metrics, key, json_real(round(value * per_unit) / per_unit));
}

// Of the rail in scope that has the fewest.
static size_t count_samples(const struct rails *rails, struct window window) {
    size_t fewest = SIZE_MAX;
    for (size_t i = 0; i < rails->count; i++) {
        const struct series *series = &rails->items[i].series;
        size_t count = 0, end = series_seek(series, window.to_ns + 1);
        for (size_t row = series_seek(series, window.from_ns + 1); row < end; row++)
            count += isnan(series_at(series, row)) ? 0 : 1;
        if (rails->items[i].in_scope && count < fewest)
            fewest = count;
    }
    return fewest;
}

static void put_component(json_t *metrics, const char *key, const struct rails *rails,
                          enum component component, struct window window) {
    double joules = NAN;
    for (size_t i = 0; i < rails->count; i++) {
        const struct rail *rail = &rails->items[i];
        if (rail->in_scope && rail->series.channel->component == component)
            joules = fmax(0, joules) + rail_energy_j(rail, &window, 1);
    }
    put_rounded(metrics, key, joules / length_s(window), 1e4);
}

static void put_provenance(const struct summary *summary, json_t *metrics) {
    struct strings sources = {0};
    for (size_t i = 0; i < summary->rails.count; i++) {
        const char *table =
            summary->rails.items[i].series.table->name; // each RAPL zone has its own
        bool is_zone = string_starts(table, "rapl-") && !string_equal(table, "rapl-perf");
        if (summary->rails.items[i].in_scope)
            strings_add_once(&sources, is_zone ? "rapl" : table);
    }

    struct strings scope = scope_list(&summary->rails), codes = warnings_codes(&summary->warnings);
    char *source = strings_join(&sources, "+");
    json_put_text(metrics, "energySource", source);
    json_put(metrics, "energyScope", json_of_strings(&scope));
    json_put(metrics, "energyWarnings", json_of_strings(&codes));
    free(source);
    strings_free(&sources);
    strings_free(&scope);
    strings_free(&codes);
}

// It holds every token of the total: all of a soak's requests, with the warm-up, or else from the
// first prefill to the end of the last decode. Empty if those are not known.
static struct window own_generation(const struct summary *summary) {
    const struct requests *requests = &summary->recording->requests;
    if (requests->count)
        return (struct window){requests->items[0].sent_ns, ARRAY_LAST(requests)->done_ns};

    struct window window = {LONGEST_NS, -LONGEST_NS};
    for (size_t i = 0; i < summary->timeline.spans.count; i++) {
        const struct span *span = &summary->timeline.spans.items[i];
        bool is_decode = span->role == ROLE_OUTPUT;
        if (is_decode && !span->is_placed)
            return (struct window){0};
        if (is_decode || (span->is_placed && span->role == ROLE_INPUT))
            window.from_ns = min_ns(window.from_ns, span->window.from_ns);
        if (is_decode)
            window.to_ns = span->window.to_ns;
    }
    return window;
}

bool yardstick_find_windows(const struct summary *summary, struct yardstick_windows *windows,
                            struct error *error) {
    if (json_object_get(summary->recording->snapshots, YARDSTICK_SNAPSHOT))
        return yardstick_place(summary->recording, summary->timeline.command, windows, error);
    struct window generation = own_generation(summary);
    if (generation.to_ns <= generation.from_ns)
        generation = summary->window;
    *windows = (struct yardstick_windows){
        {summary->window.from_ns, generation.from_ns}, generation, summary->total.figures.tokens};
    return true;
}

static bool check_window(const struct summary *summary, struct window window, struct error *error) {
    if (!rails_have_scope(&summary->rails))
        return FAIL(error, "no energy was measured");

    size_t samples = count_samples(&summary->rails, window);
    if (samples < FEWEST_SAMPLES)
        return FAIL(error,
                    "its window of %s holds %zu power sample%s, and a figure takes %d; generate "
                    "more tokens, or shorten --interval",
                    show_seconds(length_s(window)).text, samples, samples == 1 ? "" : "s",
                    FEWEST_SAMPLES);

    return rails_energy_j(&summary->rails, &window, 1) > 0 ||
           FAIL(error, "the power readings do not cover its window");
}

// No J/token where the summary gives none, because the work ran outside the scope.
static double tokens_in_scope(const struct summary *summary, double tokens) {
    bool is_outside = !summary->scope_did_work;
    for (size_t i = 0; i < summary->phases.count; i++)
        is_outside |=
            warnings_have(&summary->warnings, WARNING_PARTIAL_SCOPE, summary->phases.items[i].name);
    return is_outside ? NAN : tokens;
}

bool yardstick_add_energy(const struct summary *summary, json_t *metrics, struct error *error) {
    const struct rails *rails = &summary->rails;
    struct yardstick_windows windows;
    if (!yardstick_find_windows(summary, &windows, error))
        return false;

    struct window whole = {windows.load.from_ns, windows.generation.to_ns};
    if (!check_window(summary, whole, error))
        return false;

    double joules = rails_energy_j(rails, &whole, 1);
    double tokens = tokens_in_scope(summary, windows.tokens);
    put_rounded(metrics, "energyJoules", joules, 1e4);
    put_rounded(metrics, "averagePackagePowerW", joules / length_s(whole), 1e4);
    put_component(metrics, "averageANEPowerW", rails, COMPONENT_NPU, whole);
    put_component(metrics, "averageGPUPowerW", rails, COMPONENT_GPU, whole);
    put_component(metrics, "averageCPUPowerW", rails, COMPONENT_CPU, whole);
    put_rounded(metrics, "energyMeasurementWindowSeconds", length_s(whole), 1e4);
    put_rounded(metrics, "energyJoulesPerToken", joules / tokens, 1e6);

    // Too short a generation loses only its own keys.
    struct error ignored;
    if (check_window(summary, windows.generation, &ignored)) {
        joules = rails_energy_j(rails, &windows.generation, 1);
        put_rounded(metrics, "averagePackagePowerWDecode", joules / length_s(windows.generation),
                    1e4);
        put_rounded(metrics, "energyJoulesDecode", joules, 1e4);
        put_rounded(metrics, "energyJoulesPerTokenDecode", joules / tokens, 1e6);
    }

    put_provenance(summary, metrics);
    return true;
}
