#include "import/meters.h"

#include <math.h>
#include <stdlib.h>

#include "devices/names.h"

static bool is_component(const struct rail_kind *kind) {
    return kind->reach && kind->component != COMPONENT_BOARD && kind->component != COMPONENT_SYSTEM;
}

static double watts_of(const struct meter *meter) {
    return isnan(meter->mean_w) ? 0 : meter->mean_w;
}

struct census {
    size_t components, unknowns, supplies, totals, packages, jetsons;
    size_t numbered[COMPONENT_SYSTEM + 1];
};

static struct census count_kinds(const struct meters *meters) {
    struct census census = {0};
    for (size_t i = 0; i < meters->count; i++) {
        const struct rail_kind *kind = &meters->items[i].kind;
        census.components += is_component(kind);
        census.unknowns += kind->reach == REACH_UNKNOWN;
        census.supplies += kind->reach == REACH_SUPPLY;
        census.totals += kind->reach == REACH_TOTAL;
        census.packages += kind->is_package;
        census.jetsons += kind->is_jetson;
        census.numbered[kind->component] += kind->reach == REACH_WHOLE && kind->number >= 0;
    }
    return census;
}

static void settle_kind(struct meter *meter, const struct census *census) {
    struct rail_kind *kind = &meter->kind;
    bool is_plain = kind->reach == REACH_WHOLE && is_component(kind) && !kind->is_package;
    bool is_in_column = !*meter->device->column && !*meter->device->host;
    if (census->jetsons && (is_component(kind) || !kind->reach)) {
        *kind = (struct rail_kind){COMPONENT_NONE, REACH_WHOLE, "", -1, .is_jetson = true};
    } else if (is_plain && kind->component == COMPONENT_CPU && census->packages) {
        kind->reach = REACH_PART;
        kind->name = "cores";
    } else if (is_plain && kind->number < 0 && census->numbered[kind->component] > 1) {
        kind->reach = REACH_SUM;
    } else if (!kind->reach && !census->components && census->unknowns > 1) {
        kind->component = COMPONENT_BOARD;
        kind->reach = REACH_SUPPLY;
    } else if ((kind->reach == REACH_SUPPLY && census->supplies == 1) ||
               (!kind->reach && is_in_column && census->unknowns == 1 && !census->totals)) {
        *kind = (struct rail_kind){COMPONENT_SYSTEM, REACH_WHOLE, "wall", -1};
    }
}

// Apple's package holds the GPU, the Neural Engine and the memory. Others are beside their GPU.
static bool is_whole_chip(const struct meters *meters, const struct meter *package) {
    double others_w = 0;
    bool has_gpu = false, has_cores = false, has_npu = false;
    for (size_t i = 0; i < meters->count; i++) {
        const struct meter *meter = &meters->items[i];
        others_w += meter != package && is_component(&meter->kind) ? watts_of(meter) : 0;
        has_gpu |= meter->kind.component == COMPONENT_GPU;
        has_npu |= meter->kind.component == COMPONENT_NPU;
        has_cores |= meter->kind.reach == REACH_PART;
    }
    double ratio = others_w / package->mean_w;
    return has_gpu && has_cores && ratio < 1.02 && (has_npu || ratio > 0.98);
}

void nesting_settle_kinds(struct meters *meters) {
    struct census census = count_kinds(meters);
    for (size_t i = 0; i < meters->count; i++)
        settle_kind(&meters->items[i], &census);
    for (size_t i = 0; census.packages == 1 && i < meters->count; i++)
        if (meters->items[i].kind.is_package && is_whole_chip(meters, &meters->items[i]))
            meters->items[i].kind = (struct rail_kind){COMPONENT_BOARD, REACH_TOTAL, "package", -1};
}

static void describe_jetson(struct meters *meters) {
    struct channels channels = {0};
    for (size_t i = 0; i < meters->count; i++)
        ARRAY_PUSH(&channels, (struct channel){.rail = meters->items[i].kind.is_jetson
                                                           ? meter_jetson_rail(&meters->items[i])
                                                           : NULL});
    jetson_describe_rails(&channels);

    for (size_t i = 0; i < meters->count; i++) {
        struct channel *own = &meters->items[i].channel, *told = &channels.items[i];
        if (!told->rail)
            continue;
        own->component = told->component;
        own->may_rest = told->may_rest;
        for (size_t j = 0; j < meters->count && !own->within; j++)
            if (string_equal(told->within, channels.items[j].rail))
                own->within = string_copy(meters->items[j].channel.rail);
    }
    channels_free(&channels);
}

static bool is_free(const struct meter *meter) {
    return !meter->channel.within && !meter->channel.on_request &&
           meter->channel.component != COMPONENT_SYSTEM;
}

// Whether, by their names, the one may contain the other.
static bool may_contain(const struct meter *outer, const struct meter *inner) {
    const struct rail_kind *out = &outer->kind, *in = &inner->kind;
    if (!is_free(inner) || in->reach >= out->reach)
        return false;
    if (out->reach == REACH_WHOLE) // a CPU's parts are numbered by core
        return in->reach == REACH_PART && in->component == out->component &&
               (in->component == COMPONENT_CPU || in->number == out->number ||
                (in->number <= 0 && out->number <= 0));
    return out->reach > REACH_SUM || (out->reach == REACH_SUM && in->component == out->component);
}

static bool is_peer(const struct meter *one, const struct meter *other) {
    return is_free(other) && one->kind.reach == other->kind.reach &&
           one->kind.component == other->kind.component;
}

// The readings must bear a total's name out: it cannot be less than its parts. One that only adds
// up GPUs covers no more than they do.
static void wrap(struct meters *meters, struct meter *outer) {
    double inner_w = 0, outer_w = 0;
    unsigned components = 0;
    for (size_t i = 0; i < meters->count; i++) {
        const struct meter *meter = &meters->items[i];
        outer_w += is_peer(outer, meter) ? watts_of(meter) : 0;
        inner_w += may_contain(outer, meter) ? watts_of(meter) : 0;
        components |= may_contain(outer, meter) ? 1U << meter->channel.component : 0;
    }
    if (outer->kind.reach > REACH_WHOLE && outer_w < 0.9 * inner_w) {
        outer->channel.on_request = true;
        return;
    }

    bool is_only_sum = outer->kind.reach == REACH_TOTAL && outer_w < 1.02 * inner_w;
    for (size_t i = 0; i < meters->count; i++) {
        struct meter *meter = &meters->items[i];
        if (!may_contain(outer, meter))
            continue;
        meter->channel.within = string_copy(outer->channel.rail);
        meter->channel.may_rest |= meter->kind.reach == REACH_PART;
        if (is_only_sum && components == 1U << meter->channel.component && meter->channel.component)
            outer->channel.component = meter->channel.component;
    }
}

// Of two totals of one device, the smaller is a part of the larger.
static void nest_totals(struct meters *meters, struct meter *inner) {
    for (size_t i = 0; i < meters->count && is_free(inner); i++) {
        const struct meter *outer = &meters->items[i];
        if (outer != inner && is_peer(inner, outer) && outer->kind.number == inner->kind.number &&
            watts_of(outer) >= watts_of(inner))
            inner->channel.within = string_copy(outer->channel.rail);
    }
}

void nesting_apply(struct meters *meters) {
    describe_jetson(meters);
    for (enum reach reach = REACH_WHOLE; reach <= REACH_TOTAL; reach++) {
        for (size_t i = 0; i < meters->count; i++) {
            struct meter *meter = &meters->items[i];
            if (meter->kind.reach == reach && (reach == REACH_SUM || reach == REACH_TOTAL))
                nest_totals(meters, meter);
            if (meter->kind.reach == reach && is_free(meter))
                wrap(meters, meter);
        }
    }

    for (size_t i = 0; i < meters->count; i++) {
        struct meter *meter = &meters->items[i];
        meter->channel.on_request |= !meter->kind.reach && !meter->channel.within;
        if (meter->channel.on_request)
            import_note(
                meter->device->sheet.import,
                "%s may overlap the other rails, so it is summed only when --scope names it",
                meter->channel.rail);
    }
}
