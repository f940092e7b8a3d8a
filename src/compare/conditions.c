#include "compare/conditions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/readings.h"

static void put_known(json_t *facts, const char *key, const char *text) {
    if (text && *text)
        json_put_text(facts, key, text);
}

static json_t *read_machine(const json_t *run) {
    static const char *const keys[] = {"board", "cpu", "architecture", "system", "kernel"};
    const json_t *machine = json_object_get(run, "machine");
    json_t *facts = json_object(), *device;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        put_known(facts, keys[i], json_text_at(machine, keys[i]));
    struct text text = {0};
    if (json_number_at(machine, "cpu_count") > 0)
        text_addf(&text, "%.0f", json_number_at(machine, "cpu_count"));
    put_known(facts, "CPU count", text.data);
    // To two digits: the kernel's own share differs from boot to boot.
    double memory_gib = json_number_at(machine, "memory_bytes") / GIB;
    text_clear(&text);
    if (memory_gib > 0)
        text_addf(&text, "%.*f GiB", memory_gib < 10, memory_gib);
    put_known(facts, "memory", text.data);
    const char *name;
    json_object_foreach (json_object_get(run, "devices"), name, device) {
        text_clear(&text);
        text_addf(&text, "%s driver", name);
        put_known(facts, name, json_text_at(device, "model"));
        put_known(facts, text.data, json_text_at(device, "driver"));
    }
    free(text.data);
    return facts;
}

static json_t *read_clock_settings(const struct summary *summary) {
    const json_t *run = summary->recording->run, *machine = json_object_get(run, "machine");
    const json_t *tuner = json_object_get(json_object_get(run, "devices"), "penguinburner");
    json_t *facts = json_object(), *setting;
    put_known(facts, "governors", json_text_at(machine, "governors"));
    put_known(facts, "power source", json_text_at(machine, "power_source"));
    put_known(facts, "GPU profile", json_text_at(tuner, "profile"));
    struct text locks = {0};
    size_t index;
    json_array_foreach (json_object_get(json_object_get(run, "clocks"), "settings"), index, setting)
        if (json_text_at(setting, "device") && json_number_at(setting, "locked_mhz") > 0)
            text_addf(&locks, "%s%s at %g MHz", locks.length ? ", " : "",
                      json_text_at(setting, "device"), json_number_at(setting, "locked_mhz"));
    put_known(facts, "lock", locks.data);
    free(locks.data);
    return facts;
}

static json_t *read_soak_plan(const struct recording *recording) {
    const json_t *plan = recording_soak_plan(recording);
    json_t *facts = json_object(), *count;
    struct text length = {0}, sets = {0};
    if (json_number_at(plan, "requests") > 0)
        text_addf(&length, "%.0f requests", json_number_at(plan, "requests"));
    else
        text_add(&length, show_seconds(json_number_at(plan, "duration_s")).text);
    const char *name;
    json_object_foreach (json_object_get(plan, "sets"), name, count)
        text_addf(&sets, "%s%.0f from %s", sets.length ? ", " : "", json_number_value(count), name);
    put_known(facts, "length", length.data);
    put_known(facts, "prompts", sets.data);
    free(length.data);
    free(sets.data);
    return facts;
}

static bool was_idle(const struct summary *summary, const char *channel) {
    char *name = string_format("%.*s.load_pct", (int)strcspn(channel, "."), channel);
    double highest_pct = readings_peak(summary, name, &summary->total.windows);
    free(name);
    return highest_pct < 50;
}

// The highest, since a mean would also tell how much of the time the device had work.
static double top_clock_mhz(const struct summary *summary, enum component component) {
    double measured_mhz = NAN, requested_mhz = NAN;
    struct series series;
    for (size_t i = 0; recording_series_at(summary->recording, i, &series); i++) {
        const char *name = series.channel->name;
        bool is_measured = string_ends(name, ".clock_mhz");
        if (series.channel->component != component ||
            !(is_measured || string_ends(name, ".requested_clock_mhz")) || was_idle(summary, name))
            continue;
        double *top_mhz = is_measured ? &measured_mhz : &requested_mhz;
        *top_mhz = fmax(*top_mhz, readings_range(&series, &summary->total.windows).max);
    }
    return isnan(measured_mhz) ? requested_mhz : measured_mhz;
}

// A recording that names no subject summed the memory of its processes as it came.
static bool counts_shared_pages_twice(const struct recording *recording) {
    struct series processes = recording_series(recording, "process.count");
    bool has_several = false;
    for (size_t i = 0; i < processes.count; i++)
        has_several |= series_at(&processes, i) > 1;
    return has_several && !json_object_get(recording->run, "subject");
}

static void read_answers(const struct soak *soak, struct conditions *conditions) {
    double count = (double)soak->whole.count, failed = (double)soak->whole.failed;
    conditions->is_soak = true;
    conditions->exact_pct = soak->accuracy.exact.pct;
    conditions->failed_pct = 100 * failed / count;
    conditions->answer_tokens = soak->output_tokens / (count - failed);
    conditions->scored_answers = (double)soak->accuracy.count;
}

void conditions_read(const struct summary *summary, struct conditions *conditions) {
    const json_t *run = summary->recording->run;
    *conditions = (struct conditions){
        .machine = read_machine(run),
        .clocks = read_clock_settings(summary),
        .soak_plan = read_soak_plan(summary->recording),
        .cached_pct = 100 * readings_at_start(summary, CHANNEL_MODEL_RESIDENT) /
                      model_size_bytes(summary->recording),
        .start_c = json_number_at(json_object_get(run, "machine"), "start_temperature_c"),
        .cpu_mhz = top_clock_mhz(summary, COMPONENT_CPU),
        .gpu_mhz = top_clock_mhz(summary, COMPONENT_GPU),
        .counts_shared_pages_twice = counts_shared_pages_twice(summary->recording),
        .exact_pct = NAN,
        .failed_pct = NAN,
        .answer_tokens = NAN,
        .scored_answers = NAN};
    if (summary->soak)
        read_answers(summary->soak, conditions);
    for (size_t i = 0; i < summary->warnings.count; i++)
        conditions->was_throttled |= summary->warnings.items[i].kind == WARNING_THROTTLED;
}

// FNV-1a.
static uint64_t digest_of(const char *text) {
    uint64_t digest = UINT64_C(14695981039346656037);
    for (const char *at = text; at && *at; at++)
        digest = (digest ^ (unsigned char)*at) * UINT64_C(1099511628211);
    return digest;
}

static int compare_digests(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

void conditions_digest_prompts(const struct recording *recording, struct prompt_digests *digests) {
    const struct prompts *prompts = &recording->requests.prompts;
    digests->planned = json_number_at(recording_soak_plan(recording), "prompts");
    for (size_t i = 0; i < prompts->count; i++)
        ARRAY_PUSH(digests, digest_of(prompts->items[i].text));
    if (digests->count)
        qsort(digests->items, digests->count, sizeof *digests->items, compare_digests);
}
