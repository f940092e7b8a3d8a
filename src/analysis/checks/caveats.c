#include "analysis/checks/caveats.h"

static bool is_throttled(const struct phase *phase) {
    for (size_t i = 0; i < phase->figures.throttles.count; i++)
        if (phase->figures.throttles.items[i].advice)
            return true;
    return false;
}

// A counter that went unread kept its sum, so that costs only a phase with an edge there.
static bool is_touched(struct window window, const struct hole *hole) {
    bool overlaps = hole->window.from_ns < window.to_ns && hole->window.to_ns > window.from_ns;
    bool is_inside = hole->window.from_ns >= window.from_ns && hole->window.to_ns <= window.to_ns;
    return overlaps && (hole->kind == HOLE_LOST || (hole->kind == HOLE_UNREAD && !is_inside));
}

static bool has_gap(const struct curve *curve, const struct windows *windows) {
    for (size_t i = 0, j = 0; i < curve->holes.count && j < windows->count;) {
        const struct hole *hole = &curve->holes.items[i];
        if (is_touched(windows->items[j], hole))
            return true;
        if (hole->window.to_ns < windows->items[j].to_ns)
            i++;
        else
            j++;
    }
    return false;
}

bool caveat_applies(const struct summary *summary, const struct phase *phase,
                    enum warning_kind caveat) {
    const struct warnings *warnings = &summary->warnings;
    if (caveat == WARNING_THROTTLED)
        return is_throttled(phase);
    if (caveat == WARNING_UNRESOLVED && phase->is_unresolved)
        return true;
    if (caveat == WARNING_UNRESOLVED || caveat == WARNING_INFERRED)
        return warnings_have(warnings, caveat, phase->name);

    for (size_t i = 0; i < summary->rails.count; i++) {
        const struct rail *rail = &summary->rails.items[i];
        if (rail->in_scope && (caveat == WARNING_GAP ? has_gap(&rail->curve, &phase->windows)
                                                     : warnings_have(warnings, WARNING_DISAGREE,
                                                                     rail->series.channel->name)))
            return true;
    }
    return caveat == WARNING_DISAGREE && warnings_have(warnings, WARNING_DISAGREE, phase->name);
}

bool caveat_is_of_energy(enum warning_kind caveat) {
    return caveat != WARNING_INFERRED && caveat != WARNING_THROTTLED;
}
