// nvidia-smi --query-gpu=... --format=csv: a row for each GPU at each poll.
#include <stdlib.h>

#include "import/columns.h"
#include "import/devices.h"

// Of several fields for one channel, the first that has readings is taken.
static const char *const FIELDS[][2] = {
    {"power.draw.instant", "power_w"},
    {"power.draw", "power_w"},
    {"power.draw.average", "average_power_w"},
    {"clocks.current.graphics", "clock_mhz"},
    {"clocks.current.sm", "clock_mhz"},
    {"clocks.current.memory", "memory_clock_mhz"},
    {"temperature.gpu", "temperature_c"},
    {"utilization.gpu", "load_pct"},
    {"memory.used", "memory_used_bytes"},
    {"enforced.power.limit", "power_limit_w"},
    {"power.limit", "power_limit_w"},
    {"clocks_event_reasons.active", "throttle_mask"},
    {"clocks_throttle_reasons.active", "throttle_mask"},
};

static int is_header(const struct import *import, const struct strings *cells) {
    (void)import;
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++)
        if (header_find(cells, FIELDS[i][0]) != NO_COLUMN)
            return true;
    return false;
}

static size_t find_identity(const struct sheet *sheet) {
    static const char *const fields[] = {"index", "uuid", "pci.bus_id", "serial", "name"};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        size_t column = sheet_find(sheet, fields[i]);
        if (!quantity_is_absent(row_cell(&sheet->rows.items[0], column)))
            return column;
    }
    return NO_COLUMN;
}

static bool add_gpu(struct sheet *own, const char *gpu, struct error *error) {
    struct columns columns = {0};
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++)
        columns_add_gpu(&columns, own, sheet_find(own, FIELDS[i][0]), gpu, FIELDS[i][1]);
    if (columns.count == 0 || !columns.items[0].channel.rail)
        import_add_absence(own->import, gpu, COMPONENT_GPU);

    char *name = string_format("nvidia-smi-%s", gpu);
    bool ok = columns_make_table(&columns, own, name, 0, error);
    free(name);

    return ok;
}

static bool read_log(struct sheet *sheet, struct error *error) {
    if (!sheet_read_rows(sheet, error))
        return false;

    struct time_format format = {sheet_find(sheet, "timestamp"), .repeats = REPEATS_KEPT};
    size_t identity = find_identity(sheet);
    struct devices devices = {.are_gpus = true};
    bool ok = devices_read(sheet, format, identity, &devices, error);
    if (ok && format.column == NO_COLUMN &&
        (identity == NO_COLUMN || identity == sheet_find(sheet, "name")))
        import_note(sheet->import,
                    "the log has neither times nor an index, so GPUs of one model are taken to be "
                    "one GPU. Add timestamp and index to --query-gpu");

    for (size_t i = 0; ok && i < devices.count; i++) {
        char *gpu = string_format("gpu%ld", devices.items[i].number);
        ok = add_gpu(&devices.items[i].sheet, gpu, error);
        free(gpu);
    }
    devices_free(&devices);
    return ok;
}

const struct log_kind kind_nvidia_smi = {
    .name = "nvidia-smi", .is_header = is_header, .read = read_log};
