#include "analysis/energy/rails.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/stats.h"
#include "base/units.h"
#include "os/parallel.h"

// A dead rail can have a few non-zero readings, but no running chip draws under a milliwatt.
static bool is_stalled(const struct rail *rail) {
    struct window extent = curve_extent(&rail->curve);
    return !rail->series.channel->may_rest && rail->curve.knots.count >= 2 &&
           (curve_mean_watts(&rail->curve) < 1e-3 ||
            2 * curve_hole_ns(&rail->curve, HOLE_STALL, extent) > extent.to_ns - extent.from_ns);
}

// Some processors list each die as a package. Windows does not say which are dies of one.
static bool may_share_counter(const struct rail *rail, const struct rail *other) {
    const char *die = strstr(rail->name, "-die-");
    if (die)
        return strncmp(rail->name, other->name, (size_t)(die - rail->name) + strlen("-die-")) == 0;
    return string_equal(rail->series.table->name, "energy-meter") &&
           string_starts(rail->name, "package-") && string_starts(other->name, "package-");
}

// Every die can give the whole package's counter. Its readings then lie between the other's.
static bool mirrors(const struct rail *rail, const struct rail *other) {
    const struct series *ours = &rail->series, *theirs = &other->series;
    if (!may_share_counter(rail, other))
        return false;

    struct numbers distances = {0};
    for (size_t i = 0; i < ours->count; i++) {
        size_t after = series_seek(theirs, ours->t_ns[i]);
        if (after == theirs->count)
            break;
        size_t before = after - (after > 0 && theirs->t_ns[after] != ours->t_ns[i]);
        double below = series_at(theirs, before) - series_at(ours, i);
        double above = series_at(ours, i) - series_at(theirs, after);
        if (!isnan(below + above))
            ARRAY_PUSH(&distances, fmax(below, above));
    }

    double median_j = numbers_median(&distances) * channel_joules_per_unit(ours->channel);
    free(distances.items);
    return median_j <= 0.010 * fmax(0, curve_mean_watts(&other->curve));
}

struct series_copy {
    struct channel channel; // borrows its strings
    double *values;
};

// Gives the rail a copy of its series that may be changed.
static struct series_copy *make_writable(struct rail *rail) {
    struct series *series = &rail->series;
    if (rail->copy)
        return rail->copy;

    rail->copy = alloc_bytes(sizeof *rail->copy);
    *rail->copy = (struct series_copy){*series->channel, series_detach(series)};
    series->channel = &rail->copy->channel;
    return rail->copy;
}

// A sleeping device is not read, and draws next to nothing. Returns whether it was ever awake.
static bool fill_sleep(struct rail *rail, const struct samples *awake) {
    struct series_copy *copy = make_writable(rail);
    size_t count = rail->series.count, first = 0, asleep = 0;
    while (first < count && isnan(copy->values[first]))
        first++;

    bool is_counter = copy->channel.kind == CHANNEL_COUNTER;
    double resting = is_counter && first < count ? copy->values[first] : 0;
    for (size_t i = 0; i < count; i++) {
        if (is_counter && !isnan(copy->values[i]))
            resting = copy->values[i];
        if (samples_at(awake, i) == 0) {
            copy->values[i] = resting;
            asleep++;
        }
    }

    copy->channel.may_rest |= asleep > 0;
    return asleep < count || count == 0;
}

static void load(struct rail *rail, struct series series, const struct edges *edges) {
    const struct samples *awake = table_awake(series.table);
    *rail = (struct rail){.name = series.channel->rail, .series = series, .limit_w = rail->limit_w};
    if (rail->limit_w > 0)
        rail->excess =
            plausibility_drop_excess(&series, rail->limit_w, make_writable(rail)->values);
    bool was_awake = !awake || fill_sleep(rail, awake);

    struct edges inner = {0}; // those that the readings reach on both sides
    for (size_t i = 0; edges && series.count && i < edges->count; i++)
        if (edges->items[i] > series.t_ns[0] && edges->items[i] < series.t_ns[series.count - 1])
            ARRAY_PUSH(&inner, edges->items[i]);

    curve_build(&rail->series, &inner, &rail->curve);
    free(inner.items);
    bool never_counted = series.channel->kind == CHANNEL_COUNTER && series_latest(&series) == 0 &&
                         !series.channel->may_rest;
    if (!was_awake)
        rail->state = RAIL_ASLEEP;
    else if (!series_has_reading(&series))
        rail->state = RAIL_UNREADABLE;
    else if (rail->excess.share > 0.9)
        rail->state = RAIL_IMPLAUSIBLE;
    else if (edges ? is_stalled(rail) : never_counted)
        rail->state = RAIL_STALLED;
}

struct loading {
    struct rail *rails;
    const struct edges *edges;
};

static void load_one(void *context, size_t index) {
    const struct loading *loading = context;
    load(&loading->rails[index], loading->rails[index].series, loading->edges);
}

void rails_load(struct rail *rails, size_t count, const struct edges *edges) {
    size_t readings = 0;
    for (size_t i = 0; i < count; i++)
        readings += rails[i].series.count;
    parallel_for(count, readings, load_one, &(struct loading){rails, edges});
}

void rail_free(struct rail *rail) {
    curve_free(&rail->curve);
    if (rail->copy)
        free(rail->copy->values);
    free(rail->copy);
}

static void find_shortfall(const struct recording *recording, struct rail *rail) {
    if (rail->state == RAIL_SOUND)
        rail->shortfall = plausibility_shortfall(recording, rail->series.channel, &rail->curve);
    if (rail->shortfall)
        rail->state = RAIL_IMPLAUSIBLE;
}

static bool is_faultless(const struct rail *rail) {
    return rail->state == RAIL_ASLEEP || (rail->state == RAIL_SOUND && rail->excess.share <= 0.1);
}

// Another channel of the same rail, such as a GPU's gauge, serves when the best one is faulty.
static void replace_faulty_channel(const struct recording *recording, const struct edges *edges,
                                   struct rail *rail) {
    struct series series;
    for (size_t i = 0; !is_faultless(rail) && recording_series_at(recording, i, &series); i++) {
        if (!string_equal(series.channel->rail, rail->name) ||
            series.channel->name == rail->series.channel->name)
            continue;

        struct rail other = {.limit_w = rail->limit_w};
        load(&other, series, edges);
        find_shortfall(recording, &other);
        if (other.state != RAIL_SOUND || (rail->state == RAIL_SOUND && !is_faultless(&other))) {
            rail_free(&other);
            continue;
        }

        if (rail->state != RAIL_UNREADABLE)
            other.dead_channel = rail->series.channel->name;
        other.was_dead_implausible = rail->state != RAIL_STALLED;
        rail_free(rail);
        *rail = other;
    }
}

// On a Jetson Thor NVML gives the built-in GPU's watts, which the board's own rails hold already.
// A card in such a board's slot is an RTX.
static void nest_jetson_gpu(const struct recording *recording, struct rails *rails) {
    static const char *const holders[] = {"vdd-gpu", "vdd-gpu-soc", "vin", "vdd-in"};
    const json_t *devices = json_object_get(recording->run, "devices");
    const char *model = json_text_at(json_object_get(devices, "gpu0"), "model");
    struct scope_rail *gpu = scope_find(&rails->scope, "gpu0");
    if (!gpu || (model && strstr(model, "RTX")))
        return;

    for (size_t i = 0; i < COUNT_OF(holders); i++) {
        const struct scope_rail *holder = scope_find(&rails->scope, holders[i]);
        if (!holder || !holder->is_usable || holder->channel->on_request)
            continue;
        struct series_copy *copy = make_writable(&rails->items[gpu - rails->scope.items]);
        copy->channel.within = holder->channel->rail;
        gpu->channel = &copy->channel;
    }
}

static void find_mirror(const struct rails *rails, struct rail *rail) {
    for (const struct rail *other = rails->items; other < rail && rail->state == RAIL_SOUND;
         other++) {
        if (other->state == RAIL_SOUND && mirrors(rail, other)) {
            rail->state = RAIL_MIRROR;
            rail->mirrored = other->name;
        }
    }
}

// macOS can freeze the ANE's counter with the CPU's. The ANE may rest, so only its company tells:
// it never moves unless the CPU does.
static void find_frozen_along(const struct rails *rails, struct rail *rail) {
    const struct series *own = &rail->series;
    if (rail->state != RAIL_SOUND || own->channel->component != COMPONENT_NPU ||
        own->channel->kind != CHANNEL_MEAN)
        return;

    for (const struct rail *cpu = rails->items; cpu < rail; cpu++) {
        bool is_frozen = cpu->state == RAIL_STALLED && cpu->series.table == own->table &&
                         cpu->series.channel->component == COMPONENT_CPU;
        for (size_t row = 0; is_frozen && row < own->count; row++)
            is_frozen = !(series_at(own, row) > 0 && series_at(&cpu->series, row) == 0);
        if (is_frozen)
            rail->state = RAIL_STALLED;
    }
}

void rails_settle_scope(struct rails *rails, const struct strings *requested) {
    scope_choose(&rails->scope, requested);
    for (size_t i = 0; i < rails->count; i++) {
        struct rail *rail = &rails->items[i];
        rail->in_scope = rails->scope.items[i].in_scope;
        const struct scope_rail *outer = scope_find(&rails->scope, rail->series.channel->within);
        if (rail->in_scope && outer)
            rails->items[outer - rails->scope.items].has_stand_in = true;
    }
}

bool rails_find(const struct recording *recording, const struct edges *edges, struct rails *rails,
                struct error *error) {
    const struct strings *requested = &recording->settings.scope;
    struct scope *scope = &rails->scope;
    struct series series;
    for (size_t i = 0; recording_series_at(recording, i, &series); i++)
        scope_offer(scope, series.channel);

    scope->is_remote = recording->subject.remote_through;
    if (!scope_check_request(scope, requested, error))
        return false;

    scope_choose(scope, requested);
    for (size_t i = 0; i < scope->count; i++) {
        series = recording_series(recording, scope->items[i].channel->name);
        ARRAY_PUSH(rails,
                   (struct rail){.series = series,
                                 .limit_w = plausibility_limit_w(recording, series.channel)});
    }

    rails_load(rails->items, rails->count, edges);
    for (size_t i = 0; i < rails->count; i++) {
        struct rail *rail = &rails->items[i];
        find_shortfall(recording, rail);
        replace_faulty_channel(recording, edges, rail);
        find_mirror(rails, rail);
        find_frozen_along(rails, rail);
        rail->was_wanted = scope->items[i].in_scope;
        scope->items[i].is_usable = rail->state == RAIL_SOUND;
    }

    nest_jetson_gpu(recording, rails);
    rails_settle_scope(rails, requested);
    return true;
}

bool rail_is_spare(const struct rail *rail) {
    return rail->state == RAIL_ASLEEP || rail->use == USE_IDLE || rail->use == USE_HIDDEN ||
           rail->use == USE_OTHERS;
}

double rails_believe(const struct rails *rails, const struct channel *channel, double value) {
    const struct scope_rail *known =
        channel->rail ? scope_find(&rails->scope, channel->rail) : NULL;
    if (!known)
        return value;
    const struct rail *rail = &rails->items[known - rails->scope.items];
    bool is_all_believed = channel->name == rail->series.channel->name && !rail->excess.readings;
    return !is_all_believed && plausibility_is_excess(value, rail->limit_w) ? NAN : value;
}

bool rails_have_scope(const struct rails *rails) {
    for (size_t i = 0; i < rails->count; i++)
        if (rails->items[i].in_scope)
            return true;
    return false;
}

bool rail_was_measured(const struct rail *rail, const struct window *windows, size_t count) {
    int64_t length_ns = 0, stalled_ns = 0, lost_ns = 0;
    for (size_t i = 0; rail->curve.holes.count && i < count; i++) {
        length_ns += windows[i].to_ns - windows[i].from_ns;
        stalled_ns += curve_hole_ns(&rail->curve, HOLE_STALL, windows[i]);
        lost_ns += curve_hole_ns(&rail->curve, HOLE_LOST, windows[i]) +
                   curve_hole_ns(&rail->curve, HOLE_SPIKE, windows[i]);
    }

    // A stall or an excess may have been set off by the load itself, so less of it is bridged.
    int64_t faulty_ns = stalled_ns + (rail->excess.readings ? lost_ns : 0);
    bool is_guess = faulty_ns > length_ns / 10 || stalled_ns + lost_ns > length_ns / 2;
    bool is_dead = rail->state != RAIL_SOUND && rail->state != RAIL_MIRROR;
    return count > 0 && !is_guess && !is_dead;
}

double rail_energy_j(const struct rail *rail, const struct window *windows, size_t count) {
    double joules = rail_was_measured(rail, windows, count) ? 0 : NAN;
    for (size_t i = 0; i < count; i++)
        joules += curve_energy_j(&rail->curve, windows[i]);
    return joules;
}

double rails_energy_j(const struct rails *rails, const struct window *windows, size_t count) {
    double joules = rails_have_scope(rails) ? 0 : NAN;
    for (size_t i = 0; i < rails->count; i++)
        if (rails->items[i].in_scope)
            joules += rail_energy_j(&rails->items[i], windows, count);
    return joules;
}

void rails_free(struct rails *rails) {
    for (size_t i = 0; i < rails->count; i++)
        rail_free(&rails->items[i]);
    free(rails->items);
    free(rails->scope.items);
}
