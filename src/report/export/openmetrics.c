// OpenMetrics 1.0, kept to what Prometheus's older text format also allows: only gauges, and no
// timestamps. So node_exporter's textfile collector takes it as it is.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/parse/stamp.h"
#include "draw/escape.h"
#include "report/cells.h"
#include "report/export/measures.h"
#include "report/report.h"
#include "report/setup.h"

struct exposition {
    const struct summary *summary;
    struct text *out;
    struct text run_labels; // on every sample, to tell this run from others on the machine
    char *scope;
    struct text name, heading; // of the open family; the heading waits for its first sample
    struct text labels;        // of the next sample
};

// An empty value means no label.
static void add_label(struct text *labels, const char *name, const char *value) {
    if (!value || !*value)
        return;
    text_addf(labels, "%s%s=", labels->length ? "," : "", name);
    metric_add_quoted(labels, value);
}

static void open_family(struct exposition *to, const char *group, const char *name,
                        const char *unit, const char *help) {
    text_clear(&to->name);
    text_clear(&to->heading);
    text_addf(&to->name, "infermeter_%s_%s", group, name);
    text_addf(&to->heading, "# TYPE %s gauge\n", to->name.data);
    if (unit)
        text_addf(&to->heading, "# UNIT %s %s\n", to->name.data, unit);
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

static void label_figure(struct exposition *to, const struct phase *phase, bool is_energy) {
    add_label(&to->labels, "phase",
              phase == &to->summary->total ? NULL : phase_given_name(phase->name));
    add_label(&to->labels, "scope", is_energy ? to->scope : NULL);
    add_label(&to->labels, "caveats", caveats_of(to->summary, phase, is_energy).text);
}

static void write_figures(struct exposition *to, const char *group, const struct phase *phases,
                          size_t count) {
    for (const struct measure *measure = MEASURES; measure->key; measure++) {
        if (!measure->metric)
            continue;
        open_family(to, group, measure->metric, measure->unit, measure->help);
        for (size_t i = 0; i < count; i++) {
            label_figure(to, &phases[i], measure->is_energy);
            write_sample(to, measure_value(measure, &phases[i].figures));
        }
    }
    open_family(to, group, "rail_energy_joules", "joules",
                "Energy of one rail; one that is not summed may contain others.");
    for (size_t i = 0; i < count; i++) {
        for (size_t rail = 0; rail < to->summary->rails.count; rail++) {
            label_figure(to, &phases[i], true);
            add_label(&to->labels, "rail", to->summary->rails.items[rail].name);
            add_label(&to->labels, "summed",
                      to->summary->rails.items[rail].in_scope ? "yes" : "no");
            write_sample(to, phases[i].figures.rail_j[rail]);
        }
    }
}

static void write_run(struct exposition *to) {
    const struct summary *summary = to->summary;
    const struct recording *recording = summary->recording;
    open_family(to, "run", "info", NULL, "The machine and the engine.");
    for (const struct fact *fact = MACHINE_FACTS; fact->label; fact++) {
        char *name = string_slug(fact->label, '_'), *text = fact_text(fact, summary);
        add_label(&to->labels, name, text);
        free(name);
        free(text);
    }
    write_sample(to, 1);
    int64_t zero_ns;
    open_family(to, "run", "start_time_seconds", "seconds",
                "When the command started, in Unix time.");
    if (stamp_parse_utc(json_text_at(recording->run, "start_utc"), &zero_ns))
        write_sample(to, seconds_of(zero_ns) + seconds_of(summary->window.from_ns));
    open_family(to, "run", "complete", NULL, "1 unless the recording was cut short.");
    write_sample(to, recording_is_complete(recording));
    open_family(to, "run", "exit_code", NULL, "The command's.");
    write_sample(to, recording->exit_code);
    open_family(to, "run", "idle_power_watts", "watts", "Before the command started.");
    add_label(&to->labels, "scope", to->scope);
    write_sample(to, summary->idle_power_w);
    struct strings codes = {0};
    warnings_list_codes(&summary->warnings, &codes);
    open_family(to, "run", "warning", NULL, "1 for each kind of warning that the run has.");
    for (size_t i = 0; i < codes.count; i++) {
        add_label(&to->labels, "code", codes.items[i]);
        write_sample(to, 1);
    }
    strings_free(&codes);
}

// `quantile` is reserved for summaries.
static void write_spread(struct exposition *to, const char *name, const char *help,
                         const struct spread *ms, bool is_inferred) {
    static const char *const statistics[] = {"mean", "p50", "p95", "p99"};
    const double values_ms[] = {ms->mean, ms->p50, ms->p95, ms->p99};
    open_family(to, "soak", name, "seconds", help);
    for (size_t i = 0; i < COUNT_OF(statistics); i++) {
        add_label(&to->labels, "statistic", statistics[i]);
        add_label(&to->labels, "caveats", is_inferred ? WARNINGS[WARNING_INFERRED].code : NULL);
        write_sample(to, values_ms[i] / 1e3);
    }
}

static void write_accuracy(struct exposition *to, const struct soak *soak) {
    open_family(to, "soak", "accuracy_ratio", "ratio", "Right answers in the first pass.");
    for (size_t i = 0; i < 2 * soak->sets.count; i++) {
        const struct accuracy *set = &soak->sets.items[i / 2];
        const struct score *score = i % 2 ? &set->action : &set->exact;
        add_label(&to->labels, "set", set->set);
        add_label(&to->labels, "match", i % 2 ? "action" : "exact");
        write_sample(to, score->scored ? score->pct / 100 : NAN);
    }
}

static void write_speeds(struct exposition *to, const struct soak *soak) {
    const struct sustained *sustained = &soak->sustained;
    bool has_changed = sustained->trend >= TREND_FELL;
    const struct {
        const char *name;
        double speed;
    } stretches[] = {{"first", has_changed ? sustained->first_speed : NAN},
                     {"sustained", sustained->trend == TREND_UNKNOWN ? NAN : sustained->speed}};
    open_family(to, "soak", soak->output_tokens > 0 ? "tokens_per_second" : "requests_per_second",
                NULL,
                "The speed of whole requests, prefill included: the one that lasted, and the one "
                "before it if it changed.");
    for (size_t i = 0; i < COUNT_OF(stretches); i++) {
        add_label(&to->labels, "stretch", stretches[i].name);
        add_label(&to->labels, "caveats",
                  soak->tokens_are_inferred ? WARNINGS[WARNING_INFERRED].code : NULL);
        write_sample(to, stretches[i].speed);
    }
}

static void write_soak(struct exposition *to, const struct soak *soak) {
    open_family(to, "soak", "requests", NULL, "Counted, so without the warm-up.");
    write_sample(to, (double)soak->whole.count);
    open_family(to, "soak", "failed_requests", NULL, "Of those counted.");
    write_sample(to, (double)soak->whole.failed);
    open_family(to, "soak", "joules_per_request", NULL, "Energy per answered request.");
    add_label(&to->labels, "scope", to->scope);
    write_sample(to, soak->whole.j_per_request);
    write_speeds(to, soak);
    write_spread(to, "latency_seconds", "Of answered requests.", &soak->whole.latency_ms, false);
    write_spread(to, "ttft_seconds", "Time to the first token.", &soak->ttft_ms, false);
    write_spread(to, "itl_seconds", "Time between tokens.", &soak->itl_ms,
                 soak->tokens_are_inferred);
    write_accuracy(to, soak);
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
    struct exposition to = {summary, out, .scope = scope_name(summary)};
    label_run(summary, &to.run_labels);
    write_run(&to);
    write_figures(&to, "run", &summary->total, 1);
    write_figures(&to, "phase", summary->phases.items, summary->phases.count);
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
