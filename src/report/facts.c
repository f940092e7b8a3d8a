#include "report/facts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/energy/phase_energy.h"
#include "analysis/model_reading.h"
#include "base/units.h"
#include "report/cells.h"

static void describe_labels(const struct summary *summary, struct text *line) {
    const char *key;
    json_t *value;
    json_object_foreach (json_object_get(summary->recording->run, "labels"), key, value)
        if (json_is_string(value))
            text_addf(line, "%s%s=%s", line->length ? ", " : "", key, json_string_value(value));
}

static void describe_energy(const struct summary *summary, struct text *line) {
    const struct figures *total = &summary->total.figures;
    char *scope = scope_name(summary);
    struct text beside = {0};
    for (size_t i = 0; i < summary->rails.count; i++) {
        const struct rail *rail = &summary->rails.items[i];
        if (!rail->in_scope && total->rail_j[i] > 0 && total->duration_s > 0 &&
            !rail->series.channel->within && !rail->mirrored)
            text_addf(&beside, "%s%s %s W", beside.length ? ", " : "", rail->name,
                      show_number(total->rail_j[i] / total->duration_s).text);
    }
    if (scope && isnan(total->energy_j))
        text_addf(line, "from %s", scope);
    else if (scope)
        text_addf(line, "%s ± %s from %s", show_joules(total->energy_j).text,
                  show_joules(total->energy_error_j).text, scope);
    if (!isnan(summary->idle_power_w))
        text_addf(line, "; idle %s W", show_number(summary->idle_power_w).text);
    if (beside.length)
        text_addf(line, "%snot summed: %s", line->length ? "; " : "", beside.data);
    free(scope);
    free(beside.data);
}

static void describe_joints(const struct summary *summary, struct text *line) {
    enum { MOST_SHOWN = 8 };
    for (size_t i = 0; i < summary->joints.count && i < MOST_SHOWN; i++) {
        const struct joint_phase *joint = &summary->joints.items[i];
        char *name = joint_phase_name(joint);
        text_addf(line, "%s%s: %s ± %s", i ? "; " : "", name, show_joules(joint->energy_j).text,
                  show_joules(joint->energy_error_j).text);
        free(name);
    }
    if (summary->joints.count > MOST_SHOWN)
        text_add(line, "; summary.json has more");
}

// Normal conditions, such as a GPU at its power cap. Faults are among the warnings.
static void describe_limits(const struct summary *summary, struct text *line) {
    const struct figures *total = &summary->total.figures;
    for (size_t i = 0; i < total->throttles.count; i++) {
        const struct throttle *limit = &total->throttles.items[i];
        if (!limit->advice)
            text_addf(line, "%s%.*s: %s %s%s", line->length ? "; " : "",
                      (int)strcspn(limit->channel, "."), limit->channel, limit->reason,
                      limit->when == THROTTLED_BEFORE ? "before this run" : "for ",
                      show_seconds(limit->seconds).text);
    }
}

// Devices locked alike are named together.
static void describe_lock(const struct summary *summary, struct text *line) {
    double previous_mhz = NAN;
    size_t index;
    json_t *setting;
    json_array_foreach (
        json_object_get(json_object_get(summary->recording->run, "clocks"), "settings"), index,
        setting) {
        const char *device = json_text_at(setting, "device");
        double mhz = json_number_at(setting, "locked_mhz");
        if (!device || isnan(mhz))
            continue;
        if (mhz != previous_mhz)
            text_addf(line, "%s%g MHz:", line->length ? "; " : "", mhz);
        text_addf(line, "%s %s", mhz == previous_mhz ? "," : "", device);
        previous_mhz = mhz;
    }
}

static void describe_process(const struct summary *summary, struct text *line) {
    const struct figures *total = &summary->total.figures;
    if (!isnan(total->cpu_s))
        text_addf(line, "%s of CPU", show_seconds(total->cpu_s).text);
    if (!isnan(total->peak_rss_anon_bytes + total->peak_rss_file_bytes))
        text_addf(line, "%shighest readings %s anonymous, %s file-backed", line->length ? "; " : "",
                  show_bytes(total->peak_rss_anon_bytes).text,
                  show_bytes(total->peak_rss_file_bytes).text);
    const struct recorded_subject *subject = &summary->recording->subject;
    if (subject->is_outside && line->length)
        text_add(line, subject->is_container ? " (the container's)" : " (the server's)");
}

static void describe_model(const struct summary *summary, struct text *line) {
    double size_bytes = model_size_bytes(summary->recording);
    size_t files = json_array_size(json_object_get(summary->recording->run, "models"));
    if (isnan(size_bytes))
        return;
    const json_t *first = json_array_get(json_object_get(summary->recording->run, "models"), 0);
    if (files == 1 && json_text_at(first, "name") && json_text_at(first, "quantization"))
        text_addf(line, "%s (%s), ", json_text_at(first, "name"),
                  json_text_at(first, "quantization"));
    text_add(line, show_bytes(size_bytes).text);
    if (files > 1)
        text_addf(line, " in %zu files", files);
    if (summary->model_reading_text)
        text_addf(line, ", %s", summary->model_reading_text);
    if (summary->total.figures.peak_cached_delta_bytes > fmax(MIB, size_bytes / 20))
        text_addf(line, "; the system's cache grew by %s",
                  show_bytes(summary->total.figures.peak_cached_delta_bytes).text);
}

const struct fact FACT_LABELS = {"Labels", describe_labels};

const struct fact RESULT_FACTS[] = {{"Energy", describe_energy},
                                    {"Together", describe_joints},
                                    {"Locked", describe_lock},
                                    {"Limits", describe_limits},
                                    {"Process", describe_process},
                                    {"Model", describe_model},
                                    {0}};

char *fact_text(const struct fact *fact, const struct summary *summary) {
    struct text line = {0};
    fact->describe(summary, &line);
    if (line.length)
        return line.data;
    free(line.data);
    return NULL;
}

char *scope_rails(const struct summary *summary) {
    struct text rails = {0};
    for (size_t i = 0; i < summary->rails.count; i++)
        if (summary->rails.items[i].in_scope)
            text_add_item(&rails, " + ", summary->rails.items[i].name);
    return rails.data;
}

char *scope_name(const struct summary *summary) {
    char *rails = scope_rails(summary);
    if (!rails || !summary->scope_label)
        return rails;
    char *name = string_format("%s (%s)", rails, summary->scope_label);
    free(rails);
    return name;
}

static bool say_the_same(const struct warning *a, const struct warning *b) {
    return a->kind == b->kind && string_equal(a->message, b->message);
}

const struct warning *warnings_next(const struct warnings *warnings, size_t *index,
                                    struct text *body) {
    if (*index >= warnings->count)
        return NULL;
    const struct warning *first = &warnings->items[*index];
    text_clear(body);
    for (; *index < warnings->count && say_the_same(first, &warnings->items[*index]); ++*index)
        text_add_item(body, ", ", warnings->items[*index].subject);
    if (string_equal(body->data, "total") && !*WARNINGS[first->kind].mark)
        text_clear(body);
    text_add_item(body, ": ", first->message);
    return first;
}

void warnings_list_codes(const struct warnings *warnings, struct strings *codes) {
    for (size_t i = 0; i < warnings->count; i++)
        strings_add_once(codes, WARNINGS[warnings->items[i].kind].code);
}
