#include "report/sensors.h"

#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "devices/names.h"
#include "draw/grid.h"

// A counter that did not move in so short a look says nothing about power.
static double watts_of(const struct rail *rail) {
    double watts = curve_mean_watts(&rail->curve);
    bool is_believed = rail->state != RAIL_ASLEEP && rail->state != RAIL_IMPLAUSIBLE;
    return is_believed && (watts > 0 || rail->curve.is_gauge) ? watts : NAN;
}

static char *describe_role(const struct rail *rail) {
    const struct channel *channel = rail->series.channel;
    if (rail->state == RAIL_UNREADABLE)
        return string_copy("gives no reading");
    if (rail->state == RAIL_ASLEEP)
        return string_copy("asleep; summed once it wakes");
    if (rail->state == RAIL_STALLED)
        return string_copy("stays at zero");
    if (rail->state == RAIL_IMPLAUSIBLE)
        return string_copy("cannot be true of this device");
    if (rail->in_scope && channel_is_of_card(channel) && !isnan(watts_of(rail)))
        return string_copy("summed if the command uses it");
    if (rail->in_scope)
        return string_copy(isnan(watts_of(rail)) ? "summed, but not moving now" : "summed");
    if (rail->mirrored)
        return string_format("repeats %s", rail->mirrored);
    if (channel->within)
        return string_format("part of %s", channel->within);
    return string_copy(channel->component == COMPONENT_SYSTEM ? "whole system, shown beside the sum"
                                                              : "summed only with --scope");
}

static void write_rails(const struct rails *rails, struct style style, struct text *out) {
    static const struct grid_column columns[] = {{"rail", true}, {"watts", false}, {"", true}};
    struct grid grid = {.columns = columns, .column_count = COUNT_OF(columns)};
    for (size_t i = 0; i < rails->count; i++) {
        char *role = describe_role(&rails->items[i]);
        grid_add(&grid, rails->items[i].name);
        grid_add(&grid, show_number(watts_of(&rails->items[i])).text);
        grid_add(&grid, role);
        free(role);
    }
    style_add(out, style, BOLD, "Energy");
    text_add(out,
             rails->count
                 ? "\n"
                 : "\nNo energy sensor was found. Speed and memory are measured all the same.\n");
    grid_write(&grid, style, out);
}

static void add_channel(struct grid *grid, const struct series *series) {
    double value = series_latest(series);
    const char *unit = channel_unit(series->channel);
    if (isnan(value) || series->channel->rail || series->channel->kind == CHANNEL_COUNTER)
        return;
    char *shown = string_equal(unit, "bytes") ? string_copy(show_bytes(value).text)
                  : series->channel->kind == CHANNEL_MASK
                      ? string_format("0x%llx", (unsigned long long)fmax(0, value))
                      : string_format("%.6g %s", value, string_equal(unit, "C") ? "°C" : unit);
    grid_add(grid, series->channel->name);
    grid_add(grid, string_trim(shown));
    free(shown);
}

static void write_channels(const struct recording *glance, struct style style, struct text *out) {
    static const struct grid_column columns[] = {{"channel", true}, {"now", true}};
    struct grid grid = {.columns = columns, .column_count = COUNT_OF(columns)};
    struct series series;
    for (size_t i = 0; recording_series_at(glance, i, &series); i++)
        add_channel(&grid, &series);
    style_add(out, style, BOLD, "\nOther sensors");
    text_add(out, "\n");
    grid_write(&grid, style, out);
}

static void write_devices(json_t *devices, struct style style, struct text *out) {
    const char *name, *key;
    json_t *facts, *fact;
    json_object_foreach (devices, name, facts) {
        struct text line = {0};
        text_clear(&line);
        json_object_foreach (facts, key, fact)
            if (json_is_string(fact))
                text_addf(&line, "%s%s %s", line.length ? ", " : "", key, json_string_value(fact));
        if (line.length)
            style_paragraph(out, style, BOLD, name, 11, line.data);
        free(line.data);
    }
    text_add(out, out->length ? "\n" : "");
}

void sensors_text(const struct survey *survey, struct style style, struct text *out) {
    write_devices(survey->devices, style, out);
    write_rails(survey->rails, style, out);
    write_channels(survey->glance, style, out);
    style_add(out, style, BOLD, survey->absences->count ? "\nMissing" : "");
    text_add(out, survey->absences->count ? "\n" : "");
    for (size_t i = 0; i < survey->absences->count; i++) {
        const struct absence *absence = &survey->absences->items[i];
        char *heading = string_format("%s (%s)", absence->subject, absence->source);
        style_paragraph(out, style, absence->component ? YELLOW : NULL, heading, 0, "");
        style_paragraph(out, style, DIM, "  why:", 7, absence->reason);
        style_paragraph(out, style, DIM, "  fix:", 7, absence->fix);
        free(heading);
    }
}

static json_t *channels_to_json(const struct recording *glance) {
    json_t *channels = json_array();
    struct series series;
    for (size_t i = 0; recording_series_at(glance, i, &series); i++) {
        json_t *channel = channel_to_json(series.channel);
        json_put_text(channel, "source", series.table->name);
        json_put_number(channel, "value", series_latest(&series));
        json_array_append_new(channels, channel);
    }
    return channels;
}

void sensors_json(const struct survey *survey, struct style style, struct text *out) {
    (void)style;
    json_t *json = json_object(), *scope = json_array(), *rails = json_array();
    for (size_t i = 0; i < survey->rails->count; i++) {
        const struct rail *rail = &survey->rails->items[i];
        json_t *item = json_object();
        json_put_text(item, "name", rail->name);
        json_put_text(item, "component", component_name(rail->series.channel->component));
        json_put_text(item, "within", rail->series.channel->within);
        json_put_text(item, "mirrors", rail->mirrored);
        json_put(item, "in_scope", json_boolean(rail->in_scope));
        json_put_number(item, "power_w", watts_of(rail));
        json_array_append_new(rails, item);
        if (rail->in_scope)
            json_array_append_new(scope, json_of_text(rail->name));
    }
    json_put(json, "energy_scope", scope);
    json_put(json, "rails", rails);
    json_put(json, "channels", channels_to_json(survey->glance));
    json_put(json, "devices", survey->devices ? json_incref(survey->devices) : json_object());
    json_put(json, "missing", absences_to_json(survey->absences));
    json_add_document(out, json);
}
