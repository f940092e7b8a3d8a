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

bool caveat_applies(const struct summary *summary, const struct phase *phase, enum caveat caveat) {
    const struct warnings *warnings = &summary->warnings;
    if (caveat == CAVEAT_THROTTLED)
        return is_throttled(phase);
    if (caveat == CAVEAT_UNRESOLVED && phase->is_unresolved)
        return true;
    if (caveat == CAVEAT_UNRESOLVED || caveat == CAVEAT_INFERRED)
        return warnings_have(warnings, caveat == CAVEAT_INFERRED ? "inferred" : "unresolved",
                             phase->name);
    for (size_t i = 0; i < summary->rails.count; i++) {
        const struct rail *rail = &summary->rails.items[i];
        if (rail->in_scope && (caveat == CAVEAT_GAP ? has_gap(&rail->curve, &phase->windows)
                                                    : warnings_have(warnings, "disagree",
                                                                    rail->series.channel->name)))
            return true;
    }
    return caveat == CAVEAT_DISAGREE && warnings_have(warnings, "disagree", phase->name);
}

bool caveat_is_of_energy(enum caveat caveat) {
    return caveat != CAVEAT_INFERRED && caveat != CAVEAT_THROTTLED;
}
