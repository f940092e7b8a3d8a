#include <stdlib.h>
#include <string.h>

#include "analysis/checks/checks.h"
#include "analysis/work.h"
#include "devices/names.h"

static bool is_dead(const struct rail *rail) {
    return rail->was_wanted && !rail_is_spare(rail) &&
           (rail->state == RAIL_STALLED || rail->state == RAIL_UNREADABLE ||
            rail->state == RAIL_IMPLAUSIBLE);
}

static bool is_unclear(const struct rail *rail) {
    return rail->was_wanted && !rail->in_scope && rail->use == USE_UNCLEAR;
}

// Why a rail that would be summed is not, or NULL.
static const char *reason_left_out(const struct summary *summary, const struct rail *rail) {
    if (is_unclear(rail) && work_of_others_pct(summary, rail) >= WORK_MOST_BACKGROUND_PCT)
        return "was kept busy by another program, whose energy cannot be told from the command's; "
               "close that program and run it again";
    if (is_unclear(rail))
        return "may have worked for the command or for another program, which the recording "
               "cannot tell; name the rails to sum with --scope";

    if (!is_dead(rail) || rail->has_stand_in)
        return NULL;
    if (rail->state == RAIL_IMPLAUSIBLE)
        return "gave readings that cannot be true";
    return rail->state == RAIL_STALLED ? "stalled" : "gave no reading";
}

// Adds why some of the component goes unmeasured, with the fix, and says whether any does.
static bool explain(const struct summary *summary, enum component component, struct text *text) {
    const struct absences *absences = &summary->recording->absences;
    size_t known = text->length;
    for (size_t i = 0; i < absences->count; i++) {
        const struct absence *absence = &absences->items[i];
        // RAPL is not missed where another sensor has the CPU, but a second socket or GPU is.
        bool is_replaced = component == COMPONENT_CPU &&
                           !string_starts(absence->subject, "package-") &&
                           scope_covers(&summary->rails.scope, component);
        if (absence->component == component && !is_replaced)
            text_addf(text, " %s: %s. Fix: %s.", absence->subject, absence->reason, absence->fix);
    }

    for (size_t i = 0; i < summary->rails.count; i++) {
        const struct rail *rail = &summary->rails.items[i];
        const char *reason = reason_left_out(summary, rail);
        if (reason && rail->series.channel->component == component)
            text_addf(text, " %s %s.", rail->name, reason);
    }
    return text->length > known;
}

static void warn_no_energy(struct summary *summary) {
    struct text why = {0};
    for (enum component component = COMPONENT_CPU; component <= COMPONENT_SYSTEM; component++)
        explain(summary, component, &why);
    for (size_t i = 0; i < summary->rails.count; i++)
        if (summary->rails.items[i].was_wanted && rail_is_spare(&summary->rails.items[i]))
            text_addf(&why, " The command did not use %s.", summary->rails.items[i].name);
    warn(&summary->warnings, WARNING_NO_ENERGY, "total", "No energy was measured.%s",
         why.length ? why.data : " `infermeter sensors` lists the rails that --scope can name.");
    free(why.data);
}

// Of a card that has no power reading. An engine that runs on a GPU keeps at most one CPU busy.
static bool absent_gpu_may_have_worked(const struct summary *summary, const char *device,
                                       bool has_other_card) {
    char *name = string_format("%s.load_pct", device);
    struct series load = recording_series(summary->recording, name);
    free(name);
    if (series_has_reading(&load))
        return work_shows_in_load(summary, &load);
    if (has_other_card)
        return false;
    if (string_equal(summary->timeline.engine, "llama-bench"))
        return summary->timeline.gpu_backend;
    return !(work_cpus(summary) >= 1.5);
}

// A GPU whose power is not in the sum, and that is not known to have rested.
static bool unmeasured_gpu_has_worked(const struct summary *summary) {
    const struct absences *absences = &summary->recording->absences;
    bool has_other_card = false;
    for (size_t i = 0; i < summary->rails.count; i++) {
        const struct rail *rail = &summary->rails.items[i];
        if (is_unclear(rail) ||
            (is_dead(rail) && !rail->has_stand_in && channel_is_of_card(rail->series.channel)))
            return true;
        has_other_card |= rail->use == USE_WORKED;
    }

    for (size_t i = 0; i < absences->count; i++) {
        const struct absence *absence = &absences->items[i];
        if (absence->component == COMPONENT_GPU &&
            absent_gpu_may_have_worked(summary, absence->subject, has_other_card))
            return true;
    }
    return false;
}

// The work may have run on either socket.
static bool has_unmeasured_socket(const struct summary *summary) {
    const struct absences *absences = &summary->recording->absences;
    for (size_t i = 0; i < absences->count; i++)
        if (string_starts(absences->items[i].subject, "package-"))
            return true;

    for (size_t i = 0; i < summary->rails.count; i++) {
        const struct rail *rail = &summary->rails.items[i];
        if (is_dead(rail) && !rail->has_stand_in && string_starts(rail->name, "package-"))
            return true;
    }
    return false;
}

// An integrated GPU is inside its package's rail.
static bool engine_used_unmeasured_gpu(const struct summary *summary) {
    const char *backend = summary->timeline.gpu_backend;
    bool has_integrated = false;
    for (size_t i = 0; i < summary->rails.count; i++)
        has_integrated |= string_starts(summary->rails.items[i].name, "uncore") ||
                          (string_starts(summary->rails.items[i].name, "amdgpu") &&
                           !channel_is_of_card(summary->rails.items[i].series.channel));
    return backend && !scope_covers(&summary->rails.scope, COMPONENT_GPU) &&
           (!has_integrated || string_equal(backend, "CUDA"));
}

static bool is_accelerator(const struct rail *rail) {
    enum component component = rail->series.channel->component;
    return component == COMPONENT_GPU || component == COMPONENT_NPU;
}

// The component that did the work if the scope lacks it, else NONE.
static enum component find_unmeasured_component(const struct summary *summary) {
    const struct scope *scope = &summary->rails.scope;
    if (scope_covers(scope, COMPONENT_BOARD))
        return COMPONENT_NONE;
    if (engine_used_unmeasured_gpu(summary) || unmeasured_gpu_has_worked(summary))
        return COMPONENT_GPU;

    for (size_t i = 0; i < summary->rails.count; i++) {
        const struct rail *rail = &summary->rails.items[i];
        bool is_cpu =
            rail->series.channel->component == COMPONENT_CPU && !has_unmeasured_socket(summary);
        if (rail->in_scope && (is_cpu || (is_accelerator(rail) && work_was_done_by(summary, rail))))
            return COMPONENT_NONE;
    }
    return COMPONENT_CPU;
}

// "GPU only", or the rails' own names where the scope has just a part of a component.
static char *label_scope(const struct rails *rails, bool by_component) {
    struct text label = {0};
    for (enum component component = COMPONENT_CPU; by_component && component <= COMPONENT_NPU;
         component++)
        if (scope_covers(&rails->scope, component))
            text_add_item(&label, " and ", component_name(component));

    for (size_t i = 0, named = label.length; !named && i < rails->count; i++)
        if (rails->items[i].in_scope)
            text_add_item(&label, " and ", rails->items[i].name);

    text_add(&label, " only");
    return label.data;
}

// Unlike a card's rail, it lacks even the GPU's memory.
static bool is_gb10_gpu_alone(const struct summary *summary) {
    const struct rails *rails = &summary->rails;
    for (size_t i = 0; i < rails->count; i++)
        if (rails->items[i].in_scope && !string_equal(rails->items[i].name, "gpu0"))
            return false;
    return devices_have_gb10(json_object_get(summary->recording->run, "devices"));
}

// A machine need not have a DRAM or GPU rail, but it does have a CPU.
static void warn_partial(struct summary *summary, enum component unmeasured) {
    const struct scope *scope = &summary->rails.scope;
    struct text omitted = {0}, why = {0};
    bool has_part = false;
    text_clear(&why);

    for (enum component component = COMPONENT_CPU;
         component <= COMPONENT_NPU && !scope_covers(scope, COMPONENT_BOARD); component++) {
        bool is_covered = scope_covers(scope, component);
        if (!explain(summary, component, &why) && component != unmeasured &&
            (is_covered || component != COMPONENT_CPU))
            continue;
        text_addf(&omitted, "%s%sthe %s", omitted.length ? " and " : "",
                  is_covered ? "part of " : "", component_name(component));
        has_part |= is_covered;
    }

    if (omitted.length) {
        summary->scope_label = is_gb10_gpu_alone(summary) ? string_copy(GB10_SCOPE_LABEL)
                                                          : label_scope(&summary->rails, !has_part);
        warn(&summary->warnings, WARNING_PARTIAL_SCOPE, "total", "Energy is %s: it lacks %s.%s%s",
             summary->scope_label, omitted.data,
             summary->scope_did_work ? ""
                                     : " The work ran there, or may have, so there is no J/token "
                                       "unless --scope names a rail.",
             why.data);
    }

    free(omitted.data);
    free(why.data);
}

void check_scope(struct summary *summary) {
    const char *remote_shell =
        scope_is_wall(&summary->rails.scope) ? NULL : summary->recording->subject.remote_through;
    bool was_chosen = summary->recording->settings.scope.count > 0;
    enum component unmeasured = find_unmeasured_component(summary);
    summary->scope_did_work = was_chosen || (!remote_shell && unmeasured == COMPONENT_NONE);
    if (!rails_have_scope(&summary->rails)) {
        warn_no_energy(summary);
    } else if (remote_shell && !was_chosen) {
        summary->scope_label = string_copy("this machine only");
        warn(&summary->warnings, WARNING_PARTIAL_SCOPE, "total",
             "The work ran on another machine, through %s, and the sensors are on this one, so "
             "there is no J/token. Run infermeter there, or measure it at the wall with --meter.",
             remote_shell);
    } else if (!was_chosen || !scope_covers(&summary->rails.scope, COMPONENT_NONE)) {
        warn_partial(summary,
                     unmeasured); // what a rail of unknown reach covers is the user's to say
    }
}

bool check_scope_in_phase(struct summary *summary, const struct phase *phase,
                          const struct windows *counted) {
    if (!summary->scope_did_work || summary->recording->settings.scope.count > 0)
        return summary->scope_did_work;

    if (phase == &summary->total) {
        for (size_t i = 0; i < summary->phases.count; i++)
            if (warnings_have(&summary->warnings, WARNING_PARTIAL_SCOPE,
                              summary->phases.items[i].name))
                return false;
        return true;
    }

    for (size_t i = 0; i < summary->rails.count; i++) {
        const struct rail *rail = &summary->rails.items[i];
        if (rail->in_scope && !(is_accelerator(rail) && work_paused_in(summary, rail, counted)))
            return true;
    }

    warn(&summary->warnings, WARNING_PARTIAL_SCOPE, phase->name,
         "The measured devices were idle during this phase, so its work ran on the CPU, which is "
         "not measured. It has no J/token unless you choose a rail with --scope.");
    return false;
}
