// The table of a phase's figures, and how they are worked out.
#include "analysis/figures.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/checks/checks.h"
#include "analysis/readings.h"
#include "analysis/throttling.h"
#include "base/stats.h"

#define FIGURE(member) #member, FIGURE_FIELD(struct figures, member)

// The order of the rows is that of the keys in JSON and the columns in CSV, so add new ones last.
// clang-format off
const struct figure PHASE_FIGURES[] = {
    {FIGURE(duration_s), UNIT_SECONDS, "time", LESS_IS_BETTER, "The time taken.",
     .metric = "duration_seconds", .column = 1,
     .compare = {.topic = "time", .title = "Time", .resolution = 0.001}},
    {FIGURE(tokens), UNIT_COUNT, "tokens", NOT_COMPARED, "The number of tokens counted.",
     .metric = "tokens", .column = 2, .is_detail = true},
    {FIGURE(tokens_per_s), UNIT_NUMBER, "tokens/s", MORE_IS_BETTER,
     "All tokens divided by the time that they took.", .metric = "tokens_per_second", .column = 3,
     .compare = {.topic = "speed", .title = "Speed in tokens per second",
                 .more = "faster", .less = "slower"}},
    {FIGURE(tokens_per_s_stddev), UNIT_NUMBER, .help = "The standard deviation of the spans' speeds.",
     .metric = "tokens_per_second_stddev", .is_margin = true},

    {FIGURE(energy_j), UNIT_JOULES, "energy", LESS_IS_BETTER, "The energy of the rails in scope.",
     .metric = "energy_joules", .column = 5, .is_detail = true, .is_energy = true,
     .compare = {.topic = "energy", .title = "Energy"}},
    {FIGURE(energy_error_j), UNIT_JOULES, .help = "Half the width of the energy's 95% interval.",
     .metric = "energy_error_joules", .is_margin = true, .is_energy = true},
    {FIGURE(power_w), UNIT_WATTS, "watts", NOT_COMPARED, "The mean power of the rails in scope.",
     .metric = "power_watts", .column = 6, .is_energy = true},
    {FIGURE(j_per_token), UNIT_NUMBER, "J/token", LESS_IS_BETTER, "The energy per token.",
     .metric = "joules_per_token", .column = 4, .is_energy = true,
     .compare = {.topic = "energy", .title = "Energy in joules per token"}},
    {FIGURE(net_j_per_token), UNIT_NUMBER, .help = "The energy per token above the idle power.",
     .metric = "net_joules_per_token", .is_energy = true},
    {FIGURE(peak_temperature_c), UNIT_CELSIUS, "°C", NOT_COMPARED,
     "The highest temperature of any processor.",
     .metric = "peak_temperature_celsius", .column = 7},

    {FIGURE(cpu_s), UNIT_SECONDS, .help = "The CPU time of the command or its server.",
     .metric = "cpu_seconds"},
    {FIGURE(major_faults), UNIT_COUNT, .help = "The page faults that had to wait for storage."},
    {FIGURE(read_bytes), UNIT_BYTES, "disk read", NOT_COMPARED,
     "The bytes that the command or its server read from storage.",
     .metric = "read_bytes", .column = 9},
    {FIGURE(rchar_bytes), UNIT_BYTES, .help = "The bytes that it read, from the page cache too."},
    {FIGURE(read_bytes_per_token), UNIT_BYTES_PER_TOKEN, "MiB/token", NOT_COMPARED,
     "The bytes read from storage per token.", .column = 11, .shown_from = MIB / 200},

    // The kernel counts resident pages in batches, which limits the resolution.
    {FIGURE(peak_rss_bytes), UNIT_BYTES, "memory", LESS_IS_BETTER,
     "The most resident memory of the command or its server.",
     .metric = "peak_rss_bytes", .column = 8,
     .compare = {.topic = "memory", .title = "Peak memory", .resolution = MIB}},
    {FIGURE(peak_rss_anon_bytes), UNIT_BYTES, .help = "The most resident memory of its own."},
    {FIGURE(peak_rss_file_bytes), UNIT_BYTES, .help = "The most resident memory that maps files."},
    {FIGURE(rss_high_water_bytes), UNIT_BYTES,
     .help = "The kernel's own peak of resident memory, from the start to the end of the phase."},
    {FIGURE(peak_gpu_memory_bytes), UNIT_BYTES, "GPU memory", LESS_IS_BETTER,
     "The most GPU memory of the command or its server.",
     .metric = "peak_gpu_memory_bytes", .column = 10,
     .compare = {.topic = "memory", .title = "Peak GPU memory", .resolution = 2 * MIB}},
    {FIGURE(peak_cached_delta_bytes), UNIT_BYTES,
     .help = "The most that the page cache grew after the command started."},
    {FIGURE(peak_model_resident_bytes), UNIT_BYTES,
     .help = "The most of the model that was in the page cache.",
     .metric = "peak_model_resident_bytes"},
    {FIGURE(model_resident_bytes), UNIT_BYTES,
     .help = "How much of the model was in the page cache at the end."},

    {FIGURE(cost_per_million_tokens), UNIT_NUMBER, "cost/Mtoken", LESS_IS_BETTER,
     "The electricity for a million tokens, in the currency of --price.",
     .metric = "cost_per_million_tokens", .is_energy = true,
     .compare = {.topic = "cost", .title = "Cost of a million tokens",
                 .more = "dearer", .less = "cheaper"}},

    {FIGURE(gpu_s), UNIT_SECONDS, "GPU time", NOT_COMPARED,
     "The time for which an AMD or Intel GPU worked for the command or its server.",
     .metric = "gpu_seconds", .is_detail = true},
    {FIGURE(dram_bytes_per_s), UNIT_BYTES, "DRAM/s", NOT_COMPARED,
     "The bytes that the whole machine moved to and from its memory in a second.",
     .metric = "dram_bytes_per_second"},
    {0},
};
// clang-format on

double figures_shown_value(const struct phase *phase, const struct figure *figure) {
    double value = figure_value(figure, &phase->figures);

    // A very short command may end before any reading, and then only the kernel knows its peak.
    if (phase->role == ROLE_TOTAL && string_equal(figure->key, "peak_rss_bytes"))
        return fmax(value, phase->figures.rss_high_water_bytes);
    return value;
}

// The spans that have both a place and a count: only those can give a figure per token.
struct counted {
    struct windows windows;
    double tokens;
};

static double ratio(double amount, double per) {
    return per > 0 ? amount / per : NAN;
}

void figures_count(struct summary *summary, struct phase *phase) {
    struct figures *figures = &phase->figures;
    struct numbers rates = {0};
    double tokens = 0, counted_s = 0;
    size_t counted = 0;
    bool has_spread = true;

    for (size_t i = 0; i < phase->spans.count; i++) {
        const struct span *span = &phase->spans.items[i];
        if (span->is_placed)
            ARRAY_PUSH(&phase->windows, span->window);
        figures->duration_s += span->duration_s;
        has_spread &= !span->is_averaged;

        double rate = span->tokens_per_s;
        if (!isnan(span->tokens)) {
            rate = ratio(span->tokens, span->duration_s);
            tokens += span->tokens;
            counted_s += span->duration_s;
            counted++;
        }
        if (!isnan(rate))
            ARRAY_PUSH(&rates, rate);
    }

    if (summary->timeline.has_parallel_spans && phase->windows.count < phase->spans.count)
        figures->duration_s = NAN;
    figures->tokens = counted ? tokens : NAN;
    figures->tokens_per_s = counted ? ratio(tokens, counted_s) : numbers_mean(&rates);
    figures->tokens_per_s_stddev = has_spread ? numbers_stddev(&rates) : NAN;
    free(rates.items);

    if (counted && counted < phase->spans.count)
        warn(&summary->warnings, WARNING_INFERRED, phase->name,
             "%zu of its %zu spans have no token count, which happens when the command is stopped "
             "in the middle of one. Its speed and joules per token come from the other spans.",
             phase->spans.count - counted, phase->spans.count);
}

static void measure_per_token(struct summary *summary, struct phase *phase,
                              const struct counted *counted) {
    const struct rails *rails = &summary->rails;
    struct figures *figures = &phase->figures;
    figures->power_w = ratio(figures->energy_j, windows_length_s(&phase->windows));

    double counted_j = rails_energy_j(rails, counted->windows.items, counted->windows.count);
    bool has_energy = figures->energy_j > 0 && counted_j > 0;
    if (!has_energy || !check_scope_in_phase(summary, phase, &counted->windows))
        counted_j = NAN;

    // Energy clearly below the baseline means that the baseline was not idle.
    double above_idle_j = counted_j - summary->idle_power_w * windows_length_s(&counted->windows);
    double net_j = above_idle_j >= -figures->energy_error_j ? fmax(0, above_idle_j) : NAN;
    figures->j_per_token = ratio(counted_j, counted->tokens);
    figures->net_j_per_token = ratio(net_j, counted->tokens);
}

// An engine on an NVIDIA card may open the built-in GPU too. That alone is not its GPU memory.
static double peak_gpu_memory_bytes(const struct summary *summary, const struct windows *windows) {
    double nvidia_bytes = readings_peak(summary, CHANNEL_PROCESS_GPU_MEMORY, windows);
    double other_bytes = readings_peak(summary, CHANNEL_PROCESS_DRM_MEMORY, windows);
    if (!isnan(nvidia_bytes))
        return nvidia_bytes + fmax(0, other_bytes);

    for (size_t i = 0; i < summary->rails.count; i++) {
        const struct rail *rail = &summary->rails.items[i];
        if (string_starts(rail->name, "gpu") && !rail_is_spare(rail))
            return NAN;
    }
    return other_bytes;
}

static void measure_resources(const struct summary *summary, struct figures *figures,
                              const struct windows *windows, const struct counted *counted) {
    figures->cpu_s = readings_gain(summary, CHANNEL_PROCESS_CPU, windows);
    figures->gpu_s = readings_gain(summary, CHANNEL_PROCESS_GPU, windows);
    figures->dram_bytes_per_s = readings_unfiltered_mean(summary, CHANNEL_DRAM_READS, windows) +
                                readings_unfiltered_mean(summary, CHANNEL_DRAM_WRITES, windows);
    figures->major_faults = round(readings_gain(summary, CHANNEL_PROCESS_FAULTS, windows));
    figures->read_bytes = round(readings_gain(summary, CHANNEL_PROCESS_READ, windows));
    figures->rchar_bytes = round(readings_gain(summary, CHANNEL_PROCESS_RCHAR, windows));
    figures->read_bytes_per_token =
        ratio(readings_gain(summary, CHANNEL_PROCESS_READ, &counted->windows), counted->tokens);

    figures->peak_rss_bytes = readings_peak(summary, CHANNEL_PROCESS_RSS, windows);
    figures->peak_rss_anon_bytes = readings_peak(summary, CHANNEL_PROCESS_ANON, windows);
    figures->peak_rss_file_bytes = readings_peak(summary, CHANNEL_PROCESS_FILE, windows);
    figures->peak_gpu_memory_bytes = peak_gpu_memory_bytes(summary, windows);
    figures->rss_high_water_bytes = readings_at_end(summary, CHANNEL_PROCESS_HIGH_WATER, windows);

    figures->peak_cached_delta_bytes = readings_peak(summary, CHANNEL_SYSTEM_CACHED, windows) -
                                       readings_at_start(summary, CHANNEL_SYSTEM_CACHED);
    figures->model_resident_bytes = readings_at_end(summary, CHANNEL_MODEL_RESIDENT, windows);
    figures->peak_model_resident_bytes = fmax(
        readings_peak(summary, CHANNEL_MODEL_RESIDENT, windows), figures->model_resident_bytes);
    figures->peak_temperature_c = readings_peak_temperature_c(summary, windows);
}

double figures_cost_per_million(const struct summary *summary, double j_per_token) {
    const double j_per_kwh = 3.6e6, price = summary->recording->settings.price_per_kwh;
    return price > 0 ? 1e6 * j_per_token / j_per_kwh * price : NAN;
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
    figures_withhold_paused(summary, phase);
    phase->figures.cost_per_million_tokens =
        figures_cost_per_million(summary, phase->figures.j_per_token);
    measure_resources(summary, &phase->figures, &phase->windows, &counted);
    throttling_measure(summary, phase, &phase->windows);
    free(counted.windows.items);
}
