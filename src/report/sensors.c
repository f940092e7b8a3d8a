// Writes what `infermeter sensors` found, as text or JSON.
#include "report/sensors.h"

#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "devices/names.h"
#include "draw/grid.h"
#include "report/facts.h"

// A counter that did not move in so short a time says nothing about power.
static double watts_of(const struct rail *rail) {
    double watts = curve_mean_watts(&rail->curve);
    bool is_believed = rail->state != RAIL_ASLEEP && rail->state != RAIL_IMPLAUSIBLE;
    return is_believed && (watts > 0 || rail->curve.is_gauge || rail->series.channel->may_rest)
               ? watts
               : NAN;
}

static const char *describe_role(const struct rail *rail) {
    static const char *const faults[] = {[RAIL_UNREADABLE] = "gives no reading",
                                         [RAIL_STALLED] = "stays at zero",
                                         [RAIL_ASLEEP] = "asleep; summed once it wakes",
                                         [RAIL_IMPLAUSIBLE] = "cannot be true of this device"};
    const struct channel *channel = rail->series.channel;
    if (faults[rail->state])
        return faults[rail->state];
    if (rail->in_scope && isnan(watts_of(rail)))
        return "summed, but not moving now";
    if (rail->in_scope)
        return channel_is_of_card(channel) ? "summed if the command uses it" : "summed";

    if (rail->mirrored || channel->within)
        return NULL;
    return channel->component == COMPONENT_SYSTEM ? "whole system, shown beside the sum"
                                                  : "summed only with --scope";
}

static void write_rails(const struct rails *rails, struct style style, struct text *out) {
    static const struct grid_column columns[] = {{"rail"}, {"watts"}, {"", true}};
    struct grid grid = {columns, COUNT_OF(columns)};
    for (size_t i = 0; i < rails->count; i++) {
        const struct rail *rail = &rails->items[i];
        grid_add(&grid, rail->name);
        grid_add(&grid, show_number(watts_of(rail)).text);
        if (describe_role(rail))
            grid_add(&grid, describe_role(rail));
        else if (rail->mirrored)
            grid_addf(&grid, "repeats %s", rail->mirrored);
        else
            grid_addf(&grid, "part of %s", rail->series.channel->within);
    }

    style_section(out, style, "Energy");
    if (rails->count == 0)
        text_add(out, "No energy sensor was found. Speed and memory are measured all the same.\n");
    grid_write(&grid, style, out);
}

static void write_channels(const struct recording *snapshot, struct style style, struct text *out) {
    static const struct grid_column columns[] = {{"channel"}, {"now", true}};
    struct grid grid = {columns, COUNT_OF(columns)};
    struct series series;
    for (size_t i = 0; recording_series_at(snapshot, i, &series); i++) {
        double value = series_latest(&series);
        const char *unit = channel_unit(series.channel);
        if (isnan(value) || series.channel->rail || series.channel->kind == CHANNEL_COUNTER)
            continue;

        grid_add(&grid, series.channel->name);
        if (string_equal(unit, "bytes"))
            grid_add(&grid, show_bytes(value).text);
        else if (series.channel->kind == CHANNEL_MASK)
            grid_addf(&grid, "0x%llx", (unsigned long long)fmax(0, value));
        else
            grid_addf(&grid, "%.6g%s%s", value, *unit ? " " : "",
                      string_equal(unit, "C") ? "°C" : unit);
    }

    style_section(out, style, "Other sensors");
    grid_write(&grid, style, out);
}

static void write_devices(json_t *devices, struct style style, struct text *out) {
    const char *name, *key;
    json_t *facts, *fact;
    json_object_foreach (devices, name, facts) {
        struct text line = {0};
        json_object_foreach (facts, key, fact)
            if (json_is_string(fact))
                text_add_itemf(&line, ", ", "%s %s", key, json_string_value(fact));
        if (line.length)
            style_paragraph(out, style, BOLD, name, 11, line.data);
        free(line.data);
    }
}

void sensors_text(const struct survey *survey, struct style style, struct text *out) {
    write_devices(survey->devices, style, out);
    write_rails(survey->rails, style, out);
    write_channels(survey->snapshot, style, out);

    if (survey->absences->count)
        style_section(out, style, "Missing");

    for (size_t i = 0; i < survey->absences->count; i++) {
        const struct absence *absence = &survey->absences->items[i];
        char *heading = string_format("%s (%s)", absence->subject, absence->source);
        style_paragraph(out, style, absence->component ? YELLOW : NULL, heading, 0, "");
        style_paragraph(out, style, DIM, "  why:", 7, absence->reason);
        style_paragraph(out, style, DIM, "  fix:", 7, absence->fix);
        free(heading);
    }
}

static json_t *channels_to_json(const struct recording *snapshot) {
    json_t *channels = json_array();
    struct series series;
    for (size_t i = 0; recording_series_at(snapshot, i, &series); i++) {
        json_t *channel = channel_to_json(series.channel);
        json_put_text(channel, "source", series.table->name);
        json_put_number(channel, "value", series_latest(&series));
        json_array_append_new(channels, channel);
    }
    return channels;
}

void sensors_json(const struct survey *survey, struct style style, struct text *out) {
    (void)style;
    json_t *json = json_object(), *rails = json_array();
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
    }

    struct strings scope = scope_list(survey->rails);
    json_put(json, "energy_scope", json_of_strings(&scope));
    strings_free(&scope);
    json_put(json, "rails", rails);
    json_put(json, "channels", channels_to_json(survey->snapshot));
    json_put(json, "devices", survey->devices ? json_incref(survey->devices) : json_object());
    json_put(json, "missing", absences_to_json(survey->absences));
    json_add_document(out, json);
}
