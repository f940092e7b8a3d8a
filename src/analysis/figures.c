#include "analysis/figures.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/checks/checks.h"
#include "analysis/readings.h"
#include "analysis/stops.h"
#include "analysis/throttling.h"
#include "base/stats.h"
#include "base/units.h"

// The spans that have both a place and a count: only those can give a figure per token.
struct counted {
    struct windows windows;
    double tokens;
};

static double ratio(double amount, double per) {
    return per > 0 ? amount / per : NAN;
}

static void measure_speed(struct summary *summary, struct phase *phase) {
    struct figures *figures = &phase->figures;
    struct numbers rates = {0};
    double tokens = 0, counted_s = 0;
    size_t counted = 0;
    bool has_spread = true;
    for (size_t i = 0; i < phase->spans.count; i++) {
        const struct span *span = &phase->spans.items[i];
        double rate =
            isnan(span->tokens) ? span->tokens_per_s : ratio(span->tokens, span->duration_s);
        figures->duration_s += span->duration_s;
        has_spread &= !span->is_averaged;
        if (!isnan(rate))
            ARRAY_PUSH(&rates, rate);
        if (!isnan(span->tokens)) {
            tokens += span->tokens;
            counted_s += span->duration_s;
            counted++;
        }
    }
    figures->tokens = counted ? tokens : NAN;
    figures->tokens_per_s = counted ? ratio(tokens, counted_s) : numbers_mean(&rates);
    figures->tokens_per_s_stddev = has_spread ? numbers_stddev(&rates) : NAN;
    if (counted && counted < phase->spans.count)
        warn(&summary->warnings, WARNING_INFERRED, phase->name,
             "%zu of its %zu spans have no token count, as when the command is stopped in one. Its "
             "rates cover the others.",
             phase->spans.count - counted, phase->spans.count);
    free(rates.items);
}

static void measure_per_token(struct summary *summary, struct phase *phase,
                              const struct counted *counted) {
    const struct rails *rails = &summary->rails;
    struct figures *figures = &phase->figures;
    figures->power_w = ratio(figures->energy_j, windows_length_s(&phase->windows));

    double counted_j = rails_energy_j(rails, counted->windows.items, counted->windows.count);
    if (!(figures->energy_j > 0 && counted_j > 0 &&
          check_scope_in_phase(summary, phase, &counted->windows)))
        counted_j = NAN;
    double net_j = counted_j - summary->idle_power_w * windows_length_s(&counted->windows);
    // Clearly below the baseline means that the baseline was not idle.
    net_j = net_j >= -figures->energy_error_j ? fmax(0, net_j) : NAN;
    figures->j_per_token = ratio(counted_j, counted->tokens);
    figures->net_j_per_token = ratio(net_j, counted->tokens);
}

static void measure_resources(const struct summary *summary, struct figures *figures,
                              const struct windows *windows, const struct counted *counted) {
    figures->cpu_s = readings_gain(summary, CHANNEL_PROCESS_CPU, windows);
    figures->major_faults = round(readings_gain(summary, CHANNEL_PROCESS_FAULTS, windows));
    figures->read_bytes = round(readings_gain(summary, CHANNEL_PROCESS_READ, windows));
    figures->rchar_bytes = round(readings_gain(summary, CHANNEL_PROCESS_RCHAR, windows));
    figures->read_bytes_per_token =
        ratio(readings_gain(summary, CHANNEL_PROCESS_READ, &counted->windows), counted->tokens);
    figures->peak_rss_bytes = readings_peak(summary, CHANNEL_PROCESS_RSS, windows);
    figures->peak_rss_anon_bytes = readings_peak(summary, CHANNEL_PROCESS_ANON, windows);
    figures->peak_rss_file_bytes = readings_peak(summary, CHANNEL_PROCESS_FILE, windows);
    figures->peak_gpu_memory_bytes = readings_peak(summary, CHANNEL_PROCESS_GPU_MEMORY, windows);
    figures->rss_high_water_bytes = readings_at_end(summary, CHANNEL_PROCESS_HIGH_WATER, windows);
    figures->peak_cached_delta_bytes = readings_peak(summary, CHANNEL_SYSTEM_CACHED, windows) -
                                       readings_at_start(summary, CHANNEL_SYSTEM_CACHED);
    figures->model_resident_bytes = readings_at_end(summary, CHANNEL_MODEL_RESIDENT, windows);
    figures->peak_model_resident_bytes = fmax(
        readings_peak(summary, CHANNEL_MODEL_RESIDENT, windows), figures->model_resident_bytes);
    figures->peak_temperature_c = readings_peak_temperature_c(summary, windows);
}

void figures_count(struct summary *summary, struct phase *phase) {
    for (size_t i = 0; i < phase->spans.count; i++)
        if (phase->spans.items[i].is_placed)
            ARRAY_PUSH(&phase->windows, phase->spans.items[i].window);
    measure_speed(summary, phase);
}

void figures_measure(struct summary *summary, struct phase *phase) {
    struct counted counted = {0};
    for (size_t i = 0; i < phase->spans.count; i++) {
        const struct span *span = &phase->spans.items[i];
        if (span->is_placed && !isnan(span->tokens)) {
            ARRAY_PUSH(&counted.windows, span->window);
            counted.tokens += span->tokens;
        }
    }
    measure_per_token(summary, phase, &counted);
    stops_withhold_rates(summary, phase);
    measure_resources(summary, &phase->figures, &phase->windows, &counted);
    throttling_measure(summary, phase, &phase->windows);
    free(counted.windows.items);
}
