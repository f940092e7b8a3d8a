// OpenMetrics 1.0, kept to what Prometheus's older text format also allows: only gauges, and no
// timestamps. So node_exporter's textfile collector takes it as it is.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/parse/stamp.h"
#include "report/cells.h"
#include "report/export/exposition.h"
#include "report/report.h"
#include "report/setup.h"

struct writer {
    struct exposition metrics;
    const struct summary *summary;
    char *scope;
    const char *group; // "run", "phase" or "soak"
};

static void open_family(struct writer *to, const char *name, const char *help) {
    char *whole_name = string_format("%s_%s", to->group, name);
    exposition_open(&to->metrics, whole_name, "gauge", help);
    free(whole_name);
}

// Metrics are in base units.
static double metric_value(const struct figure *figure, const void *values) {
    double value = figure_value(figure, values);
    if (figure->unit == UNIT_MILLISECONDS)
        return value / 1e3;
    return figure->unit == UNIT_PERCENT ? value / 100 : value;
}

static void label_phase(struct writer *to, const struct phase *phase, bool is_energy) {
    if (phase != &to->summary->total)
        exposition_label(&to->metrics, "phase", phase_given_name(phase->name));
    exposition_label(&to->metrics, "scope", is_energy ? to->scope : NULL);
    exposition_label(&to->metrics, "caveats", caveats_of(to->summary, phase, is_energy).text);
}

static void write_phases(struct writer *to, const struct phase *phases, size_t count) {
    for (const struct figure *figure = PHASE_FIGURES; figure->key; figure++) {
        if (!figure->metric)
            continue;
        open_family(to, figure->metric, figure->help);
        for (size_t i = 0; i < count; i++) {
            label_phase(to, &phases[i], figure->is_energy);
            exposition_sample(&to->metrics, metric_value(figure, &phases[i].figures));
        }
    }

    const struct rails *rails = &to->summary->rails;
    open_family(to, "rail_energy_joules",
                "The energy of one rail. A rail that is not summed may contain others.");
    for (size_t i = 0; i < count; i++) {
        for (size_t rail = 0; rail < rails->count; rail++) {
            label_phase(to, &phases[i], true);
            exposition_label(&to->metrics, "rail", rails->items[rail].name);
            exposition_label(&to->metrics, "summed", rails->items[rail].in_scope ? "yes" : "no");
            exposition_sample(&to->metrics, phases[i].figures.rail_j[rail]);
        }
    }
}

static void write_machine(struct writer *to) {
    struct notes facts = {0};
    facts_add(to->summary, setup_machine_facts(to->summary), &facts);
    open_family(to, "info", "The machine and the engine.");
    for (size_t i = 0; i < facts.count; i++) {
        char *name = string_slug(facts.items[i].label, '_');
        exposition_label(&to->metrics, name, facts.items[i].text);
        free(name);
    }

    exposition_sample(&to->metrics, 1);
    notes_free(&facts);
}

static void write_run(struct writer *to) {
    const struct summary *summary = to->summary;
    int64_t zero_ns;
    open_family(to, "start_time_seconds", "When the command started, in Unix time.");
    if (stamp_parse_utc(json_text_at(summary->recording->run, "start_utc"), &zero_ns))
        exposition_sample(&to->metrics, seconds_of(zero_ns) + seconds_of(summary->window.from_ns));

    open_family(to, "complete", "It is 1 unless the recording was cut short.");
    exposition_sample(&to->metrics, recording_is_complete(summary->recording));
    open_family(to, "exit_code", "The command's exit code.");
    exposition_sample(&to->metrics, summary->recording->exit_code);
    open_family(to, "idle_power_watts", "The power before the command started.");
    exposition_label(&to->metrics, "scope", to->scope);
    exposition_sample(&to->metrics, summary->idle_power_w);

    struct strings codes = warnings_codes(&summary->warnings);
    open_family(to, "warning", "It is 1 for each kind of warning that the run has.");
    for (size_t i = 0; i < codes.count; i++) {
        exposition_label(&to->metrics, "code", codes.items[i]);
        exposition_sample(&to->metrics, 1);
    }
    strings_free(&codes);
}

static void write_speed(struct writer *to, const char *stretch, double speed) {
    exposition_label(&to->metrics, "stretch", stretch);
    if (to->summary->soak->tokens_are_inferred)
        exposition_label(&to->metrics, "caveats", WARNINGS[WARNING_INFERRED].code);
    exposition_sample(&to->metrics, speed);
}

static void write_score(struct writer *to, const char *set, const char *match, struct score score) {
    exposition_label(&to->metrics, "set", set);
    exposition_label(&to->metrics, "match", match);
    exposition_sample(&to->metrics, score.scored ? score.pct / 100 : NAN);
}

static void write_soak(struct writer *to, const struct soak *soak) {
    for (const struct figure *figure = SOAK_FIGURES; figure->key; figure++) {
        if (!figure->metric)
            continue;

        // Neighbours that share a name form one family. The label `quantile` is reserved.
        bool follows = figure > SOAK_FIGURES && string_equal(figure->metric, figure[-1].metric);
        if (follows || string_equal(figure->metric, figure[1].metric))
            exposition_label(&to->metrics, "statistic", strchr(figure->key, '.') + 1);
        if (!follows)
            open_family(to, figure->metric, figure->help);

        exposition_label(&to->metrics, "scope", figure->is_energy ? to->scope : NULL);
        if (figure->is_counted && soak->tokens_are_inferred)
            exposition_label(&to->metrics, "caveats", WARNINGS[WARNING_INFERRED].code);
        exposition_sample(&to->metrics, metric_value(figure, soak));
    }

    const struct sustained *sustained = &soak->sustained;
    open_family(to, soak->output_tokens > 0 ? "tokens_per_second" : "requests_per_second",
                "The speed of whole requests, prefill included: the one that lasted, and the one "
                "before it if it changed.");
    write_speed(to, "first", sustained->trend >= TREND_FELL ? sustained->first_speed : NAN);
    write_speed(to, "sustained", sustained->trend == TREND_UNKNOWN ? NAN : sustained->speed);

    open_family(to, "accuracy_ratio", "The share of right answers in the first pass.");
    for (size_t i = 0; i < soak->sets.count; i++) {
        write_score(to, soak->sets.items[i].set, "right", soak->sets.items[i].right);
        write_score(to, soak->sets.items[i].set, "exact", soak->sets.items[i].exact);
        write_score(to, soak->sets.items[i].set, "action", soak->sets.items[i].action);
    }
}

// These tell this run from others on the machine. The prefix keeps the user's names from ours and
// Prometheus's.
static void label_run(const struct summary *summary, struct exposition *metrics) {
    char *model = setup_model_name(summary);
    exposition_label(metrics, "program", setup_program_name(summary));
    exposition_label(metrics, "model", model);
    free(model);

    struct strings taken = {0};
    const char *key;
    json_t *value;
    json_object_foreach (json_object_get(summary->recording->run, "labels"), key, value) {
        char *slug = string_slug(key, '_');
        struct text name = {0};
        text_addf(&name, "label_%s", slug);
        while (strings_contain(&taken, name.data))
            text_add(&name, "_");

        exposition_label(metrics, name.data, json_string_value(value));
        strings_add_owned(&taken, name.data);
        free(slug);
    }
    strings_free(&taken);
    exposition_keep_labels(metrics);
}

static void write_openmetrics(const struct summary *summary, struct style style, struct text *out) {
    (void)style;
    struct writer to = {{out}, summary, .scope = scope_name(summary), .group = "run"};
    label_run(summary, &to.metrics);
    write_machine(&to);
    write_run(&to);
    write_phases(&to, &summary->total, 1);

    to.group = "phase";
    write_phases(&to, summary->phases.items, summary->phases.count);
    to.group = "soak";
    if (summary->soak)
        write_soak(&to, summary->soak);

    text_add(out, "# EOF\n");
    free(to.scope);
    exposition_free(&to.metrics);
}

const struct report_format format_openmetrics = {"openmetrics", write_openmetrics};
