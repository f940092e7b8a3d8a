// Reads the conditions of a run that can make a comparison unfair.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/readings.h"
#include "compare/run.h"
#include "report/setup.h"

// The clock of a device that was never this busy says nothing about the work.
static const double BUSY_PCT = 50;

static void put_known(json_t *facts, const char *key, const char *text) {
    if (text && *text)
        json_put_text(facts, key, text);
}

// Frees the text.
static void put_owned(json_t *facts, const char *key, char *text) {
    put_known(facts, key, text);
    free(text);
}

static void read_machine(json_t *facts, const json_t *run) {
    static const char *const keys[] = {"board", "cpu", "architecture", "system", "kernel"};
    const json_t *machine = json_object_get(run, "machine");
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        put_known(facts, keys[i], json_text_at(machine, keys[i]));

    // The memory is rounded, because the kernel's own share differs from boot to boot.
    double cpus = json_number_at(machine, "cpu_count");
    double memory_gib = json_number_at(machine, "memory_bytes") / GIB;
    if (cpus > 0)
        put_owned(facts, "CPU count", string_format("%.0f", cpus));
    if (memory_gib > 0)
        put_owned(facts, "memory", string_format("%.*f GiB", memory_gib < 10, memory_gib));

    const char *name;
    json_t *device;
    json_object_foreach (json_object_get(run, "devices"), name, device) {
        char *key = string_format("%s driver", name);
        put_known(facts, name, json_text_at(device, "model"));
        put_known(facts, key, json_text_at(device, "driver"));
        free(key);
    }
}

static void read_clock_settings(json_t *facts, const json_t *run) {
    const json_t *machine = json_object_get(run, "machine");
    const json_t *tuner = json_object_get(json_object_get(run, "devices"), "penguinburner");
    put_known(facts, "governors", json_text_at(machine, "governors"));
    put_known(facts, "power source", json_text_at(machine, "power_source"));
    put_known(facts, "GPU profile", json_text_at(tuner, "profile"));

    struct text locks = {0};
    size_t index;
    json_t *setting;
    json_array_foreach (json_object_get(json_object_get(run, "clocks"), "settings"), index, setting)
        if (json_text_at(setting, "device") && json_number_at(setting, "locked_mhz") > 0)
            text_add_itemf(&locks, ", ", "%s at %g MHz", json_text_at(setting, "device"),
                           json_number_at(setting, "locked_mhz"));
    put_owned(facts, "lock", locks.data);
}

// The last of the command's options counts, and llama-server's default is f16.
static const char *cache_type(const struct summary *summary, const char *const *options) {
    const struct strings *command = &summary->recording->command;
    const char *type = NULL;
    if (command->count && string_starts(program_name(command->items[0]).text, "llama-"))
        type = "f16";
    for (size_t i = 1; i + 1 < command->count; i++)
        if (string_among(command->items[i], options))
            type = command->items[i + 1];
    return type;
}

static void read_engine(json_t *facts, const struct summary *summary) {
    const json_t *info = summary->recording->requests.info;
    put_known(facts, "engine", summary->timeline.engine);
    put_known(facts, "version", setup_engine_version(summary));
    put_known(facts, "chat template", json_text_at(info, "template_hash"));
    put_known(facts, "cache of keys",
              cache_type(summary, (const char *[]){"-ctk", "--cache-type-k", NULL}));
    put_known(facts, "cache of values",
              cache_type(summary, (const char *[]){"-ctv", "--cache-type-v", NULL}));

    static const char *const counts[] = {"context", "slots"};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (json_number_at(info, counts[i]) > 0)
            put_owned(facts, counts[i], string_format("%.0f", json_number_at(info, counts[i])));
}

static void read_soak_plan(json_t *facts, const struct recording *recording) {
    const json_t *plan = recording_soak_plan(recording);
    if (json_number_at(plan, "requests") > 0)
        put_owned(facts, "length",
                  string_format("%.0f requests", json_number_at(plan, "requests")));
    else
        put_known(facts, "length", show_seconds(json_number_at(plan, "duration_s")).text);

    struct text sets = {0};
    const char *name;
    json_t *count;
    json_object_foreach (json_object_get(plan, "sets"), name, count)
        text_add_itemf(&sets, ", ", "%.0f from %s", json_number_value(count), name);
    put_owned(facts, "prompts", sets.data);
}

static void put_range(json_t *facts, const char *key, double min, double max) {
    if (max > 0)
        put_owned(facts, key,
                  min < max ? string_format("%g-%g", min, max) : string_format("%g", max));
}

static void read_load(json_t *facts, const struct recording *recording) {
    struct traffic load = traffic_from_json(recording_soak_plan(recording));
    double users = load.rate_per_s > 0 ? load.concurrency : fmax(1, load.concurrency);
    put_range(facts, "--concurrency", users, users);
    put_range(facts, "--rate", load.rate_per_s, load.rate_per_s);
    put_range(facts, "--turns", load.turns, load.turns);
    put_range(facts, "--prompt-tokens", load.prompt_tokens.min, load.prompt_tokens.max);
    put_range(facts, "--output-tokens", load.output_tokens.min, load.output_tokens.max);

    const struct {
        const char *name;
        int64_t ns;
    } limits[] = {
        {"ttft", load.slo.ttft_ns}, {"itl", load.slo.itl_ns}, {"latency", load.slo.latency_ns}};
    struct text slo = {0};
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (limits[i].ns)
            text_add_itemf(&slo, ",", "%s=%gms", limits[i].name, 1e3 * seconds_of(limits[i].ns));
    put_owned(facts, "--slo", slo.data);
}

static bool was_idle(const struct summary *summary, const char *channel) {
    char *name = string_format("%.*s.load_pct", (int)strcspn(channel, "."), channel);
    double highest_pct = readings_peak(summary, name, &summary->total.windows);
    free(name);
    return highest_pct < BUSY_PCT;
}

// It is the highest, because a mean would also tell how much of the time the device had work.
static double top_clock_mhz(const struct summary *summary, enum component component) {
    double measured_mhz = NAN, requested_mhz = NAN;
    struct series series;
    for (size_t i = 0; recording_series_at(summary->recording, i, &series); i++) {
        const char *name = series.channel->name;
        bool is_measured = string_ends(name, ".clock_mhz");
        bool is_clock = is_measured || string_ends(name, ".requested_clock_mhz");
        if (series.channel->component != component || !is_clock || was_idle(summary, name))
            continue;

        double *top_mhz = is_measured ? &measured_mhz : &requested_mhz;
        *top_mhz = fmax(*top_mhz, readings_range(&series, &summary->total.windows).max);
    }
    return isnan(measured_mhz) ? requested_mhz : measured_mhz;
}

// A recording that names no subject is an old one, which added up its processes' memory.
static bool counts_shared_pages_twice(const struct recording *recording) {
    struct series processes = recording_series(recording, "process.count");
    bool has_several = false;
    for (size_t i = 0; i < processes.count; i++)
        has_several |= series_at(&processes, i) > 1;
    return has_several && !json_object_get(recording->run, "subject");
}

static void read_soak(struct compared_run *run, const struct summary *summary) {
    const struct soak *soak = summary->soak;
    double count = (double)soak->whole.count, failed = (double)soak->whole.failed;
    run->is_soak = true;
    run->is_under_load = soak->is_load;
    run->conditions[CONDITION_RIGHT_PCT] = soak->accuracy.right.pct;
    run->conditions[CONDITION_FAILED_PCT] = 100 * failed / count;
    run->conditions[CONDITION_ANSWER_TOKENS] = soak->mean_output_tokens;
    run->conditions[CONDITION_SCORED_ANSWERS] = (double)soak->accuracy.count;
    if (summary->recording->settings.price_per_kwh > 0)
        run->conditions[CONDITION_PRICE] = summary->recording->settings.price_per_kwh;

    read_soak_plan(run->facts[FACTS_SOAK], summary->recording);
    read_load(run->facts[FACTS_LOAD], summary->recording);
}

void run_read_conditions(struct compared_run *run, const struct summary *summary) {
    const struct recording *recording = summary->recording;
    for (enum facts facts = 0; facts < FACTS_COUNT; facts++)
        run->facts[facts] = json_object();
    for (enum condition condition = 0; condition < CONDITION_COUNT; condition++)
        run->conditions[condition] = NAN;

    if (!recording->subject.remote_through) // or it describes the client
        read_machine(run->facts[FACTS_MACHINE], recording->run);
    read_clock_settings(run->facts[FACTS_CLOCKS], recording->run);
    read_engine(run->facts[FACTS_ENGINE], summary);
    run->is_bench = summary->bench;
    if (summary->soak)
        read_soak(run, summary);

    run->conditions[CONDITION_CACHED_PCT] =
        100 * readings_at_start(summary, CHANNEL_MODEL_RESIDENT) / model_size_bytes(recording);
    if (model_size_bytes(recording) > 0)
        run->conditions[CONDITION_SIZE_BYTES] = model_size_bytes(recording);
    run->conditions[CONDITION_START_C] =
        json_number_at(json_object_get(recording->run, "machine"), "start_temperature_c");
    run->conditions[CONDITION_CPU_MHZ] = top_clock_mhz(summary, COMPONENT_CPU);
    run->conditions[CONDITION_GPU_MHZ] = top_clock_mhz(summary, COMPONENT_GPU);
    run->counts_shared_pages_twice = counts_shared_pages_twice(recording);
    for (size_t i = 0; i < summary->warnings.count; i++)
        run->was_throttled |= summary->warnings.items[i].kind == WARNING_THROTTLED;
}

static int compare_hashes(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

void run_hash_prompts(struct compared_run *run, const struct recording *recording) {
    const struct prompts *prompts = &recording->requests.prompts;
    run->prompts.planned = json_number_at(recording_soak_plan(recording), "prompts");
    for (size_t i = 0; i < prompts->count; i++)
        ARRAY_PUSH(&run->prompts, string_hash(prompts->items[i].text));
    if (prompts->count)
        qsort(run->prompts.items, prompts->count, sizeof *run->prompts.items, compare_hashes);
}
