// Looks in a bench's recording for what held its speed down. No finding is made without evidence.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/bench/bandwidth.h"
#include "analysis/checks/checks.h"
#include "analysis/readings.h"
#include "devices/names.h"

// From this share of the bandwidth on, little is left to gain. A CPU's figure is measured, but a
// GPU's is a peak that no program reaches.
static const double BOUND_CPU_PCT = 70, BOUND_GPU_PCT = 60;
// Storage is some fifty times slower than memory, so a small share of the weights costs much time.
static const double PAGED_SHARE = 0.005, LEAST_PAGED_BYTES_PER_TOKEN = 256 * KIB;
// Swap that is compressed in memory causes faults, but no reads.
static const double LEAST_FAULTS_PER_TOKEN = 100;
// The share of a test for which a flag must be up. A GPU often touches its power limit briefly.
static const double CAPPED_SHARE = 0.5, FAULTY_SHARE = 0.1;
// A device that regulates its power stays this close to its limit.
static const double LIMIT_TOLERANCE = 0.03;
// Below this a falling speed has another cause than heat. Sensors waver by less than the second.
static const double HOT_C = 70, WARMER_C = 3;

struct inquiry {
    const struct summary *summary;
    const struct phase *decode;
    struct placement placement;
    struct diagnosis *diagnosis;
};

// Takes over the evidence and the advice.
static void add_fault(struct inquiry *inquiry, const char *code, const char *verdict,
                      char *evidence, char *advice) {
    ARRAY_PUSH(&inquiry->diagnosis->findings,
               (struct finding){code, verdict, evidence, advice, .is_fault = true});
}

static bool uses_cpu(const struct inquiry *inquiry) {
    return inquiry->placement.device == DECODE_ON_CPU || inquiry->placement.device == DECODE_SPLIT;
}

static void check_paging(struct inquiry *inquiry) {
    const struct figures *decode = &inquiry->decode->figures;
    double least_bytes = fmax(LEAST_PAGED_BYTES_PER_TOKEN,
                              PAGED_SHARE * inquiry->diagnosis->bandwidth.bytes_per_token);
    double faults_per_token = decode->major_faults / decode->tokens;

    char *evidence;
    if (decode->read_bytes_per_token >= least_bytes)
        evidence = string_format("During decode the server read %s from storage for each token. A "
                                 "model that stays in memory needs no reads.",
                                 show_bytes(decode->read_bytes_per_token).text);
    else if (faults_per_token >= LEAST_FAULTS_PER_TOKEN)
        evidence = string_format("During decode the server waited for %.0f pages of memory to be "
                                 "brought back for each token.",
                                 faults_per_token);
    else
        return;

    add_fault(inquiry, "paging", "The model is paging from disk", evidence,
              string_copy("Free some memory or raise the server's memory limit. Otherwise use a "
                          "smaller quantization or a shorter context."));
}

static void check_layers(struct inquiry *inquiry) {
    const struct placement *placement = &inquiry->placement;
    if (placement->device != DECODE_SPLIT)
        return;

    char *evidence;
    if (placement->gpu_layers < placement->layers)
        evidence = string_format("The engine put %.0f of the model's %.0f layers on the GPU.",
                                 placement->gpu_layers, placement->layers);
    else if (placement->gpu_share < 1)
        evidence = string_format("The engine put %.0f%% of the model on the GPU.",
                                 floor(100 * placement->gpu_share));
    else
        evidence = string_format("The server held %s on the GPU, and the model's weights are %s.",
                                 show_bytes(placement->gpu_bytes).text,
                                 show_bytes(survey_number(inquiry->summary, "weight_bytes")).text);

    add_fault(inquiry, "layers_on_cpu", "Layers are left on the CPU", evidence,
              string_copy("Put all layers on the GPU (llama-server's -ngl 99). If they do not fit, "
                          "use a smaller quantization or a shorter context."));
}

// The log also tells a default, so it comes before the command line.
static double count_threads(const struct summary *summary) {
    static const char *const prefixes[] = {"system_info: n_threads = ", " NumThreads:"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        long threads = strtol(survey_logged(summary, prefixes[i]), NULL, 10);
        if (threads > 0)
            return (double)threads;
    }
    return survey_number(summary, "threads");
}

static void check_threads(struct inquiry *inquiry) {
    const struct summary *summary = inquiry->summary;
    double threads = count_threads(summary), cpus = survey_allowed_cpus(summary);
    if (!uses_cpu(inquiry) || !(threads > ceil(cpus)))
        return;

    const char *limit = "the machine has";
    if (cpus == survey_number(summary, "quota_cpus"))
        limit = "its cgroup's quota allows";
    else if (cpus <
             json_number_at(json_object_get(summary->recording->run, "machine"), "cpu_count"))
        limit = "its affinity allows";

    add_fault(inquiry, "too_many_threads", "Too many threads",
              string_format("The server ran %.0f threads, but %s only %g CPU%s, so the threads "
                            "had to wait for each other.",
                            threads, limit, round(100 * cpus) / 100, cpus == 1 ? "" : "s"),
              string_format("Use at most %.0f, with llama-server's -t or Ollama's num_thread.",
                            fmax(1, floor(cpus))));
}

static void check_other_load(struct inquiry *inquiry) {
    const struct summary *summary = inquiry->summary;
    double other_cpus = conditions_other_cpus(summary, &inquiry->decode->windows);
    double cpus = json_number_at(json_object_get(summary->recording->run, "machine"), "cpu_count");
    if (!uses_cpu(inquiry) || !(other_cpus + decode_cpus(summary) > 0.9 * cpus))
        return;

    add_fault(inquiry, "other_load", "Other programs took the CPU",
              string_format("During decode they kept %.1f of the %.0f CPUs busy, and the server "
                            "got %.1f.",
                            other_cpus, cpus, decode_cpus(summary)),
              string_copy("Close the other programs, and run the bench again."));
}

static bool is_of_spare_card(const struct summary *summary, const char *channel) {
    for (size_t i = 0; i < summary->rails.count; i++) {
        const struct rail *rail = &summary->rails.items[i];
        const char *rest = string_after(channel, rail->name);
        if (rail_is_spare(rail) && rest && *rest == '.')
            return true;
    }
    return false;
}

// What a device's own flags say of a cause during a test, or NULL. A flag for a normal condition
// counts only if it is that of a power limit.
static char *describe_flag(const struct summary *summary, const struct phase *phase,
                           enum slowdown_cause cause) {
    for (size_t i = 0; phase && i < phase->figures.throttles.count; i++) {
        const struct throttle *throttle = &phase->figures.throttles.items[i];
        double share = fmin(1, throttle->seconds / phase->figures.duration_s);
        bool counts = throttle->advice ? share >= FAULTY_SHARE
                                       : cause == CAUSE_POWER_CAP && share >= CAPPED_SHARE;

        if (throttle->cause == cause && !isnan(throttle->seconds) && counts &&
            !is_of_spare_card(summary, throttle->channel))
            return string_format("%.*s reported \"%s\" for %.0f%% of %s.",
                                 (int)strcspn(throttle->channel, "."), throttle->channel,
                                 throttle->reason, 100 * share, phase->name);
    }
    return NULL;
}

static char *describe_any_flag(const struct summary *summary, enum slowdown_cause cause) {
    const struct bench *bench = summary->bench;
    const struct phase *phases[] = {bench->decode.phase, bench->prefill.phase, bench->repeat.phase};
    char *evidence = NULL;
    for (size_t i = 0; !evidence && i < COUNT_OF(phases); i++)
        evidence = describe_flag(summary, phases[i], cause);
    return evidence;
}

// For the devices that have a limit, but no flag for it.
static char *describe_power_at_limit(const struct inquiry *inquiry) {
    const struct rails *rails = &inquiry->summary->rails;
    const struct figures *decode = &inquiry->decode->figures;
    for (size_t i = 0; i < rails->count; i++) {
        const struct rail *rail = &rails->items[i];
        double limit_w = uses_cpu(inquiry) ? rail->series.channel->sustained_limit_w : 0;
        if (channel_is_of_card(rail->series.channel) && !rail_is_spare(rail))
            limit_w = rail->limit_w;

        double watts = decode->rail_j[i] / decode->duration_s;
        if (fabs(watts - limit_w) < LIMIT_TOLERANCE * limit_w)
            return string_format("%s drew %s W during decode, and its limit is %s W.", rail->name,
                                 show_number(watts).text, show_number(limit_w).text);
    }
    return NULL;
}

// Only decode counts, since a healthy GPU reaches its limit in prefill.
static void check_power_cap(struct inquiry *inquiry) {
    char *evidence = describe_flag(inquiry->summary, inquiry->decode, CAUSE_POWER_CAP);
    if (!evidence)
        evidence = describe_power_at_limit(inquiry);
    if (evidence)
        add_fault(inquiry, "power_cap", "Held back by a power cap", evidence,
                  string_copy("If the cooling and the supply allow it, raise the power limit or "
                              "choose a faster power mode. Joules per token may then rise."));
}

static void check_voltage(struct inquiry *inquiry) {
    char *evidence = describe_any_flag(inquiry->summary, CAUSE_UNDER_VOLTAGE);
    if (evidence)
        add_fault(inquiry, "under_voltage", "The power supply is too weak", evidence,
                  string_copy("Use a stronger power supply, or a shorter and thicker cable."));
}

// The sum of the clocks of the processors of one kind, or 0.
static double clocks_mhz(const struct summary *summary, const struct phase *phase,
                         enum component component) {
    double sum_mhz = 0;
    struct series series;
    for (size_t i = 0; recording_series_at(summary->recording, i, &series); i++)
        if (series.channel->component == component &&
            string_ends_any(series.channel->name, ".clock_mhz .requested_clock_mhz"))
            sum_mhz += fmax(0, readings_range(&series, &phase->windows).median);
    return sum_mhz;
}

// Without a flag, the repeated test must be slower, hotter and at a clock that explains it.
static char *describe_warming(const struct inquiry *inquiry) {
    const struct summary *summary = inquiry->summary;
    const struct bench *bench = summary->bench;
    if (!bench->has_drifted || bench->drift_pct > 0)
        return NULL;

    const struct phase *first = bench->prefill.phase, *last = bench->repeat.phase;
    double first_c = first->figures.peak_temperature_c, last_c = last->figures.peak_temperature_c;
    enum component component = inquiry->placement.card ? COMPONENT_GPU : COMPONENT_CPU;
    double clock_pct =
        100 * (clocks_mhz(summary, last, component) / clocks_mhz(summary, first, component) - 1);
    if (!(last_c >= fmax(HOT_C, first_c + WARMER_C) && clock_pct <= bench->drift_pct / 3))
        return NULL;

    return string_format("At the end %s was %.0f%% slower and the clock %.0f%% lower, and the "
                         "temperature had risen to %.0f °C.",
                         first->name, -bench->drift_pct, -clock_pct, last_c);
}

static void check_heat(struct inquiry *inquiry) {
    char *evidence = describe_any_flag(inquiry->summary, CAUSE_HEAT);
    if (!evidence)
        evidence = describe_warming(inquiry);
    if (evidence)
        add_fault(inquiry, "heat", "Slowed down by heat", evidence,
                  string_copy("Improve the cooling. `infermeter soak` shows the speed that the "
                              "machine can sustain as it is."));
}

static struct finding describe_bound(const struct inquiry *inquiry) {
    const struct bandwidth *bandwidth = &inquiry->diagnosis->bandwidth;
    double most_tokens_per_s = bandwidth->possible_bytes_per_s / bandwidth->bytes_per_token;
    return (struct finding){
        "bandwidth", "Bound by memory bandwidth",
        string_format("Each token reads %s of weights, so this memory allows at most %s tokens/s. "
                      "Decode reached %.0f%% of that.",
                      show_bytes(bandwidth->bytes_per_token).text,
                      show_number(most_tokens_per_s).text, bandwidth->used_pct),
        string_copy("Use a smaller quantization or model, or faster memory. More threads or a "
                    "higher clock will gain little.")};
}

static struct finding describe_no_cause(const struct bandwidth *bandwidth) {
    struct finding finding = {"no_cause", "No cause found"};
    if (bandwidth->reason) {
        finding.evidence = string_format("No fault was seen, and the share of the memory "
                                         "bandwidth is unknown. %s",
                                         bandwidth->reason);
        return finding;
    }

    finding.evidence = string_format("No fault was seen, and decode used only %.0f%% of the memory "
                                     "bandwidth. Computation may be the limit.",
                                     bandwidth->used_pct);
    if (bandwidth->device == DECODE_ON_CPU)
        finding.advice = string_copy("Try another number of threads or another quantization, or "
                                     "an engine that was built for this processor.");
    return finding;
}

// It may well be meant so, and is therefore no fault.
static void check_idle_card(struct inquiry *inquiry) {
    const struct placement *placement = &inquiry->placement;
    if (placement->device != DECODE_ON_CPU || !placement->idle_card)
        return;

    ARRAY_PUSH(&inquiry->diagnosis->findings,
               (struct finding){"gpu_unused", "The GPU was not used",
                                string_format("%s was idle while the CPU ran the model.",
                                              placement->idle_card->name),
                                string_copy("Use an engine that was built for this GPU, and put "
                                            "the layers on it (llama-server's -ngl 99).")});
}

// The faults come in the order of how much they usually cost.
static void inquire(struct inquiry *inquiry) {
    struct diagnosis *diagnosis = inquiry->diagnosis;
    const struct bandwidth *bandwidth = &diagnosis->bandwidth;
    bool is_bound =
        bandwidth->used_pct >= (bandwidth->device == DECODE_ON_CPU ? BOUND_CPU_PCT : BOUND_GPU_PCT);

    check_paging(inquiry);
    check_layers(inquiry);
    if (!is_bound)
        check_threads(inquiry);
    check_voltage(inquiry);
    check_heat(inquiry);

    // Like spare threads, these cost nothing while decode waits for the memory anyway.
    if (is_bound) {
        ARRAY_PUSH(&diagnosis->findings, describe_bound(inquiry));
    } else {
        check_power_cap(inquiry);
        check_other_load(inquiry);
    }

    check_idle_card(inquiry);
}

void diagnosis_make(struct summary *summary) {
    struct diagnosis *diagnosis = &summary->bench->diagnosis;
    struct inquiry inquiry = {summary, summary->bench->decode.phase, .diagnosis = diagnosis};

    // Our sensors say nothing about a server on another machine.
    if (summary->recording->subject.remote_through) {
        diagnosis->bandwidth =
            (struct bandwidth){NAN, NAN, NAN, NAN, .reason = "The server is on another machine."};
    } else {
        inquiry.placement = placement_find(summary);
        diagnosis->bandwidth = bandwidth_measure(summary, &inquiry.placement);

        if (inquiry.decode)
            inquire(&inquiry);
        else if (summary->recording->requests.info) // it loaded, but threads can stall any test
            check_threads(&inquiry);
    }

    if (diagnosis->findings.count == 0)
        ARRAY_PUSH(&diagnosis->findings, describe_no_cause(&diagnosis->bandwidth));
}

void diagnosis_free(struct diagnosis *diagnosis) {
    for (size_t i = 0; i < diagnosis->findings.count; i++) {
        free(diagnosis->findings.items[i].evidence);
        free(diagnosis->findings.items[i].advice);
    }
    free(diagnosis->findings.items);
}
