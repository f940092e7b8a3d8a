// Works out which of a log's rails contain others, so that none is summed twice.
#include "import/meters.h"

#include <math.h>

#include "devices/names.h"

// Mean watts that differ by less than this ratio are the same power, rounded or read at other
// moments.
static const double SAME_POWER_RATIO = 1.02;
// A total that reads less than this share of its parts cannot contain them, even if its meter is
// poor.
static const double LEAST_TOTAL_SHARE = 0.9;

static bool is_component(const struct rail_kind *kind) {
    return kind->level && kind->component != COMPONENT_BOARD && kind->component != COMPONENT_SYSTEM;
}

static double watts_of(const struct meter *meter) {
    return isnan(meter->mean_w) ? 0 : meter->mean_w;
}

struct counts {
    size_t components, unknowns, supplies, totals, packages, jetsons;
    size_t numbered[COMPONENT_SYSTEM + 1];
};

static struct counts count_kinds(const struct meters *meters) {
    struct counts counts = {0};
    for (size_t i = 0; i < meters->count; i++) {
        const struct rail_kind *kind = &meters->items[i].kind;
        counts.components += is_component(kind);
        counts.unknowns += kind->level == LEVEL_UNKNOWN;
        counts.supplies += kind->level == LEVEL_SUPPLY;
        counts.totals += kind->level == LEVEL_TOTAL;
        counts.packages += kind->is_package;
        counts.jetsons += kind->is_jetson;
        counts.numbered[kind->component] += kind->level == LEVEL_WHOLE && kind->number >= 0;
    }
    return counts;
}

static void correct_kind(struct meter *meter, const struct counts *counts) {
    struct rail_kind *kind = &meter->kind;
    bool is_plain = kind->level == LEVEL_WHOLE && is_component(kind) && !kind->is_package;
    bool is_in_column = !*meter->device->column && !*meter->device->host;
    bool is_only_supply = kind->level == LEVEL_SUPPLY && counts->supplies == 1;
    bool is_only_unknown = !kind->level && is_in_column && counts->unknowns == 1 && !counts->totals;

    if (counts->jetsons && (is_component(kind) || !kind->level)) {
        *kind = (struct rail_kind){COMPONENT_NONE, LEVEL_WHOLE, "", -1, .is_jetson = true};
    } else if (is_plain && kind->component == COMPONENT_CPU && counts->packages) {
        kind->level = LEVEL_PART;
        kind->name = "cores";
    } else if (is_plain && kind->number < 0 && counts->numbered[kind->component] > 1) {
        kind->level = LEVEL_SUM;
    } else if (!kind->level && !counts->components && counts->unknowns > 1) {
        kind->component = COMPONENT_BOARD;
        kind->level = LEVEL_SUPPLY;
    } else if (is_only_supply || is_only_unknown) {
        *kind = (struct rail_kind){COMPONENT_SYSTEM, LEVEL_WHOLE, "wall", -1};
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
        has_cores |= meter->kind.level == LEVEL_PART;
    }

    double ratio = others_w / package->mean_w;
    return has_gpu && has_cores && ratio < SAME_POWER_RATIO &&
           (has_npu || ratio > 2 - SAME_POWER_RATIO);
}

void nesting_settle_kinds(struct meters *meters) {
    struct counts counts = count_kinds(meters);
    for (size_t i = 0; i < meters->count; i++)
        correct_kind(&meters->items[i], &counts);
    for (size_t i = 0; counts.packages == 1 && i < meters->count; i++)
        if (meters->items[i].kind.is_package && is_whole_chip(meters, &meters->items[i]))
            meters->items[i].kind = (struct rail_kind){COMPONENT_BOARD, LEVEL_TOTAL, "package", -1};
}

static void describe_jetson(struct meters *meters) {
    struct channels channels = {0};
    for (const struct meter *meter = meters->items; meter < meters->items + meters->count; meter++)
        ARRAY_PUSH(&channels, (struct channel){
                                  .rail = meter->kind.is_jetson ? meter_jetson_rail(meter) : NULL});
    jetson_describe_rails(&channels);

    for (size_t i = 0; i < meters->count; i++) {
        struct channel *own = &meters->items[i].channel, *described = &channels.items[i];
        if (!described->rail)
            continue;
        own->component = described->component;
        own->may_rest = described->may_rest;
        for (size_t j = 0; j < meters->count && !own->within; j++)
            if (string_equal(described->within, channels.items[j].rail))
                own->within = string_copy(meters->items[j].channel.rail);
    }
    channels_free(&channels);
}

static bool is_outermost(const struct meter *meter) {
    return !meter->channel.within && !meter->channel.on_request &&
           meter->channel.component != COMPONENT_SYSTEM;
}

// Whether, by their names, the one may contain the other.
static bool may_contain(const struct meter *outer, const struct meter *inner) {
    const struct rail_kind *out = &outer->kind, *in = &inner->kind;
    if (!is_outermost(inner) || in->level >= out->level)
        return false;
    if (out->level == LEVEL_WHOLE) // a CPU's parts are numbered by core
        return in->level == LEVEL_PART && in->component == out->component &&
               (in->component == COMPONENT_CPU || in->number == out->number ||
                (in->number <= 0 && out->number <= 0));
    return out->level > LEVEL_SUM || (out->level == LEVEL_SUM && in->component == out->component);
}

static bool is_peer(const struct meter *one, const struct meter *other) {
    return is_outermost(other) && one->kind.level == other->kind.level &&
           one->kind.component == other->kind.component;
}

// A total cannot be less than its parts. One that only adds up GPUs covers no more than they do.
static void nest_within(struct meters *meters, struct meter *outer) {
    double inner_w = 0, outer_w = 0;
    unsigned components = 0;
    for (size_t i = 0; i < meters->count; i++) {
        const struct meter *meter = &meters->items[i];
        outer_w += is_peer(outer, meter) ? watts_of(meter) : 0;
        inner_w += may_contain(outer, meter) ? watts_of(meter) : 0;
        components |= may_contain(outer, meter) ? 1U << meter->channel.component : 0;
    }

    if (outer->kind.level > LEVEL_WHOLE && outer_w < LEAST_TOTAL_SHARE * inner_w) {
        outer->channel.on_request = true;
        return;
    }

    bool is_only_sum = outer->kind.level == LEVEL_TOTAL && outer_w < SAME_POWER_RATIO * inner_w;
    for (size_t i = 0; i < meters->count; i++) {
        struct meter *meter = &meters->items[i];
        if (!may_contain(outer, meter))
            continue;
        meter->channel.within = string_copy(outer->channel.rail);
        meter->channel.may_rest |= meter->kind.level == LEVEL_PART;
        if (is_only_sum && components == 1U << meter->channel.component && meter->channel.component)
            outer->channel.component = meter->channel.component;
    }
}

// Of two totals of one device, the smaller is a part of the larger.
static void nest_totals(struct meters *meters, struct meter *inner) {
    for (size_t i = 0; i < meters->count && is_outermost(inner); i++) {
        const struct meter *outer = &meters->items[i];
        if (outer != inner && is_peer(inner, outer) && outer->kind.number == inner->kind.number &&
            watts_of(outer) >= watts_of(inner))
            inner->channel.within = string_copy(outer->channel.rail);
    }
}

void nesting_apply(struct meters *meters) {
    describe_jetson(meters);
    for (enum level level = LEVEL_WHOLE; level <= LEVEL_TOTAL; level++) {
        for (size_t i = 0; i < meters->count; i++) {
            struct meter *meter = &meters->items[i];
            if (meter->kind.level == level && (level == LEVEL_SUM || level == LEVEL_TOTAL))
                nest_totals(meters, meter);
            if (meter->kind.level == level && is_outermost(meter))
                nest_within(meters, meter);
        }
    }

    for (size_t i = 0; i < meters->count; i++) {
        struct meter *meter = &meters->items[i];
        meter->channel.on_request |= !meter->kind.level && !meter->channel.within;
        if (meter->channel.on_request)
            import_note(
                meter->device->sheet.import,
                "%s may overlap the other rails, so it is summed only when --scope names it",
                meter->channel.rail);
    }
}
