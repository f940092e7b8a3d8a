// Reads and writes the figures that a table describes.
#include "analysis/figure_table.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const struct figure *figure_find(const struct figure *table, const char *key) {
    for (const struct figure *figure = table; figure->key; figure++)
        if (string_equal(figure->key, key))
            return figure;
    return NULL;
}

double figure_value(const struct figure *figure, const void *values) {
    const void *field = (const char *)values + figure->field.offset;
    return figure->field.is_size_t ? (double)*(const size_t *)field : *(const double *)field;
}

static struct shown show_fixed(double value, int decimals, const char *unit) {
    struct shown shown = {""};
    if (fabs(value) < 1e18)
        snprintf(shown.text, sizeof shown.text, "%.*f%s", decimals, value, unit);
    return shown;
}

struct shown figure_show(const struct figure *figure, double value) {
    switch (figure->unit) {
    case UNIT_COUNT:
    case UNIT_CELSIUS:
        return show_fixed(value, 0, "");
    case UNIT_PERCENT:
        return show_fixed(value, 1, "%");

    case UNIT_SECONDS:
        return show_seconds(value);
    case UNIT_MILLISECONDS:
        return show_seconds(value / 1e3);
    case UNIT_JOULES:
        return show_joules(value);
    case UNIT_BYTES:
        return show_bytes(value);
    case UNIT_BYTES_PER_TOKEN:
        return show_number(round(value / MIB * 1e3) / 1e3);
    default:
        return show_number(value);
    }
}

static void put_number(json_t *object, const char *key, double value) {
    const char *dot = strchr(key, '.');
    if (dot) {
        char *name = string_slice(key, (size_t)(dot - key));
        if (!json_object_get(object, name))
            json_put(object, name, json_object());
        object = json_object_get(object, name);
        key = dot + 1;
        free(name);
    }
    json_put_number(object, key, value);
}

void figure_table_put_json(json_t *object, const struct figure *table, const void *values) {
    for (const struct figure *figure = table; figure->key; figure++)
        put_number(object, figure->key, figure_value(figure, values));
}
