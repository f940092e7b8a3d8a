// A whole Yardstick record for any command, on one line, so that it can be appended to a file.
#include "interop/yardstick.h"

#include <math.h>
#include <stdlib.h>

#include "base/parse/stamp.h"
#include "base/units.h"
#include "report/report.h"
#include "report/setup.h"

static const char *refusal(const struct summary *summary) {
    if (!recording_has_succeeded(summary->recording) &&
        !summary->recording->settings.tokens_are_sure)
        return "the command did not finish successfully, so its tokens are unknown; if you know "
               "how "
               "many it made, give --tokens";
    if (!(summary->total.figures.tokens > 0))
        return "a Yardstick record needs the number of generated tokens; give --tokens";
    return NULL;
}

// The label of that name, or else what the recording knows.
static void put_label(json_t *json, const char *key, const struct summary *summary,
                      const char *label, const char *known) {
    const char *given = json_text_at(json_object_get(summary->recording->run, "labels"), label);
    const char *fallback = known && *known ? known : "unknown";
    json_put_text(json, key, given ? given : fallback);
}

static json_t *describe_model(const struct summary *summary) {
    json_t *model = json_object();
    char *name = setup_model_name(summary);
    put_label(model, "id", summary, "model", name);
    put_label(model, "quantization", summary, "quant", NULL);
    json_put_text(model, "hfRepoId", "");
    free(name);
    return model;
}

static json_t *describe_device(const struct summary *summary) {
    json_t *device = json_object();
    const char *system =
        json_text_at(json_object_get(summary->recording->run, "machine"), "system");
    put_label(device, "buildConfiguration", summary, "build", NULL);
    put_label(device, "systemName", summary, "system",
              string_equal(system, "Darwin") ? "macOS" : system);
    return device;
}

// In whole seconds, as Yardstick's own: at the end of the run.
static json_t *describe_time(const struct summary *summary) {
    int64_t zero_ns;
    if (!stamp_parse_utc(json_text_at(summary->recording->run, "start_utc"), &zero_ns))
        return json_null();
    return json_sprintf("%.19sZ", show_utc(zero_ns + summary->window.to_ns).text);
}

static json_t *describe_metrics(const struct summary *summary) {
    json_t *metrics = json_object();
    struct yardstick_windows own = {.generation = summary->window,
                                    .tokens = summary->total.figures.tokens};
    struct error error;
    if (yardstick_find_windows(summary, &own, &error) && own.load.to_ns > own.load.from_ns)
        json_put_number(metrics, "loadTimeSeconds", seconds_of(own.load.to_ns - own.load.from_ns));

    json_put_number(metrics, "generatedTokenCount", own.tokens);
    json_put_number(metrics, "totalGenerationTimeSeconds",
                    round(seconds_of(own.generation.to_ns - own.generation.from_ns) * 1e3) / 1e3);
    if (!yardstick_add_energy(summary, metrics, &error))
        json_put_text(metrics, "energyMissingReason", error.message);
    return metrics;
}

static void write_yardstick(const struct summary *summary, struct style style, struct text *out) {
    (void)style;
    const struct strings *command = &summary->recording->command;
    const char *program = command->count ? path_basename(command->items[0]) : NULL;
    char *line = strings_join(command, " ");
    json_t *record = json_object();

    json_put_number(record, "schemaVersion", 1);
    json_put(record, "timestamp", describe_time(summary));
    put_label(record, "runtime", summary, "runtime",
              summary->timeline.engine ? summary->timeline.engine : program);
    put_label(record, "engineVersion", summary, "engine_version", setup_engine_version(summary));
    put_label(record, "task", summary, "task", NULL);
    json_put(record, "device", describe_device(summary));
    json_put(record, "model", describe_model(summary));
    json_put(record, "metrics", describe_metrics(summary));
    json_put(record, "parameters", json_pack("{s:o}", "wrappedCommand", json_of_text(line)));

    char *text = json_dumps(record, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
    text_addf(out, "%s\n", text);
    free(text);
    free(line);
    json_decref(record);
}

const struct report_format format_yardstick = {"yardstick", write_yardstick, refusal};
