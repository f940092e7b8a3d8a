// Turns a sheet's cells into the readings of a table.
#include "import/columns.h"

#include <math.h>
#include <stdlib.h>

#include "base/units.h"

struct channel *columns_add(struct columns *columns, const struct sheet *sheet, size_t index,
                            const char *device, const char *quantity, enum component component) {
    char *name = string_format("%s.%s", device, quantity);
    bool is_wanted = sheet_first_reading(sheet, index);
    for (size_t i = 0; i < columns->count; i++)
        is_wanted &= !string_equal(columns->items[i].channel.name, name);

    if (!is_wanted) {
        free(name);
        return NULL;
    }

    struct channel channel = {
        .name = name,
        .component = component,
        .origin =
            string_format("%s: %s", path_basename(sheet->import->path), sheet_name(sheet, index)),
        .rail = string_ends(quantity, "power_w") ? string_copy(device) : NULL};

    ARRAY_PUSH(columns, (struct column){index, channel, 1, channel_unit(&channel)});
    return &ARRAY_LAST(columns)->channel;
}

void columns_add_gpu(struct columns *columns, const struct sheet *sheet, size_t index,
                     const char *gpu, const char *quantity) {
    struct channel *channel = columns_add(columns, sheet, index, gpu, quantity, COMPONENT_GPU);
    if (channel && string_equal(quantity, "average_power_w")) {
        channel->window_ns = SECOND;
    } else if (channel && string_equal(quantity, "throttle_mask")) {
        channel->kind = CHANNEL_MASK;
        channel->bits = string_copy("nvidia");
    } else if (channel && string_equal(quantity, "memory_used_bytes")) {
        ARRAY_LAST(columns)->scale = MIB;
        ARRAY_LAST(columns)->unit = "MiB";
    }
}

static bool read_value(const struct sheet *sheet, const struct row *row,
                       const struct column *column, double *value, struct error *error) {
    const char *cell = row_cell(row, column->index), *name = sheet_name(sheet, column->index);
    struct quantity quantity;
    if (column->channel.kind == CHANNEL_MASK && string_starts(cell, "0x")) {
        char *end;
        *value = (double)strtoull(cell, &end, 16);
        if (!*end)
            return true;
    }

    if (!sheet_quantity(sheet, row, column->index, &quantity, error))
        return false;

    double scale = column->scale;
    if (*quantity.unit && string_equal(column->unit, "W"))
        scale = unit_watts(quantity.unit);
    else if (*quantity.unit && !string_equal(quantity.unit, column->unit))
        scale = NAN;

    *value = quantity.value * scale;
    if (isnan(quantity.value) || !isnan(scale))
        return true;

    if (*quantity.unit)
        return FAIL_AT(sheet->import, row->line, error, "'%s' in column '%s' is not a number of %s",
                       cell, name, *column->unit ? column->unit : "bits");

    return FAIL_AT(sheet->import, row->line, error,
                   "the unit of column '%s' is unknown. Does '%s' count uW, mW, W or kW? Give that "
                   "as the --power-unit",
                   name, cell);
}

double columns_mean_w(const struct sheet *sheet, size_t index, double watts_per_unit) {
    struct column column = {.index = index, .scale = watts_per_unit, .unit = "W"};
    double sum = 0, count = 0, watts;
    struct error ignored; // it is reported when the table is made
    for (size_t i = 0; i < sheet->rows.count; i++) {
        if (read_value(sheet, &sheet->rows.items[i], &column, &watts, &ignored) && !isnan(watts)) {
            sum += watts;
            count++;
        }
    }
    return count > 0 ? sum / count : NAN;
}

bool columns_make_table(struct columns *columns, struct sheet *sheet, const char *name,
                        int64_t period_ns, struct error *error) {
    struct channels channels = {0};
    for (size_t i = 0; i < columns->count; i++)
        ARRAY_PUSH(&channels, columns->items[i].channel);
    struct table *table =
        recording_add_table(&sheet->import->recording, name, period_ns, &channels);

    double *values = alloc_zeroed(columns->count, sizeof *values);
    bool ok = true;
    for (size_t i = 0; ok && i < sheet->rows.count; i++) {
        const struct row *row = &sheet->rows.items[i];
        for (size_t column = 0; ok && column < columns->count; column++)
            ok = read_value(sheet, row, &columns->items[column], &values[column], error);
        table_add_row(table, row->t_ns, values);
    }

    free(values);
    channels_free(&channels);
    free(columns->items);
    return ok;
}
