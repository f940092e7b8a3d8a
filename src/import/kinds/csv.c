// Any CSV with a time and a power column.
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "import/columns.h"
#include "import/meters.h"
#include "import/words.h"

enum { MOST_RAILS = 256 };

struct indexes {
    ARRAY_OF(size_t);
};

static bool names_date(const char *name) {
    return words_mention(name, "date");
}

static bool names_rail(const char *name) {
    return names_power(name) || (meter_kind_of(name).is_jetson && !names_other_quantity(name) &&
                                 !words_mention(name, "limit crit warn min max peak"));
}

static bool may_name_power(const char *name) {
    return !names_other_quantity(name) && !names_power_limit(name) && !names_time(name);
}

static size_t count_named(const struct strings *header, bool (*test)(const char *name)) {
    size_t count = 0;
    for (size_t i = 0; i < header->count; i++)
        count += test(header->items[i]);
    return count;
}

static bool has_typed(const struct strings *cells, const char *typed) {
    return typed && !isdigit((unsigned char)*typed) && header_find(cells, typed) != NO_COLUMN;
}

static int has_power(const struct import *import, const struct strings *cells) {
    const struct strings *typed = &import->options->power_columns;
    return count_named(cells, names_rail) || (typed->count && has_typed(cells, typed->items[0]));
}

static bool has_time(const struct import *import, const struct strings *cells) {
    return count_named(cells, names_time) || count_named(cells, names_date) ||
           has_typed(cells, import->options->time_column);
}

static bool has_number(const struct strings *cells) {
    struct quantity quantity;
    for (size_t i = 0; i < cells->count; i++)
        if (quantity_parse(cells->items[i], 0, &quantity) &&
            (!*quantity.unit || !isnan(unit_watts(quantity.unit))))
            return true;
    return false;
}

// "100.5 W" and "Tesla T4" are cells of a row, although they have a header's words.
static int names_columns(const struct import *import, const struct strings *cells) {
    bool has_stamp = false;
    for (size_t i = 0; i < cells->count; i++)
        has_stamp |=
            isdigit((unsigned char)*cells->items[i]) && (!i || strchr(cells->items[i], ':'));
    if (has_stamp && has_number(cells))
        return 0;
    return has_power(import, cells) + has_time(import, cells);
}

static int has_columns(const struct import *import, const struct strings *cells) {
    (void)import;
    return cells->count > 1 || has_number(cells);
}

// A header that names no column that we know will do, and so will a file without one.
static bool find_header(struct sheet *sheet) {
    if (sheet_find_header(sheet, names_columns))
        return true;
    if (!sheet_find_header(sheet, has_columns))
        return false;

    if (has_number(&sheet->csv.header))
        csv_number_columns(&sheet->csv);
    return true;
}

static bool recognises(struct import *import) {
    struct sheet sheet = {import};
    bool is_csv = find_header(&sheet);
    const struct strings *header = &sheet.csv.header;

    // JSON and tables for people also split at commas, and may mention power.
    if (import_name_wrong_format(import))
        is_csv = header->count > 1 && has_power(import, header) && !strpbrk(*header->items, "{\"");
    sheet_free(&sheet);
    return is_csv;
}

// Lists the columns that pass the test.
static bool refuse_columns(const struct sheet *sheet, bool (*test)(const char *name),
                           const char *problem, const char *advice, struct error *error) {
    struct text list = {0};
    for (size_t i = 0; i < sheet->csv.header.count; i++)
        if (*sheet_name(sheet, i) && (!test || test(sheet_name(sheet, i))))
            text_add_item(&list, "', '", sheet_name(sheet, i));

    error_set(error, "%s among '%.1200s'. %s", problem, list.data ? list.data : "", advice);
    import_locate_error(sheet->import, max_size(sheet->csv.header_line, 1), error);
    free(list.data);
    return false;
}

static bool find_time(const struct sheet *sheet, size_t *column, struct error *error) {
    const struct import_options *options = sheet->import->options;
    const struct strings *header = &sheet->csv.header;
    if (options->time_column)
        return sheet_find_typed(sheet, options->time_column, "time-column", column, error);

    bool (*test)(const char *name) = count_named(header, names_time) ? names_time : names_date;
    if (count_named(header, test) > 1)
        return refuse_columns(sheet, test, "several columns may hold the time,",
                              "Give the one that says when a row was read as the --time-column",
                              error);

    *column = NO_COLUMN;
    for (size_t i = 0; i < header->count; i++)
        if (test(header->items[i]))
            *column = i;

    return *column != NO_COLUMN || options->interval_ns || header->count == 1 ||
           refuse_columns(
               sheet, NULL, "no column is known to hold the time",
               "If one says when a row was read, give it as the --time-column. If none "
               "does, give the time between two readings of one device as the --interval",
               error);
}

// Such as a flag that is named after power, beside the column that holds it.
static bool holds_words(const struct sheet *sheet, size_t column) {
    const char *cell = sheet_first_reading(sheet, column);
    return cell && isalpha((unsigned char)*cell) && count_named(&sheet->csv.header, names_rail) > 1;
}

static bool is_average(const char *name) {
    return words_mention(name, "avg average mean");
}

static bool is_same_kind(const char *one, const char *other) {
    struct rail_kind a = meter_kind_of(one), b = meter_kind_of(other);
    return a.component == b.component && a.level == b.level && a.number == b.number;
}

// An average beside the reading that it averages adds nothing.
static bool averages_another(const struct sheet *sheet, size_t column) {
    const char *name = sheet_name(sheet, column);
    for (size_t i = 0; is_average(name) && i < sheet->csv.header.count; i++) {
        const char *other = sheet_name(sheet, i);
        if (names_rail(other) && !is_average(other) && is_same_kind(name, other) &&
            sheet_first_reading(sheet, i))
            return true;
    }
    return false;
}

static bool refuse_several(const struct sheet *sheet, struct error *error) {
    return refuse_columns(
        sheet, names_rail, "several columns may hold the power,",
        "Give a --power-column for each piece of hardware, and a --rail that says what it "
        "measures. If several columns measure the same hardware, give only one of them",
        error);
}

static bool find_typed_powers(const struct sheet *sheet, struct indexes *powers,
                              struct error *error) {
    const struct import_options *options = sheet->import->options;
    for (size_t i = 0, column; i < options->power_columns.count; i++) {
        if (!sheet_find_typed(sheet, options->power_columns.items[i], "power-column", &column,
                              error))
            return false;
        if (names_other_quantity(sheet_name(sheet, column)) && !options->power_unit)
            return FAIL(error,
                        "%s: by its name, column '%s' holds no watts. Energy, voltage and "
                        "current are not read",
                        sheet->import->path, sheet_name(sheet, column));
        ARRAY_PUSH(powers, column);
    }
    return true;
}

// Several columns are all read, if each says what it measures.
static bool find_powers(const struct sheet *sheet, struct indexes *powers, struct error *error) {
    if (sheet->import->options->power_columns.count)
        return find_typed_powers(sheet, powers, error);
    if (count_named(&sheet->csv.header, names_rail) > MOST_RAILS)
        return FAIL(error, "%s has more than %d rails", sheet->import->path, MOST_RAILS);

    size_t unknown = 0;
    bool has_outer = false;

    for (size_t i = 0; i < sheet->csv.header.count; i++) {
        const char *name = sheet_name(sheet, i);
        if (!names_rail(name) || holds_words(sheet, i) || averages_another(sheet, i))
            continue;
        ARRAY_PUSH(powers, i);
        unknown += !meter_kind_of(name).level;
        has_outer |= meter_kind_of(name).level == LEVEL_TOTAL || meter_kind_of(name).is_jetson;
    }

    if (powers->count == 0)
        return refuse_columns(sheet, NULL, "no column is known to hold the power",
                              count_named(&sheet->csv.header, may_name_power)
                                  ? "If one holds watts, give it as the --power-column. Energy, "
                                    "voltage and current are not read"
                                  : "Energy, voltage and current are not read; log watts",
                              error);
    bool is_clear = (!unknown || has_outer) && !sheet->import->options->rails.count;
    return powers->count == 1 || is_clear || refuse_several(sheet, error);
}

static double watts_per_unit(const struct sheet *sheet, size_t column) {
    const char *option = sheet->import->options->power_unit;
    return option ? unit_watts(option) : words_unit(sheet_name(sheet, column), unit_watts);
}

// A log with a row for each sensor has its voltages and limits in the same column as its watts.
static void drop_other_sensors(struct devices *devices) {
    struct devices dropped = {0};
    size_t kept = 0;
    for (size_t i = 0; i < devices->count; i++) {
        struct device device = devices->items[i];
        if (names_other_quantity(device.label) || names_power_limit(device.label) ||
            words_all_among(device.label, "avg average mean min max")) {
            import_note(device.sheet.import, "the rows of '%s' are left out: it is no power sensor",
                        device.label);
            ARRAY_PUSH(&dropped, device);
        } else {
            devices->items[kept++] = device;
        }
    }

    devices->count = kept;
    devices_free(&dropped);
}

static bool list_meters(const struct sheet *sheet, struct devices *devices,
                        const struct indexes *powers, struct meters *meters, struct error *error) {
    const struct import_options *options = sheet->import->options;
    drop_other_sensors(devices);
    if (devices->count == 0)
        return FAIL(error, "%s holds no power reading", sheet->import->path);
    if (devices->count * powers->count > MOST_RAILS)
        return FAIL(error, "%s has more than %d rails", sheet->import->path, MOST_RAILS);

    for (size_t i = 0; i < devices->count * powers->count; i++) {
        size_t nth = i % powers->count;
        struct meter meter = {&devices->items[i / powers->count], powers->items[nth],
                              options->rails.count ? options->rails.items[nth] : NULL,
                              watts_per_unit(sheet, powers->items[nth])};
        if (devices->count * powers->count > 1) // it serves only to compare meters
            meter.mean_w = columns_mean_w(&meter.device->sheet, meter.column, meter.watts_per_unit);
        ARRAY_PUSH(meters, meter);
    }
    meters_describe(meters, devices);

    for (size_t i = 0; i < meters->count; i++) {
        const char *rail = meters->items[i].channel.rail;
        for (size_t j = 0; j < i; j++) {
            if (!string_equal(rail, meters->items[j].channel.rail))
                continue;

            if (options->power_columns.count == 0 && powers->count > 1)
                return refuse_several(sheet, error);
            return FAIL(error,
                        "%s: two columns or devices would be the rail '%s'. If they measure the "
                        "same hardware, leave one out; if not, name each column with --rail",
                        sheet->import->path, rail);
        }
    }
    return true;
}

// A CPU's limits do not bound it: it may pass the first of them for minutes.
static void add_limit(struct columns *columns, const struct meter *meter, bool is_only_power) {
    const struct sheet *sheet = &meter->device->sheet;
    for (size_t i = 0; meter->channel.component != COMPONENT_CPU && i < sheet->csv.header.count;
         i++) {
        const char *name = sheet_name(sheet, i), *cell = sheet_first_reading(sheet, i);
        struct quantity limit;
        if (!names_power_limit(name) || !cell || !quantity_parse(cell, 0, &limit) ||
            limit.value <= 1)
            continue;

        bool is_own = is_same_kind(name, sheet_name(sheet, meter->column)) ||
                      (!meter_kind_of(name).level &&
                       (is_only_power || (meter->channel.component == COMPONENT_GPU &&
                                          meter->kind.level == LEVEL_WHOLE)));
        if (is_own && columns_add(columns, sheet, i, meter->channel.rail, "power_limit_w",
                                  meter->channel.component)) {
            double scale = words_unit(name, unit_watts);
            ARRAY_LAST(columns)->scale = isnan(scale) ? meter->watts_per_unit : scale;
        }
    }
}

// False for one without a reading.
static bool add_meter(struct columns *columns, const struct meter *meter) {
    const struct sheet *sheet = &meter->device->sheet;
    const struct channel *described = &meter->channel;
    struct channel *channel = columns_add(columns, sheet, meter->column, described->rail, "power_w",
                                          described->component);
    if (!channel) {
        import_note(sheet->import, "%s is left out: it has no reading", described->rail);
        import_add_absence(sheet->import, described->rail, described->component);
        return false;
    }

    channel->within = string_copy(described->within);
    channel->may_rest = described->may_rest;
    channel->on_request = described->on_request;
    ARRAY_LAST(columns)->scale = meter->watts_per_unit;
    return true;
}

static bool add_table(struct device *device, const struct meters *meters, bool is_only_power,
                      struct error *error) {
    struct columns columns = {0};
    for (size_t i = 0; i < meters->count; i++)
        if (meters->items[i].device == device && add_meter(&columns, &meters->items[i]))
            add_limit(&columns, &meters->items[i], is_only_power);

    if (columns.count == 0)
        return true;

    const char *rail = columns.items[0].channel.rail;
    bool has_name = *device->column || *device->host;
    if (has_name && !strstr(device->label, rail) &&
        (!isdigit((unsigned char)*device->label) || *device->host))
        import_note(device->sheet.import, "%s is '%s%s%s'", rail, device->host,
                    *device->host && *device->label ? " " : "", device->label);

    bool is_alone = meters->items[0].device == ARRAY_LAST(meters)->device;
    char *name = is_alone ? string_copy("meter") : string_format("meter-%s", rail);
    bool ok = columns_make_table(&columns, &device->sheet, name, 0, error);
    free(name);

    return ok;
}

static bool read_log(struct sheet *sheet, struct error *error) {
    find_header(sheet);
    if (!sheet_read_rows(sheet, error))
        return false;

    struct time_format format = {.repeats = REPEATS_SPREAD};
    struct indexes powers = {0};
    struct devices devices = {0};
    struct meters meters = {0};
    bool ok = find_powers(sheet, &powers, error) && find_time(sheet, &format.column, error);
    ok = ok && devices_read(sheet, format, NO_COLUMN, &devices, error);
    ok = ok && list_meters(sheet, &devices, &powers, &meters, error);
    for (size_t i = 0; ok && i < devices.count; i++)
        ok = add_table(&devices.items[i], &meters, powers.count == 1, error);

    meters_free(&meters);
    devices_free(&devices);
    free(powers.items);
    return ok;
}

const struct log_kind kind_csv = {
    .name = "csv", .is_meter = true, .recognises = recognises, .read = read_log};
