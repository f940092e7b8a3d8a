// Channels and absences, and their form in run.json.
#include "recording/channel.h"

#include <math.h>
#include <stdlib.h>

#include "base/units.h"

static const char *const KINDS[] = {"gauge", "counter", "mean", "mask"};
static const char *const COMPONENTS[] = {NULL, "CPU", "DRAM", "GPU", "NPU", "board", "system"};

static size_t index_of(const char *name, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (string_equal(name, names[i]))
            return i;
    return 0;
}

static enum component component_at(const json_t *json) {
    return (enum component)index_of(json_text_at(json, "component"), COMPONENTS,
                                    COUNT_OF(COMPONENTS));
}

const char *channel_unit(const struct channel *channel) {
    static const char *const units[][2] = {
        {"_uj", "uJ"}, {"_mj", "mJ"},       {"_j", "J"},
        {"_w", "W"},   {"_c", "C"},         {"_mhz", "MHz"},
        {"_mv", "mV"}, {"_bytes", "bytes"}, {"_bytes_per_s", "bytes/s"},
        {"_s", "s"},   {"_pct", "%"},       {"_rpm", "rpm"}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (string_ends(channel->name, units[i][0]))
            return units[i][1];
    return "";
}

double channel_joules_per_unit(const struct channel *channel) {
    if (string_ends(channel->name, "_uj"))
        return 1e-6;
    return string_ends(channel->name, "_mj") ? 1e-3 : 1;
}

const char *component_name(enum component component) {
    return COMPONENTS[component];
}

struct channel channel_copy(const struct channel *channel) {
    struct channel copy = *channel;
    copy.name = string_copy(channel->name);
    copy.origin = string_copy(channel->origin);
    copy.bits = string_copy(channel->bits);
    copy.rail = string_copy(channel->rail);
    copy.within = string_copy(channel->within);
    return copy;
}

static double positive_or_nan(double value) {
    return value > 0 ? value : NAN;
}

json_t *channel_to_json(const struct channel *channel) {
    json_t *json = json_object();
    json_put_text(json, "name", channel->name);
    json_put_text(json, "unit", channel_unit(channel));
    json_put_text(json, "kind", KINDS[channel->kind]);
    json_put_text(json, "component", component_name(channel->component));
    json_put_text(json, "origin", channel->origin);

    if (channel->bits)
        json_put_text(json, "bits", channel->bits);

    if (channel->rail || channel->decays) {
        json_put_number(json, "window_s", positive_or_nan(seconds_of(channel->window_ns)));
        json_put(json, "decays", json_boolean(channel->decays));
    }

    if (channel->rail) {
        json_put_text(json, "rail", channel->rail);
        json_put_text(json, "within", channel->within);
        json_put_number(json, "range", positive_or_nan(channel->range));
        json_put_number(json, "update_s", positive_or_nan(seconds_of(channel->update_ns)));
        json_put_number(json, "limit_w", positive_or_nan(channel->limit_w));
        json_put_number(json, "sustained_limit_w", positive_or_nan(channel->sustained_limit_w));
        json_put(json, "may_rest", json_boolean(channel->may_rest));
        json_put(json, "on_request", json_boolean(channel->on_request));
        json_put(json, "other_clock", json_boolean(channel->has_other_clock));
    }
    return json;
}

bool channel_from_json(const json_t *json, struct channel *channel) {
    if (!json_text_at(json, "name"))
        return false;

    *channel = (struct channel){
        .name = string_copy(json_text_at(json, "name")),
        .kind = (enum channel_kind)index_of(json_text_at(json, "kind"), KINDS, COUNT_OF(KINDS)),
        .component = component_at(json),
        .origin = string_copy(json_text_at(json, "origin")),
        .range = fmax(0, json_number_at(json, "range")),
        .update_ns = max_ns(0, ns_of(json_number_at(json, "update_s"))),
        .window_ns = max_ns(0, ns_of(json_number_at(json, "window_s"))),
        .decays = json_true_at(json, "decays"),
        .limit_w = fmax(0, json_number_at(json, "limit_w")),
        .sustained_limit_w = fmax(0, json_number_at(json, "sustained_limit_w")),
        .bits = string_copy(json_text_at(json, "bits")),
        .rail = string_copy(json_text_at(json, "rail")),
        .within = string_copy(json_text_at(json, "within")),
        .may_rest = json_true_at(json, "may_rest"),
        .on_request = json_true_at(json, "on_request"),
        .has_other_clock = json_true_at(json, "other_clock")};
    return true;
}

void channels_free(struct channels *channels) {
    for (size_t i = 0; i < channels->count; i++) {
        struct channel *channel = &channels->items[i];
        free(channel->name);
        free(channel->origin);
        free(channel->bits);
        free(channel->rail);
        free(channel->within);
    }
    free(channels->items);
}

json_t *absences_to_json(const struct absences *absences) {
    json_t *array = json_array();
    for (size_t i = 0; i < absences->count; i++) {
        const struct absence *absence = &absences->items[i];
        json_t *json = json_object();
        json_put_text(json, "source", absence->source);
        json_put_text(json, "subject", absence->subject);
        json_put_text(json, "reason", absence->reason);
        json_put_text(json, "fix", absence->fix);
        json_put_text(json, "component", component_name(absence->component));
        json_array_append_new(array, json);
    }
    return array;
}

void absences_add(struct absences *absences, const char *source, const char *subject,
                  const char *reason, const char *fix, enum component component) {
    ARRAY_PUSH(absences, (struct absence){string_copy(source), string_copy(subject),
                                          string_copy(reason), string_copy(fix), component});
}

static const char *text_or_empty(const json_t *json, const char *key) {
    const char *text = json_text_at(json, key);
    return text ? text : "";
}

void absences_from_json(const json_t *json, struct absences *absences) {
    size_t index;
    json_t *item;
    json_array_foreach (json, index, item)
        absences_add(absences, text_or_empty(item, "source"), text_or_empty(item, "subject"),
                     text_or_empty(item, "reason"), text_or_empty(item, "fix"), component_at(item));
}

void absences_free(struct absences *absences) {
    for (size_t i = 0; i < absences->count; i++) {
        struct absence *absence = &absences->items[i];
        free(absence->source);
        free(absence->subject);
        free(absence->reason);
        free(absence->fix);
    }
    free(absences->items);
}
