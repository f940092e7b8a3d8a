// The result.json of bench_device.py, with its keys and rounding, for the tools that read it.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/report.h"
#include "report/soak.h"

// The script leaves out a window with fewer.
enum { FEWEST_IN_WINDOW = 5 };

// Python's round() goes by the number's exact decimal value, as printf does.
static void put_rounded(json_t *json, const char *key, double value, int decimals) {
    char digits[400];
    snprintf(digits, sizeof digits, "%.*f", decimals, value);
    double rounded = strtod(digits, NULL);
    json_put(json, key, decimals && isfinite(value) ? json_real(rounded) : json_of_number(rounded));
}

static void put_latencies(json_t *json, const struct stretch *stretch) {
    put_rounded(json, "mean_ms", stretch->latency_ms.mean, 1);
    put_rounded(json, "p50_ms", stretch->latency_ms.p50, 1);
    put_rounded(json, "p95_ms", stretch->latency_ms.p95, 1);
}

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

// The distinct readings of a Pi's throttle bits or of a fan's state, as the firmware spells them.
static json_t *states_to_json(const struct recording *recording, struct window window,
                              bool of_fan) {
    struct strings states = {0};
    struct series series;
    for (size_t i = 0; !states.count && recording_series_at(recording, i, &series); i++) {
        const char *name = series.channel->name;
        if (of_fan ? !string_ends(name, ".cooling_state") || !strstr(name, "fan")
                   : !string_equal(series.channel->bits, "raspberrypi"))
            continue;

        for (size_t row = series_seek(&series, window.from_ns);
             row < series.count && series.t_ns[row] <= window.to_ns; row++) {
            char state[16];
            if (!(series_at(&series, row) >= 0 && series_at(&series, row) <= UINT32_MAX))
                continue;
            snprintf(state, sizeof state, of_fan ? "%u" : "0x%x",
                     (unsigned)series_at(&series, row));
            strings_add_once(&states, state);
        }
    }

    if (states.count)
        qsort(states.items, states.count, sizeof(char *), compare_strings);
    json_t *json = json_of_strings(&states);
    strings_free(&states);
    return json;
}

static json_t *windows_to_json(const struct summary *summary) {
    json_t *array = json_array();
    for (size_t i = 0; i < summary->soak->windows.count; i++) {
        const struct stretch *window = &summary->soak->windows.items[i];
        if (window->count < FEWEST_IN_WINDOW)
            continue;

        json_t *json = json_object();
        json_put_number(json, "minute", (double)i + 1);
        json_put_number(json, "n", (double)window->count);
        put_rounded(json, "temp_c", window->temperature_c, 1);
        put_rounded(json, "clock_mhz", window->clock_mhz, 0);
        put_latencies(json, window);
        put_rounded(json, "prompts_per_s", window->requests_per_s, 2);
        json_put(json, "throttled", states_to_json(summary->recording, window->window, false));
        json_put(json, "fan_state", states_to_json(summary->recording, window->window, true));
        json_array_append_new(array, json);
    }
    return array;
}

static json_t *passes_to_json(const struct stretches *passes) {
    json_t *array = json_array();
    for (size_t i = 0; i < passes->count; i++) {
        const struct stretch *pass = &passes->items[i];

        json_t *json = json_object();
        json_put_number(json, "pass", (double)pass->pass);
        json_put_number(json, "n", (double)pass->count);
        json_put(json, "complete", json_boolean(pass->is_complete));
        put_rounded(json, "temp_min_c", pass->min_temperature_c, 1);
        put_rounded(json, "temp_max_c", pass->temperature_c, 1);
        put_rounded(json, "clock_mhz", pass->clock_mhz, 0);
        put_latencies(json, pass);
        put_rounded(json, "prompts_per_s", pass->requests_per_s, 2);
        json_array_append_new(array, json);
    }
    return array;
}

static json_t *load_to_json(const struct summary *summary) {
    const struct stretch *whole = &summary->soak->whole;
    json_t *json = json_object();
    json_put_number(json, "prompts", (double)whole->count);
    put_rounded(json, "wall_s", window_length_s(whole->window), 1);
    put_latencies(json, whole);
    put_rounded(json, "p99_ms", whole->latency_ms.p99, 1);
    put_rounded(json, "max_temp_c", whole->temperature_c, 1);
    json_put(json, "throttled_any", states_to_json(summary->recording, whole->window, false));
    return json;
}

static json_t *accuracy_to_json(const struct accuracy *accuracy) {
    json_t *json = json_object();
    json_put_number(json, "n", (double)accuracy->count);
    put_rounded(json, "exact", accuracy->exact.pct, 2);
    put_rounded(json, "action", accuracy->action.pct, 2);
    return json;
}

static void copy_key(json_t *to, const char *key, const json_t *from, const char *from_key) {
    json_put(to, key, json_incref(json_object_get(from, from_key)));
}

static json_t *device_to_json(const struct recording *recording) {
    const json_t *machine = json_object_get(recording->run, "machine");
    const char *const parts[] = {"system", "kernel", "architecture"};
    json_t *json = json_object();
    struct text platform = {0};

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (json_text_at(machine, parts[i]))
            text_add_item(&platform, "-", json_text_at(machine, parts[i]));

    json_put_text(json, "platform", platform.data);
    copy_key(json, "python", recording->requests.info, "python");
    copy_key(json, "machine", machine, "architecture");
    copy_key(json, "numpy", recording->requests.info, "numpy");
    copy_key(json, "model", machine, json_text_at(machine, "board") ? "board" : "cpu");
    copy_key(json, "cores", machine, "cpu_count");

    const char *governor = string_after(
        json_text_at(machine, "governors") ? json_text_at(machine, "governors") : "", "cpu: ");
    char *first = governor ? string_slice(governor, strcspn(governor, "/,;")) : NULL;
    json_put_text(json, "governor", first);
    free(first);
    free(platform.data);
    return json;
}

static const char *refusal(const struct summary *summary) {
    return summary->soak ? NULL : "this recording is not of a soak; see `infermeter soak --help`";
}

static void write_bench_device(const struct summary *summary, struct style style,
                               struct text *out) {
    (void)style;
    const struct recording *recording = summary->recording;
    const struct soak *soak = summary->soak;
    json_t *json = json_object(), *idle = json_object(), *sets = json_object(),
           *threads = json_object();

    if (json_number_at(recording_soak_plan(recording), "requests") > 0) { // its short probe's keys
        json_put_number(json, "n", (double)soak->whole.count);
        put_latencies(json, &soak->whole);
    }

    json_put(json, "device", device_to_json(recording));
    put_rounded(json, "model_load_s", soak->load_s, 2);
    copy_key(json, "params", recording->requests.info, "params");
    put_rounded(idle, "temp_c", soak->idle_temperature_c, 1);
    put_rounded(idle, "clock_mhz", soak->idle_clock_mhz, 0);
    json_put(json, "idle", idle);
    json_put(json, "load", load_to_json(summary));
    json_put(json, "windows", windows_to_json(summary));
    json_put(json, "passes", passes_to_json(&soak->passes));

    for (size_t i = 0; i < soak->sets.count; i++)
        json_put(sets, soak->sets.items[i].set, accuracy_to_json(&soak->sets.items[i]));
    json_put(json, "accuracy", sets);
    json_put(json, "accuracy_all", accuracy_to_json(&soak->accuracy));

    const json_t *environment = json_object_get(recording->run, "environment");
    copy_key(threads, "OPENBLAS_NUM_THREADS", environment, "OPENBLAS_NUM_THREADS");
    copy_key(threads, "OMP_NUM_THREADS", environment, "OMP_NUM_THREADS");

    json_put(json, "threads", threads);
    json_add_document(out, json);
}

const struct report_format format_bench_device = {"bench-device", write_bench_device, refusal};
