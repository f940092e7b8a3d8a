// OpenMetrics 1.0, kept to what Prometheus's older text format also allows: only gauges, and no
// timestamps. So node_exporter's textfile collector takes it as it is.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/parse/stamp.h"
#include "report/cells.h"
#include "report/report.h"
#include "report/setup.h"

struct exposition {
    const struct summary *summary;
    struct text *out;
    struct text run_labels; // on every sample, to tell this run from others on the machine
    char *scope;
    const char *group;         // "run", "phase" or "soak"
    struct text name, heading; // of the open family; the heading waits for its first sample
    struct text labels;        // of the next sample
};

// An empty value means no label.
static void add_label(struct text *labels, const char *name, const char *value) {
    if (!value || !*value)
        return;
    text_add_itemf(labels, ",", "%s=", name);
    metric_add_quoted(labels, value);
}

static void open_family(struct exposition *to, const char *name, const char *help) {
    static const char *const units[] = {"seconds", "joules", "watts", "celsius",
                                        "bytes",   "ratio",  NULL};
    text_clear(&to->name);
    text_addf(&to->name, "infermeter_%s_%s", to->group, name);
    const char *last_word = strrchr(to->name.data, '_') + 1;

    text_clear(&to->heading);
    text_addf(&to->heading, "# TYPE %s gauge\n", to->name.data);
    if (string_among(last_word, units))
        text_addf(&to->heading, "# UNIT %s %s\n", to->name.data, last_word);
    text_addf(&to->heading, "# HELP %s %s\n", to->name.data, help);
}

// An unknown value gives no sample.
static void write_sample(struct exposition *to, double value) {
    if (to->run_labels.length)
        text_add_item(&to->labels, ",", to->run_labels.data);

    if (isfinite(value)) {
        text_addf(to->out, "%s%s", to->heading.data, to->name.data);
        if (to->labels.length)
            text_addf(to->out, "{%s}", to->labels.data);
        text_addf(to->out, " %.15g\n", value);
        text_clear(&to->heading);
    }
    text_clear(&to->labels);
}

// Metrics are in base units.
static double metric_value(const struct figure *figure, const void *values) {
    double value = figure_value(figure, values);
    if (figure->unit == UNIT_MILLISECONDS)
        return value / 1e3;
    return figure->unit == UNIT_PERCENT ? value / 100 : value;
}

static void label_phase(struct exposition *to, const struct phase *phase, bool is_energy) {
    if (phase != &to->summary->total)
        add_label(&to->labels, "phase", phase_given_name(phase->name));
    add_label(&to->labels, "scope", is_energy ? to->scope : NULL);
    add_label(&to->labels, "caveats", caveats_of(to->summary, phase, is_energy).text);
}

static void write_phases(struct exposition *to, const struct phase *phases, size_t count) {
    for (const struct figure *figure = PHASE_FIGURES; figure->key; figure++) {
        if (!figure->metric)
            continue;
        open_family(to, figure->metric, figure->help);
        for (size_t i = 0; i < count; i++) {
            label_phase(to, &phases[i], figure->is_energy);
            write_sample(to, metric_value(figure, &phases[i].figures));
        }
    }

    const struct rails *rails = &to->summary->rails;
    open_family(to, "rail_energy_joules",
                "The energy of one rail. A rail that is not summed may contain others.");
    for (size_t i = 0; i < count; i++) {
        for (size_t rail = 0; rail < rails->count; rail++) {
            label_phase(to, &phases[i], true);
            add_label(&to->labels, "rail", rails->items[rail].name);
            add_label(&to->labels, "summed", rails->items[rail].in_scope ? "yes" : "no");
            write_sample(to, phases[i].figures.rail_j[rail]);
        }
    }
}

static void write_machine(struct exposition *to) {
    struct notes facts = {0};
    facts_add(to->summary, setup_machine_facts(to->summary), &facts);
    open_family(to, "info", "The machine and the engine.");
    for (size_t i = 0; i < facts.count; i++) {
        char *name = string_slug(facts.items[i].label, '_');
        add_label(&to->labels, name, facts.items[i].text);
        free(name);
    }

    write_sample(to, 1);
    notes_free(&facts);
}

static void write_run(struct exposition *to) {
    const struct summary *summary = to->summary;
    int64_t zero_ns;
    open_family(to, "start_time_seconds", "When the command started, in Unix time.");
    if (stamp_parse_utc(json_text_at(summary->recording->run, "start_utc"), &zero_ns))
        write_sample(to, seconds_of(zero_ns) + seconds_of(summary->window.from_ns));

    open_family(to, "complete", "It is 1 unless the recording was cut short.");
    write_sample(to, recording_is_complete(summary->recording));
    open_family(to, "exit_code", "The command's exit code.");
    write_sample(to, summary->recording->exit_code);
    open_family(to, "idle_power_watts", "The power before the command started.");
    add_label(&to->labels, "scope", to->scope);
    write_sample(to, summary->idle_power_w);

    struct strings codes = warnings_codes(&summary->warnings);
    open_family(to, "warning", "It is 1 for each kind of warning that the run has.");
    for (size_t i = 0; i < codes.count; i++) {
        add_label(&to->labels, "code", codes.items[i]);
        write_sample(to, 1);
    }
    strings_free(&codes);
}

static void write_speed(struct exposition *to, const char *stretch, double speed) {
    add_label(&to->labels, "stretch", stretch);
    if (to->summary->soak->tokens_are_inferred)
        add_label(&to->labels, "caveats", WARNINGS[WARNING_INFERRED].code);
    write_sample(to, speed);
}

static void write_score(struct exposition *to, const char *set, const char *match,
                        struct score score) {
    add_label(&to->labels, "set", set);
    add_label(&to->labels, "match", match);
    write_sample(to, score.scored ? score.pct / 100 : NAN);
}

static void write_soak(struct exposition *to, const struct soak *soak) {
    for (const struct figure *figure = SOAK_FIGURES; figure->key; figure++) {
        if (!figure->metric)
            continue;

        // Neighbours that share a name form one family. The label `quantile` is reserved.
        bool follows = figure > SOAK_FIGURES && string_equal(figure->metric, figure[-1].metric);
        if (follows || string_equal(figure->metric, figure[1].metric))
            add_label(&to->labels, "statistic", strchr(figure->key, '.') + 1);
        if (!follows)
            open_family(to, figure->metric, figure->help);

        add_label(&to->labels, "scope", figure->is_energy ? to->scope : NULL);
        if (figure->is_counted && soak->tokens_are_inferred)
            add_label(&to->labels, "caveats", WARNINGS[WARNING_INFERRED].code);
        write_sample(to, metric_value(figure, soak));
    }

    const struct sustained *sustained = &soak->sustained;
    open_family(to, soak->output_tokens > 0 ? "tokens_per_second" : "requests_per_second",
                "The speed of whole requests, prefill included: the one that lasted, and the one "
                "before it if it changed.");
    write_speed(to, "first", sustained->trend >= TREND_FELL ? sustained->first_speed : NAN);
    write_speed(to, "sustained", sustained->trend == TREND_UNKNOWN ? NAN : sustained->speed);

    open_family(to, "accuracy_ratio", "The share of right answers in the first pass.");
    for (size_t i = 0; i < soak->sets.count; i++) {
        write_score(to, soak->sets.items[i].set, "exact", soak->sets.items[i].exact);
        write_score(to, soak->sets.items[i].set, "action", soak->sets.items[i].action);
    }
}

// The prefix keeps the user's names from ours and Prometheus's.
static void label_run(const struct summary *summary, struct text *labels) {
    char *model = setup_model_name(summary);
    add_label(labels, "program", setup_program_name(summary));
    add_label(labels, "model", model);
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

        add_label(labels, name.data, json_string_value(value));
        strings_add_owned(&taken, name.data);
        free(slug);
    }
    strings_free(&taken);
}

static void write_openmetrics(const struct summary *summary, struct style style, struct text *out) {
    (void)style;
    struct exposition to = {summary, out, .scope = scope_name(summary), .group = "run"};
    label_run(summary, &to.run_labels);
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
    free(to.run_labels.data);
    free(to.name.data);
    free(to.heading.data);
    free(to.labels.data);
}

const struct report_format format_openmetrics = {"openmetrics", write_openmetrics};
