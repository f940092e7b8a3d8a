// Finds where decode ran, and holds its memory traffic against what that device can deliver.
#include "analysis/bench/bandwidth.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/readings.h"
#include "analysis/work.h"
#include "devices/names.h"

// An engine on a GPU keeps at most one CPU busy. One on the CPU keeps at least half of one busy.
static const double MOST_CPUS_BESIDE_GPU = 1.5, LEAST_WORKING_CPUS = 0.5;
// A GPU that has all layers holds no less than this share of the weights.
static const double LEAST_HELD_SHARE = 0.9;
// Weights of fewer caches than this are in good part read from the cache.
static const double LEAST_CACHES = 2;
// A short probe may fall short of the memory's real speed by this factor.
static const double PROBE_SLACK = 1.1;

#define BANDWIDTH(member) #member, FIGURE_FIELD(struct bandwidth, member)

// clang-format off
const struct figure BANDWIDTH_FIGURES[] = {
    {BANDWIDTH(bytes_per_token), UNIT_BYTES, .help = "The weights that are read for each token."},
    {BANDWIDTH(used_bytes_per_s), UNIT_NUMBER, .help = "The weights that decode reads in a second."},
    {BANDWIDTH(possible_bytes_per_s), UNIT_NUMBER, .help = "What the device's memory can deliver."},
    {BANDWIDTH(used_pct), UNIT_PERCENT, .help = "The share of that which decode used."},
    {0},
};
// clang-format on

static const json_t *survey_of(const struct summary *summary) {
    return json_object_get(summary->recording->run, "survey");
}

double survey_number(const struct summary *summary, const char *key) {
    return json_number_at(survey_of(summary), key);
}

const char *survey_logged(const struct summary *summary, const char *words) {
    for (size_t i = summary->recording->lines.count; i-- > 0;) {
        const char *found = strstr(summary->recording->lines.items[i].text, words);
        if (found)
            return found + strlen(words);
    }
    return "";
}

double survey_allowed_cpus(const struct summary *summary) {
    const json_t *machine = json_object_get(summary->recording->run, "machine");
    double limit =
        fmin(survey_number(summary, "affinity_cpus"), survey_number(summary, "quota_cpus"));
    return isnan(limit) ? json_number_at(machine, "cpu_count") : limit;
}

static const struct phase *decode_phase(const struct summary *summary) {
    return summary->bench->decode.phase ? summary->bench->decode.phase : &summary->total;
}

double decode_cpus(const struct summary *summary) {
    const struct figures *decode = &decode_phase(summary)->figures;
    return decode->cpu_s / decode->duration_s;
}

// llama.cpp and Ollama both log "offloaded 20/33 layers to GPU".
static void read_engines_word(const struct summary *summary, struct placement *placement) {
    char *end;
    double gpu_layers = (double)strtol(survey_logged(summary, "offloaded "), &end, 10);
    double layers = *end == '/' ? (double)strtol(end + 1, &end, 10) : 0;
    bool is_logged = layers > 0 && string_starts(end, " layers to GPU");

    placement->gpu_layers = is_logged ? gpu_layers : NAN;
    placement->layers = is_logged ? layers : NAN;
    placement->gpu_share = is_logged ? gpu_layers / layers : survey_number(summary, "gpu_share");
}

// Returns whether any GPU or NPU did the work, be it a card or not.
static bool find_cards(const struct summary *summary, struct placement *placement) {
    bool has_worked = false;
    double new_bytes = 0;
    for (size_t i = 0; i < summary->rails.count; i++) {
        const struct rail *rail = &summary->rails.items[i];
        const struct channel *channel = rail->series.channel;
        bool is_card = channel_is_of_card(channel) && !strchr(rail->name, '-');
        if (is_card && rail->use == USE_IDLE)
            placement->idle_card = rail;
        if (channel->component != COMPONENT_GPU && channel->component != COMPONENT_NPU)
            continue;
        if (rail->use != USE_UNCLEAR && !work_was_done_by(summary, rail))
            continue;

        has_worked = true;
        if (is_card) {
            placement->card = rail;
            placement->cards++;
            new_bytes += work_signs_of(summary, rail).new_bytes;
        }
    }

    // A server that was running may have filled the card's memory before we began.
    const struct recording *recording = summary->recording;
    bool was_started = recording->command.count && !recording->subject.is_outside;
    placement->gpu_bytes = decode_phase(summary)->figures.peak_gpu_memory_bytes;
    if (!(placement->gpu_bytes > 0))
        placement->gpu_bytes = was_started && new_bytes > 0 ? new_bytes : NAN;
    return has_worked;
}

static bool has_unseen_gpu(const struct summary *summary) {
    const struct absences *absences = &summary->recording->absences;
    for (size_t i = 0; i < absences->count; i++)
        if (absences->items[i].component == COMPONENT_GPU)
            return true;
    return false;
}

// No one sign shows that all of the model is on the GPU. The engine counts a layer whose experts
// are on the CPU, a long context fills the GPU's memory too, and one thread can run a few layers.
static enum decode_device judge_gpu(const struct summary *summary,
                                    const struct placement *placement) {
    if (placement->gpu_share < 1 || placement->lacks_weights)
        return DECODE_SPLIT;

    int signs = (placement->gpu_share >= 1) + (decode_cpus(summary) < MOST_CPUS_BESIDE_GPU) +
                (placement->gpu_bytes >= LEAST_HELD_SHARE * survey_number(summary, "weight_bytes"));
    return signs >= 2 ? DECODE_ON_GPU : DECODE_UNKNOWN;
}

static enum decode_device judge_cpu(const struct summary *summary) {
    double least_cpus = LEAST_WORKING_CPUS * fmin(1, survey_allowed_cpus(summary));
    if (has_unseen_gpu(summary))
        least_cpus = MOST_CPUS_BESIDE_GPU;
    return decode_cpus(summary) >= least_cpus ? DECODE_ON_CPU : DECODE_UNKNOWN;
}

struct placement placement_find(const struct summary *summary) {
    struct placement placement = {0};
    read_engines_word(summary, &placement);
    bool has_gpu_worked = find_cards(summary, &placement);
    placement.lacks_weights =
        placement.gpu_bytes < LEAST_HELD_SHARE * survey_number(summary, "weight_bytes");

    // Some builds of llama.cpp log offloaded layers although they have no GPU.
    if (placement.gpu_share == 0)
        placement.device = DECODE_ON_CPU;
    else if (has_gpu_worked || survey_number(summary, "gpu_share") > 0)
        placement.device = judge_gpu(summary, &placement);
    else
        placement.device = judge_cpu(summary);
    return placement;
}

// NVML gives half of the memory's data rate as its clock, whatever the kind of memory.
static double card_bytes_per_s(const struct summary *summary, const struct rail *card) {
    const json_t *devices = json_object_get(summary->recording->run, "devices");
    const json_t *device = json_object_get(devices, card->name);
    if (json_text_at(device, "mig_uuids")) // a slice has only a part of the bus
        return NAN;

    char *name = string_format("%s.memory_clock_mhz", card->name);
    struct series clock = recording_series(summary->recording, name);
    free(name);

    double mhz = readings_range(&clock, &decode_phase(summary)->windows).median;
    return 2 * mhz * 1e6 * json_number_at(device, "memory_bus_bits") / 8;
}

// This and the next return why their figure is unknown, or NULL.
static const char *find_possible(const struct summary *summary, const struct placement *placement,
                                 double *bytes_per_s) {
    if (placement->device == DECODE_UNKNOWN)
        return "The recording does not show which device ran the model's layers.";
    if (placement->device == DECODE_SPLIT)
        return "The model is split between the GPU and the CPU, whose memories differ in speed.";

    if (placement->device == DECODE_ON_CPU) {
        *bytes_per_s = survey_number(summary, "probe_bytes_per_s");
        if (isnan(survey_number(summary, "probe_threads")))
            return "The bench ended before it had measured the speed of the memory.";
        if (isnan(*bytes_per_s))
            return "Too little memory or CPU time was free to measure the speed of the memory.";
        return NULL;
    }

    if (placement->cards > 1)
        return "The model is spread over several GPUs, which may work in turn or together.";
    *bytes_per_s = placement->card ? card_bytes_per_s(summary, placement->card) : NAN;
    return isnan(*bytes_per_s) ? "The GPU's driver does not tell the speed of its memory." : NULL;
}

static const char *find_used(const struct summary *summary, struct bandwidth *bandwidth) {
    if (!summary->bench->decode.phase)
        return "The decode test has no result.";
    if (!survey_of(summary))
        return "The bench ended before it had read the model's file.";
    if (isnan(bandwidth->bytes_per_token))
        return "The model's GGUF file was not found or could not be read. Name it with --model.";
    if (json_true_at(survey_of(summary), "is_speculative"))
        return "Speculative decoding makes several tokens from one reading of the weights.";

    if (bandwidth->device == DECODE_ON_CPU &&
        bandwidth->bytes_per_token < LEAST_CACHES * survey_number(summary, "cache_bytes"))
        return "The model is so small that much of it is read from the processor's cache.";

    bandwidth->used_bytes_per_s = bandwidth->bytes_per_token * summary->bench->decode.tokens_per_s;
    return NULL;
}

struct bandwidth bandwidth_measure(const struct summary *summary,
                                   const struct placement *placement) {
    struct bandwidth bandwidth = {survey_number(summary, "bytes_per_token"), NAN, NAN, NAN,
                                  placement->device};
    const char *why_no_used = find_used(summary, &bandwidth);
    const char *why_no_possible =
        find_possible(summary, placement, &bandwidth.possible_bytes_per_s);
    bandwidth.reason = why_no_used ? why_no_used : why_no_possible;

    // Decode is itself a measurement of the memory, and may be the better one.
    double share = bandwidth.used_bytes_per_s / bandwidth.possible_bytes_per_s;
    if (share > (placement->device == DECODE_ON_CPU ? PROBE_SLACK : 1)) {
        bandwidth.used_bytes_per_s = bandwidth.possible_bytes_per_s = NAN;
        bandwidth.reason = "Decode was faster than the memory seemed to allow. A cache or "
                           "speculative decoding helped it, or other work slowed our measurement.";
    } else if (share > 1) {
        bandwidth.possible_bytes_per_s = bandwidth.used_bytes_per_s;
    }

    bandwidth.used_pct = 100 * (bandwidth.used_bytes_per_s / bandwidth.possible_bytes_per_s);
    return bandwidth;
}
