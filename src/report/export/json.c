// summary.json. Its keys are a promise: add to them, never change them.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/energy/phase_energy.h"
#include "analysis/figures.h"
#include "analysis/readings.h"
#include "recording/format.h"
#include "report/facts.h"
#include "report/report.h"
#include "report/soak.h"

// A soak can have many millions, and events.jsonl has them all.
enum { MOST_SOAK_SPANS = 10000 };
enum { USUAL_SPAN_BYTES = 80 };

static size_t listed_spans(const struct summary *summary, const struct phase *phase) {
    bool is_cut = summary->soak && phase->spans.count > MOST_SOAK_SPANS;
    return is_cut ? MOST_SOAK_SPANS : phase->spans.count;
}

static json_t *channels_to_json(const struct summary *summary, const struct phase *phase) {
    struct channel_ranges ranges = readings_ranges(summary, &phase->windows);
    json_t *channels = json_object();
    for (size_t i = 0; i < ranges.count; i++) {
        struct range range = ranges.items[i].range;
        json_t *json = json_object();
        json_put_number(json, "min", range.min);
        json_put_number(json, "median", range.median);
        json_put_number(json, "max", range.max);
        json_put_number(json, "readings", (double)range.count);
        json_put(channels, ranges.items[i].series.channel->name, json);
    }

    free(ranges.items);
    return channels;
}

static json_t *throttles_to_json(const struct figures *figures) {
    static const char *const times[] = {"now", "during", "before"};
    json_t *array = json_array();
    for (size_t i = 0; i < figures->throttles.count; i++) {
        const struct throttle *throttle = &figures->throttles.items[i];
        json_t *json = json_object();
        json_put_text(json, "channel", throttle->channel);
        json_put_text(json, "reason", throttle->reason);
        json_put_text(json, "when", times[throttle->when]);
        json_put_number(json, "duration_s", throttle->seconds);
        json_array_append_new(array, json);
    }
    return array;
}

static json_t *put_figures(json_t *json, const struct summary *summary, const struct phase *phase) {
    const struct figures *figures = &phase->figures;
    figure_table_put_json(json, PHASE_FIGURES, figures);
    json_t *rails = json_object();
    for (size_t i = 0; i < summary->rails.count; i++)
        json_put_number(rails, summary->rails.items[i].name, figures->rail_j[i]);
    json_put(json, "rails", rails);
    json_put(json, "clock_limits", throttles_to_json(figures));
    json_put(json, "channels", channels_to_json(summary, phase));
    return json;
}

static json_t *phase_to_json(const struct summary *summary, const struct phase *phase) {
    json_t *json = json_object();
    json_put_text(json, "name", phase_given_name(phase->name));
    json_put_text(json, "role", role_name(phase->role));
    put_figures(json, summary, phase);
    json_put(json, "is_unresolved", json_boolean(phase->is_unresolved));

    size_t left_out = phase->spans.count - listed_spans(summary, phase);
    if (left_out)
        json_put_number(json, "spans_left_out", (double)left_out);
    json_put(json, "spans", json_array()); // see add_document
    return json;
}

static json_t *joints_to_json(const struct summary *summary) {
    json_t *joints = json_array();
    for (size_t i = 0; i < summary->joints.count; i++) {
        const struct joint_phase *joint = &summary->joints.items[i];
        json_t *json = json_object(), *names = json_array();
        for (size_t j = 0; j < joint->count; j++)
            json_array_append_new(names, json_of_text(phase_given_name(joint->items[j]->name)));

        json_put(json, "phases", names);
        json_put_number(json, "duration_s", joint->duration_s);
        json_put_number(json, "energy_j", joint->energy_j);
        json_put_number(json, "energy_error_j", joint->energy_error_j);
        json_put_number(json, "power_w", joint->energy_j / joint->duration_s);
        json_array_append_new(joints, json);
    }
    return joints;
}

static json_t *sensor_to_json(const struct rail *rail) {
    static const char *const states[] = {"sound",  "unreadable", "stalled",
                                         "mirror", "asleep",     "implausible"};
    static const char *const uses[] = {NULL, "worked", "idle", "hidden", "others", "unclear"};
    const struct channel *channel = rail->series.channel;
    int64_t window_ns = channel->decays ? channel->window_ns : rail->curve.window_ns;
    bool is_sound = rail->state == RAIL_SOUND;

    json_t *json = json_object();
    json_put_text(json, "channel", channel->name);
    json_put_text(json, "state", states[rail->state]);
    json_put_text(json, "use", uses[rail->use]);
    json_put_number(json, "update_s", is_sound ? seconds_of(rail->curve.cadence.step_ns) : NAN);
    json_put_number(json, "window_s", window_ns ? seconds_of(window_ns) : NAN);
    json_put_number(json, "lag_s", is_sound ? seconds_of(rail->curve.lag_ns) : NAN);
    return json;
}

static void put_scope(json_t *json, const struct summary *summary) {
    struct strings scope = scope_list(&summary->rails);
    json_put(json, "energy_scope", json_of_strings(&scope));
    json_put_text(json, "energy_scope_label", summary->scope_label);
    json_put_number(json, "idle_power_w", summary->idle_power_w);
    strings_free(&scope);

    json_t *sensors = json_object();
    for (size_t i = 0; i < summary->rails.count; i++)
        json_put(sensors, summary->rails.items[i].name, sensor_to_json(&summary->rails.items[i]));
    json_put(json, "rail_sensors", sensors);
}

static json_t *model_to_json(const struct summary *summary) {
    static const char *const ways[] = {NULL, "unread", "cache", "buffered", "direct"};
    json_t *files = json_object_get(summary->recording->run, "models");
    if (json_array_size(files) == 0)
        return json_null();

    json_t *json = json_object();
    json_put_number(json, "size_bytes", model_size_bytes(summary->recording));
    json_put_text(json, "read", ways[summary->model_reading]);
    json_put_text(json, "description", summary->model_reading_text);
    json_put(json, "files", json_incref(files));
    return json;
}

static json_t *sources_to_json(const struct recording *recording) {
    json_t *sources = json_object();
    for (size_t i = 0; i < recording->tables.count; i++) {
        const struct table *table = &recording->tables.items[i];
        json_int_t failed = 0;
        for (size_t row = 0; row < table->rows; row++)
            failed += table_row_is_empty(table, row);
        json_put(sources, table->name,
                 json_pack("{s:I,s:I}", "reads", (json_int_t)table->rows, "failed_reads", failed));
    }
    return sources;
}

static json_t *recorder_to_json(const json_t *run) {
    static const char *const keys[] = {"cpu_s", "peak_rss_bytes", "late_ticks"};
    json_t *json = json_object();
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_put_number(json, keys[i], json_number_at(json_object_get(run, "recorder"), keys[i]));
    return json;
}

static void add_number(struct text *out, const char *before, double value) {
    char digits[32] = "null";
    if (isfinite(value))
        snprintf(digits, sizeof digits, "%.12g", value);
    text_add(out, before);
    text_add(out, digits);
}

static void add_spans(struct text *out, const struct summary *summary, const struct phase *phase) {
    for (size_t i = 0; i < listed_spans(summary, phase); i++) {
        const struct span *span = &phase->spans.items[i];
        text_add(out, i ? ",\n        " : "\n        ");
        add_number(out, "{\"start_s\": ", span->is_placed ? seconds_of(span->window.from_ns) : NAN);
        add_number(out, ", \"duration_s\": ", span->duration_s);
        add_number(out, ", \"tokens\": ", span->tokens);
        add_number(out, ", \"energy_j\": ", span_energy_j(summary, phase, span));
        text_add(out, "}");
    }
    text_add(out, "\n      ");
}

// There can be a million spans, and as Jansson's objects they would take a gigabyte. So they are
// written straight into the text. No string holds a raw newline, so the keys are found safely.
static void add_document(struct text *out, json_t *document, const struct summary *summary) {
    static const char spans_start[] = "\n      \"spans\": [";
    char *text = json_document(document);
    json_decref(document);

    // Growing in steps would leave holes in the heap, which together are as large as the document.
    size_t size = out->length + strlen(text) + 1;
    for (size_t i = 0; i < summary->phases.count; i++)
        size += USUAL_SPAN_BYTES * listed_spans(summary, &summary->phases.items[i]);
    out->data = alloc_reserve(out->data, size, &out->capacity, 1);

    const char *written = text, *at = strstr(text, "\n  \"phases\": [");
    for (size_t i = 0; i < summary->phases.count; i++) {
        at = strstr(at, spans_start) + strlen(spans_start);
        text_add_bytes(out, written, (size_t)(at - written));
        add_spans(out, summary, &summary->phases.items[i]);
        written = at;
    }
    text_add(out, written);
    free(text);
}

static void write_json(const struct summary *summary, struct style style, struct text *out) {
    (void)style;
    const struct recording *recording = summary->recording;
    json_t *json = json_object(), *phases = json_array(), *total = json_object();
    json_put_number(json, "format", RECORDING_FORMAT);
    json_put(json, "complete", json_boolean(recording_is_complete(recording)));
    json_put_number(json, "exit_code", recording->exit_code);
    json_put(json, "command", json_of_strings(&recording->command));
    json_put(json, "labels", json_incref(json_object_get(recording->run, "labels")));

    json_put_text(json, "engine", summary->timeline.engine);
    json_put_text(json, "engine_version", summary->timeline.engine_version);
    json_put(json, "machine", json_incref(json_object_get(recording->run, "machine")));
    json_put(json, "devices", json_incref(json_object_get(recording->run, "devices")));
    json_put(json, "sources", sources_to_json(recording));
    put_scope(json, summary);
    json_put_number(total, "start_s", seconds_of(summary->window.from_ns));
    json_put(json, "total", put_figures(total, summary, &summary->total));

    for (size_t i = 0; i < summary->phases.count; i++)
        json_array_append_new(phases, phase_to_json(summary, &summary->phases.items[i]));
    json_put(json, "phases", phases);
    json_put(json, "joint_phases", joints_to_json(summary));
    json_put(json, "model", model_to_json(summary));
    json_put(json, "warnings", warnings_to_json(&summary->warnings));
    json_put(json, "recorder", recorder_to_json(recording->run));
    json_put(json, "soak", soak_to_json(summary));
    json_put(json, "bench", bench_to_json(summary));
    json_put(json, "quality", quality_to_json(summary->quality));
    add_document(out, json, summary);
}

const struct report_format format_json = {"json", write_json};
