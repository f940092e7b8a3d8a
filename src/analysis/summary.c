// Runs the steps of the analysis in order.
#include "analysis/summary.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/bench/rounds.h"
#include "analysis/checks/checks.h"
#include "analysis/energy/phase_energy.h"
#include "analysis/figures.h"
#include "analysis/readings.h"
#include "analysis/work.h"
#include "engines/engine.h"
#include "redact/redact.h"

// A recording without an exit ends with the last thing in it.
static struct window command_window(const struct recording *recording) {
    int64_t end_ns = recording->has_exited ? recording->exit_ns : recording->last_event_ns;
    for (size_t i = 0; !recording->has_exited && i < recording->tables.count; i++) {
        const struct table *table = &recording->tables.items[i];
        if (table->rows)
            end_ns = max_ns(end_ns, table->t_ns[table->rows - 1]);
    }

    int64_t start_ns = recording->has_started ? recording->start_ns : end_ns;
    return (struct window){start_ns, max_ns(start_ns, end_ns)};
}

static void list_edges(const struct timeline *timeline, struct edges *edges) {
    ARRAY_PUSH(edges, timeline->command.from_ns);
    for (size_t i = 0; i < timeline->spans.count; i++) {
        if (!timeline->spans.items[i].is_placed)
            continue;
        ARRAY_PUSH(edges, timeline->spans.items[i].window.from_ns);
        ARRAY_PUSH(edges, timeline->spans.items[i].window.to_ns);
    }
    ARRAY_PUSH(edges, timeline->command.to_ns);
}

// A recording that ends early is measured as far as every rail in scope was.
static struct window measured_window(const struct summary *summary) {
    struct window window = summary->timeline.command;
    if (recording_is_complete(summary->recording))
        return window;

    for (size_t i = 0; i < summary->rails.count; i++) {
        const struct rail *rail = &summary->rails.items[i];
        size_t last = rail->series.count - 1;
        if (!rail->in_scope || isnan(series_at(&rail->series, last)))
            continue;

        int64_t end_ns = min_ns(curve_extent(&rail->curve).to_ns, rail->series.t_ns[last]);
        if (end_ns > window.from_ns)
            window.to_ns = min_ns(window.to_ns, end_ns);
    }
    return window;
}

// The baseline ends a little early: a slow sensor's last value before the start may hold some of
// the load.
static double idle_power_w(const struct summary *summary) {
    struct window idle = {0, summary->window.from_ns};
    for (size_t i = 0; i < summary->rails.count; i++) {
        const struct curve *curve = &summary->rails.items[i].curve;
        if (!summary->rails.items[i].in_scope || curve->knots.count < 2)
            continue;
        idle.from_ns = max_ns(idle.from_ns, curve_extent(curve).from_ns);
        idle.to_ns = min_ns(idle.to_ns, summary->window.from_ns - curve_resolution_ns(curve));
    }

    const json_t *settings = json_object_get(summary->recording->run, "settings");
    if (json_number_at(settings, "idle_s") == 0 || idle.to_ns - idle.from_ns < 50 * MS)
        return NAN;
    return rails_energy_j(&summary->rails, &idle, 1) / seconds_of(idle.to_ns - idle.from_ns);
}

// Each value is a mean over enough time that the knots' slack does not show in it.
static void derive_power(const struct rail *rail, struct recording *derived) {
    char *name = string_format("%s.mean_power_w", rail->name);
    struct channel channel = {.name = name, .component = rail->series.channel->component};
    const struct curve *curve = &rail->curve;
    struct table *table =
        recording_add_table(derived, rail->name, 0, &(struct channels){&channel, 1, 1});

    for (size_t from = 0, to = 1; to < curve->knots.count; to++) {
        const struct knot *first = &curve->knots.items[from], *last = &curve->knots.items[to];
        struct window window = {first->t_ns, last->t_ns};
        if (window.to_ns - window.from_ns < min_ns(20 * (first->slack_ns + last->slack_ns), SECOND))
            continue;
        double joules = rail_was_measured(rail, &window, 1) ? last->joules - first->joules : NAN;
        double watts = joules / seconds_of(window.to_ns - window.from_ns);
        table_add_row(table, window.from_ns + (window.to_ns - window.from_ns) / 2, &watts);
        from = to;
    }
    free(name);
}

// The slow part of the analysis, which needs only the readings and the times of the spans.
static void measure_rails(struct summary *summary) {
    phase_energy_split(summary);
    gpu_use_judge(summary);
    summary->idle_power_w = idle_power_w(summary);
    for (size_t i = 0; i < summary->rails.count; i++)
        if (summary->rails.items[i].series.channel->kind == CHANNEL_COUNTER)
            derive_power(&summary->rails.items[i], &summary->derived);
}

static bool analyse(struct summary *summary, bool has_rails, struct error *error) {
    const struct recording *recording = summary->recording;
    summary->timeline =
        (struct timeline){.command = command_window(recording), .warnings = &summary->warnings};
    if (recording_is_bench(recording))
        rounds_read(recording, &summary->timeline);
    else if (!engines_read(recording, &summary->timeline, error))
        return false;

    list_edges(&summary->timeline, &summary->edges);
    if (!has_rails && !rails_find(recording, &summary->edges, &summary->rails, error))
        return false;

    if (!has_rails)
        summary->window = measured_window(summary);

    phases_collect(summary);
    check_background_spans(summary);
    for (size_t i = 0; i < summary->phases.count; i++)
        figures_count(summary, &summary->phases.items[i]);

    figures_count(summary, &summary->total);
    if (!has_rails)
        measure_rails(summary);
    else if (summary->phases.count != summary->pieces.phases)
        return FAIL(error, "the phases came out differently once the private text was hidden; give "
                           "--no-redact to write this format without hiding anything");

    check_recording(summary);
    check_rails(summary);
    check_scope(summary);
    check_clocks(summary);

    phase_energy_measure(summary);
    for (size_t i = 0; i < summary->phases.count; i++)
        figures_measure(summary, &summary->phases.items[i]);
    figures_measure(summary, &summary->total);
    model_reading_judge(summary);
    check_agreement(summary);
    check_conditions(summary);
    if (recording_is_bench(recording))
        bench_measure(summary);
    else
        soak_measure(summary);
    quality_measure(summary);
    return true;
}

bool summary_make(const struct recording *recording, struct summary *summary, struct error *error) {
    *summary = (struct summary){.recording = recording};
    return analyse(summary, false, error);
}

// After a change to the recording's texts alone, which leaves its readings and spans as they were.
static bool summary_remake(struct summary *summary, struct error *error) {
    struct summary kept = {summary->recording,        summary->rails,
                           summary->derived,          .pieces = summary->pieces,
                           .window = summary->window, .idle_power_w = summary->idle_power_w};
    summary->rails = (struct rails){0};
    summary->derived = (struct recording){0};
    summary->pieces = (struct pieces){0};
    summary_free(summary);
    *summary = kept;
    return analyse(summary, true, error);
}

bool summary_make_redacted(struct redaction *redaction, struct recording *recording,
                           struct summary *summary, struct error *error) {
    redact_recording(redaction, recording);
    bool ok = summary->recording ? summary_remake(summary, error)
                                 : summary_make(recording, summary, error);
    redact_measured_texts(recording);
    return ok;
}

double summary_command_exit_code(const struct summary *summary) {
    return summary->soak || summary->bench ? NAN : summary->recording->exit_code;
}

static void free_phase(struct phase *phase) {
    free(phase->spans.items);
    free(phase->windows.items);
    free(phase->figures.rail_j);
    free(phase->figures.throttles.items);
}

void summary_free(struct summary *summary) {
    for (size_t i = 0; i < summary->phases.count; i++)
        free_phase(&summary->phases.items[i]);
    free_phase(&summary->total);
    free(summary->phases.items);
    strings_free(&summary->new_names);
    soak_free(summary->soak);
    bench_free(summary->bench);
    quality_free(summary->quality);
    free(summary->edges.items);
    free(summary->pieces.items);

    for (size_t i = 0; i < summary->joints.count; i++)
        free(summary->joints.items[i].items);
    free(summary->joints.items);
    free(summary->scope_label);
    free(summary->model_reading_text);
    warnings_free(&summary->warnings);
    timeline_free(&summary->timeline);
    recording_free(&summary->derived);
    rails_free(&summary->rails);
}
