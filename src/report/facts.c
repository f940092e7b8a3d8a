// Puts a run's results and warnings into words.
#include "report/facts.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/energy/phase_energy.h"
#include "analysis/readings.h"
#include "analysis/throttling.h"
#include "report/cells.h"

void describe_pairs(json_t *pairs, struct text *line) {
    const char *key;
    json_t *value;
    json_object_foreach (pairs, key, value)
        if (json_is_string(value))
            text_add_itemf(line, ", ", "%s=%s", key, json_string_value(value));
}

void describe_labels(const struct summary *summary, struct text *line) {
    describe_pairs(json_object_get(summary->recording->run, "labels"), line);
}

static void describe_energy(const struct summary *summary, struct text *line) {
    const struct figures *total = &summary->total.figures;
    char *scope = scope_name(summary);
    if (scope && !isnan(total->energy_j))
        text_addf(line, "%s ± %s", show_joules(total->energy_j).text,
                  show_joules(total->energy_error_j).text);
    if (scope)
        text_add_itemf(line, " ", "from %s", scope);
    if (!isnan(summary->idle_power_w))
        text_addf(line, "; idle %s W", show_number(summary->idle_power_w).text);
    free(scope);

    const char *before = line->length ? "; not summed:" : "not summed:";
    for (size_t i = 0; i < summary->rails.count; i++) {
        const struct rail *rail = &summary->rails.items[i];
        bool is_separate = !rail->in_scope && !rail->series.channel->within && !rail->mirrored;
        if (is_separate && total->rail_j[i] > 0 && total->duration_s > 0) {
            text_addf(line, "%s %s %s W", before, rail->name,
                      show_number(total->rail_j[i] / total->duration_s).text);
            before = ",";
        }
    }
}

static void describe_joints(const struct summary *summary, struct text *line) {
    enum { MOST_SHOWN = 8 };
    for (size_t i = 0; i < summary->joints.count && i < MOST_SHOWN; i++) {
        const struct joint_phase *joint = &summary->joints.items[i];
        char *name = joint_phase_name(joint);
        text_add_itemf(line, "; ", "%s: %s ± %s", name, show_joules(joint->energy_j).text,
                       show_joules(joint->energy_error_j).text);
        free(name);
    }

    if (summary->joints.count > MOST_SHOWN)
        text_add(line, "; summary.json has more");
}

// Normal conditions, such as a GPU at its power cap. Faults are among the warnings.
static void describe_limits(const struct summary *summary, struct text *line) {
    const struct figures *total = &summary->total.figures;
    for (size_t i = 0; i < total->throttles.count; i++)
        if (!total->throttles.items[i].advice)
            throttling_describe(&total->throttles.items[i], line);
}

// Devices locked alike are named together.
static void describe_lock(const struct summary *summary, struct text *line) {
    const json_t *clocks = json_object_get(summary->recording->run, "clocks");
    double previous_mhz = NAN;
    size_t index;
    json_t *setting;

    json_array_foreach (json_object_get(clocks, "settings"), index, setting) {
        const char *device = json_text_at(setting, "device");
        double mhz = json_number_at(setting, "locked_mhz");
        if (!device || isnan(mhz))
            continue;

        if (mhz == previous_mhz)
            text_addf(line, ", %s", device);
        else
            text_add_itemf(line, "; ", "%g MHz: %s", mhz, device);
        previous_mhz = mhz;
    }
}

static void describe_process(const struct summary *summary, struct text *line) {
    const struct figures *total = &summary->total.figures;
    if (!isnan(total->cpu_s))
        text_addf(line, "%s of CPU", show_seconds(total->cpu_s).text);

    if (!isnan(total->peak_rss_anon_bytes + total->peak_rss_file_bytes))
        text_add_itemf(line, "; ", "highest readings %s anonymous, %s file-backed",
                       show_bytes(total->peak_rss_anon_bytes).text,
                       show_bytes(total->peak_rss_file_bytes).text);

    const struct recorded_subject *subject = &summary->recording->subject;
    if (subject->is_outside && line->length)
        text_add(line, subject->is_container ? " (the container's)" : " (the server's)");
}

static void describe_model(const struct summary *summary, struct text *line) {
    double size_bytes = model_size_bytes(summary->recording);
    if (isnan(size_bytes))
        return;

    const json_t *models = json_object_get(summary->recording->run, "models");
    const json_t *first = json_array_get(models, 0);
    size_t files = json_array_size(models);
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

const struct fact RESULT_FACTS[] = {{"Energy", describe_energy},
                                    {"Together", describe_joints},
                                    {"Locked", describe_lock},
                                    {"Limits", describe_limits},
                                    {"Process", describe_process},
                                    {"Model", describe_model},
                                    {0}};

void facts_add(const struct summary *summary, const struct fact *facts, struct notes *notes) {
    const json_t *machine = json_object_get(summary->recording->run, "machine");
    for (const struct fact *fact = facts; fact->label; fact++) {
        struct text line = {0};
        if (fact->describe)
            fact->describe(summary, &line);
        else if (json_text_at(machine, fact->machine_key))
            text_add(&line, json_text_at(machine, fact->machine_key));
        notes_add(notes, fact->label, TONE_PLAIN, &line);
    }
}

void facts_add_warnings(const struct summary *summary, struct style style, struct notes *notes) {
    struct text body = {0}, line = {0};
    bool is_page = style.dialect == DIALECT_HTML, is_terminal = style.dialect == DIALECT_TERMINAL;
    if (summary_command_exit_code(summary) > 0 && !is_terminal)
        text_addf(&line, "The command exited with %g.", summary->recording->exit_code);
    notes_add(notes, is_page ? "failed" : "Failed", TONE_WARNING, &line);

    const struct warning *warning;
    size_t next = 0, most = is_page ? HTML_MOST_ROWS : SIZE_MAX;
    while (most-- && (warning = warnings_next(&summary->warnings, &next, &body))) {
        const struct warning_row *row = &WARNINGS[warning->kind];
        char *label =
            string_format("%s%s%s%s", style.dialect == DIALECT_MARKDOWN ? "Warning, " : "",
                          row->mark, *row->mark ? " " : "", row->code);
        if (is_terminal)
            text_addf(&line, "[%s] ", label);
        text_add(&line, body.data);
        notes_add(notes, is_terminal ? "Warning" : label, TONE_WARNING, &line);
        free(label);
    }

    if (next < summary->warnings.count)
        text_addf(&line, "%zu more are in summary.json.", summary->warnings.count - next);
    notes_add(notes, "", TONE_WARNING, &line);
    free(body.data);
}

struct strings scope_list(const struct rails *rails) {
    struct strings names = {0};
    for (size_t i = 0; i < rails->count; i++)
        if (rails->items[i].in_scope)
            strings_add(&names, rails->items[i].name);
    return names;
}

char *scope_rails(const struct summary *summary) {
    struct strings names = scope_list(&summary->rails);
    char *joined = names.count ? strings_join(&names, " + ") : NULL;
    strings_free(&names);
    return joined;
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

struct strings warnings_codes(const struct warnings *warnings) {
    struct strings codes = {0};
    for (size_t i = 0; i < warnings->count; i++)
        strings_add_once(&codes, WARNINGS[warnings->items[i].kind].code);
    return codes;
}
