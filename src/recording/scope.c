// Chooses the rails that are summed.
#include "recording/scope.h"

static const char WALL[] = "wall";

struct scope_rail *scope_find(const struct scope *scope, const char *rail) {
    for (size_t i = 0; i < scope->count; i++)
        if (string_equal(scope->items[i].channel->rail, rail))
            return &scope->items[i];
    return NULL;
}

void scope_offer(struct scope *scope, const struct channel *channel) {
    struct scope_rail *known = scope_find(scope, channel->rail);
    if (channel->rail && !known)
        ARRAY_PUSH(scope, (struct scope_rail){.channel = channel, .is_usable = true});
    else if (known && known->channel->kind == CHANNEL_GAUGE && channel->kind != CHANNEL_GAUGE)
        known->channel = channel;
}

static bool contains(const struct scope *scope, const struct scope_rail *outer,
                     const struct scope_rail *inner) {
    if (outer != inner && outer->channel->component == COMPONENT_SYSTEM)
        return true;
    // Counted, because an edited recording could nest rails in a ring.
    for (size_t depth = 0; inner && depth < scope->count; depth++) {
        inner = scope_find(scope, inner->channel->within);
        if (inner == outer)
            return true;
    }
    return false;
}

static bool refuse_unknown(const struct scope *scope, const char *name, struct error *error) {
    if (scope->count == 0)
        return FAIL(error, "--scope: there is no rail '%s'; no energy sensor was found", name);

    error_set(error, "--scope: there is no rail '%s'; the rails are", name);
    for (size_t i = 0; i < scope->count; i++)
        error_set(error, "%s%s %s", error->message, i ? "," : "", scope->items[i].channel->rail);
    return false;
}

bool scope_check_request(const struct scope *scope, const struct strings *requested,
                         struct error *error) {
    for (size_t i = 0; i < requested->count; i++)
        if (!scope_find(scope, requested->items[i]))
            return refuse_unknown(scope, requested->items[i], error);

    for (size_t i = 0; i < requested->count; i++) {
        for (size_t j = 0; j < requested->count; j++) {
            const char *outer = requested->items[i], *inner = requested->items[j];
            if (contains(scope, scope_find(scope, outer), scope_find(scope, inner)))
                return FAIL(error,
                            "--scope: %s contains %s, so their sum would count it twice. Name only "
                            "one of them",
                            outer, inner);
        }
    }
    return true;
}

static bool is_inside_usable(const struct scope *scope, const struct scope_rail *rail) {
    for (size_t depth = 0; rail && depth < scope->count; depth++) {
        rail = scope_find(scope, rail->channel->within);
        if (rail && rail->is_usable)
            return true;
    }
    return false;
}

// A rail stands in for dead ones around it, unless it is too small a part: those are on request.
static bool is_default(const struct scope *scope, const struct scope_rail *rail) {
    const struct scope_rail *wall = scope_find(scope, WALL);
    if (scope->is_remote && wall && wall->is_usable)
        return rail == wall;

    return !is_inside_usable(scope, rail) && !rail->channel->on_request &&
           rail->channel->component != COMPONENT_SYSTEM;
}

// The last one listed is the farthest out: the wall, then the battery, then the platform rail.
static void fall_back_on_system(struct scope *scope) {
    struct scope_rail *whole = NULL;
    for (size_t i = 0; i < scope->count; i++) {
        struct scope_rail *rail = &scope->items[i];
        if (rail->in_scope && rail->channel->component != COMPONENT_DRAM)
            return;
        if (rail->is_usable && rail->channel->component == COMPONENT_SYSTEM &&
            !rail->channel->on_request)
            whole = rail;
    }

    for (size_t i = 0; whole && i < scope->count; i++)
        scope->items[i].in_scope = &scope->items[i] == whole;
}

void scope_choose(struct scope *scope, const struct strings *requested) {
    for (size_t i = 0; i < scope->count; i++) {
        struct scope_rail *rail = &scope->items[i];
        rail->in_scope =
            rail->is_usable && (requested->count ? strings_contain(requested, rail->channel->rail)
                                                 : is_default(scope, rail));
    }
    if (requested->count == 0)
        fall_back_on_system(scope);
}

bool scope_is_wall(const struct scope *scope) {
    const struct scope_rail *wall = scope_find(scope, WALL);
    return wall && wall->in_scope;
}

bool scope_covers(const struct scope *scope, enum component component) {
    for (size_t i = 0; i < scope->count; i++) {
        enum component measured = scope->items[i].channel->component;
        if (scope->items[i].in_scope &&
            (measured == component || measured == COMPONENT_SYSTEM ||
             (measured == COMPONENT_BOARD && component != COMPONENT_SYSTEM)))
            return true;
    }
    return false;
}
