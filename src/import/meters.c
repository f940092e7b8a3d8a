// Tells from a column's or a device's name what it measures, and names its rail.
#include "import/meters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "import/words.h"

#define TOTAL_WORDS "total tot sum all combined"

static const struct rail_kind TOTAL = {COMPONENT_BOARD, LEVEL_TOTAL, "total", -1};

// The first that a label mentions says what it is.
static const struct {
    const char *words;
    struct rail_kind kind;
} KINDS[] = {
    {"agent", {COMPONENT_CPU, LEVEL_PART, "agent"}}, // Intel's "System Agent"
    {"rest", {COMPONENT_CPU, LEVEL_PART, "rest"}},   // and "Rest-of-Chip"
    {"wall system mains", {COMPONENT_SYSTEM, LEVEL_WHOLE, "wall"}},
    {"psys platform", {COMPONENT_SYSTEM, LEVEL_WHOLE, "psys"}},
    {"battery", {COMPONENT_SYSTEM, LEVEL_WHOLE, "battery"}},
    {"plug psu outlet", {COMPONENT_BOARD, LEVEL_SUPPLY, "supply"}},
    {"uncore gt igpu gfx", {COMPONENT_CPU, LEVEL_PART, "uncore"}},
    {"gpu gpus", {COMPONENT_GPU, LEVEL_WHOLE, "gpu"}},
    {"dram ram ddr memory mem", {COMPONENT_DRAM, LEVEL_WHOLE, "dram"}},
    {"npu ane", {COMPONENT_NPU, LEVEL_WHOLE, "npu"}},
    {"core cores cor ia pp", {COMPONENT_CPU, LEVEL_PART, "cores"}},
    {"package pkg processor socket", {COMPONENT_CPU, LEVEL_WHOLE, "cpu", .is_package = true}},
    {"cpu cpus", {COMPONENT_CPU, LEVEL_WHOLE, "cpu"}},
    {TOTAL_WORDS " board module", {COMPONENT_BOARD, LEVEL_TOTAL, "total"}},
};

enum component meter_component_of_rail(const char *rail) {
    static const struct {
        const char *prefix;
        enum component component;
    } components[] = {{"cpu", COMPONENT_CPU},   {"package", COMPONENT_CPU},
                      {"dram", COMPONENT_DRAM}, {"gpu", COMPONENT_GPU},
                      {"npu", COMPONENT_NPU},   {"board", COMPONENT_BOARD}};

    for (size_t i = 0; i < COUNT_OF(components); i++)
        if (string_starts(rail, components[i].prefix))
            return components[i].component;
    return COMPONENT_SYSTEM;
}

// "Power VDD_IN (mW)" is vdd-in, as tegrastats' rail is. The caller frees it.
static char *bare_label(const char *label) {
    char *slug = string_slug(label, '-');
    struct strings words = {0};
    struct text bare = {0};
    strings_add_split(&words, slug, "-");

    for (size_t i = 0; i < words.count; i++)
        if (isnan(unit_watts(words.items[i])) &&
            !words_all_among(words.items[i],
                             "power pwr consumption cur current inst now avg average mean "
                             "jetson tegra ina rail"))
            text_add_item(&bare, "-", words.items[i]);

    strings_free(&words);
    free(slug);
    return text_take(&bare);
}

static bool is_jetson_label(const char *label) {
    char *bare = bare_label(label);
    bool is_jetson = string_starts_any(bare, "vdd- pom-5v- vin- vddq-") ||
                     string_is_listed(bare, "vin vddrq sys5v");
    free(bare);
    return is_jetson;
}

// The name of the part of a CPU or GPU that the label mentions, or NULL.
static const char *part_in(const char *label) {
    if (words_mention(label, "core cores chip gfx"))
        return "cores";
    if (words_mention(label, "mem memory vram hbm"))
        return "memory";
    return words_mention(label, "soc") ? "soc" : NULL;
}

struct rail_kind meter_kind_of(const char *label) {
    if (is_jetson_label(label))
        return (struct rail_kind){COMPONENT_NONE, LEVEL_WHOLE, "", -1, .is_jetson = true};
    struct rail_kind kind = {.name = "meter"};
    for (size_t i = 0; !kind.level && i < COUNT_OF(KINDS); i++)
        if (words_mention(label, KINDS[i].words))
            kind = KINDS[i].kind;

    const char *digits = label + strcspn(label, DIGITS);
    kind.number = *digits && strspn(digits, DIGITS) < 3 ? strtol(digits, NULL, 10) : -1;
    bool is_total = words_mention(label, TOTAL_WORDS) && kind.number < 0;
    if (!kind.level && string_starts(label, "power.draw"))
        return (struct rail_kind){COMPONENT_GPU, LEVEL_WHOLE, "gpu", -1};
    if (!kind.level && kind.number < 0 && words_mention(label, "input main overall"))
        return TOTAL;
    if (kind.level != LEVEL_WHOLE || kind.component == COMPONENT_SYSTEM)
        return kind;
    if (is_total && words_mention(label, "cpu") && kind.component != COMPONENT_CPU)
        return TOTAL;

    if (kind.component != COMPONENT_DRAM && part_in(label)) {
        kind.level = LEVEL_PART;
        kind.name = part_in(label);
    } else if (is_total) {
        kind.level = LEVEL_SUM;
    }
    return kind;
}

static const char *column_of(const struct meter *meter) {
    return sheet_name(&meter->device->sheet, meter->column);
}

char *meter_jetson_rail(const struct meter *meter) {
    if (meter->typed_rail && is_jetson_label(meter->typed_rail))
        return string_copy(meter->typed_rail);
    bool is_in_rows = *meter->device->label && !is_jetson_label(column_of(meter));
    return bare_label(is_in_rows ? meter->device->label : column_of(meter));
}

// A --rail says what is measured. The column may still know that it is a part or a total of that.
static struct rail_kind kind_of_column(const struct meter *meter) {
    struct rail_kind named = meter_kind_of(column_of(meter));
    if (!meter->typed_rail)
        return named;
    struct rail_kind typed = meter_kind_of(meter->typed_rail);
    if (!typed.level || named.is_jetson)
        return named;
    if (typed.level == LEVEL_WHOLE && typed.component == named.component)
        typed.level = named.level;
    return typed;
}

// The machine's own power, which a logger repeats in the row of each GPU or socket.
static bool is_repeated(const struct meter *meter, const struct meter *other, bool are_gpus,
                        bool is_only_column) {
    const struct device *device = meter->device;
    const char *name = meter->typed_rail ? meter->typed_rail : column_of(meter);
    if (other->column != meter->column || other->device == device ||
        !string_equal(other->device->host, device->host))
        return false;
    if (words_mention(name, "wall system mains psys platform host node"))
        return are_gpus || meter_kind_of(device->column).component == COMPONENT_CPU;

    if (words_mention(name, TOTAL_WORDS)) // it may also be each device's own total
        return !is_only_column && fabs(meter->mean_w - other->mean_w) <= 0.05 * meter->mean_w &&
               string_equal(row_cell(&device->sheet.rows.items[0], meter->column),
                            row_cell(&other->device->sheet.rows.items[0], meter->column)) &&
               !words_mention(name, "board");
    return are_gpus && words_mention(name, "cpu dram ram");
}

static struct rail_kind kind_of_device_row(const struct meter *meter, bool are_gpus) {
    const struct device *device = meter->device;
    struct rail_kind kind = meter_kind_of(device->label), column = kind_of_column(meter);
    bool is_gpu = kind.component == COMPONENT_GPU || words_mention(device->label, "card cuda") ||
                  (are_gpus && !kind.level);
    if (is_gpu && kind.level != LEVEL_PART && kind.level != LEVEL_SUM) {
        const char *part = part_in(column_of(meter));
        kind =
            (struct rail_kind){COMPONENT_GPU, part ? LEVEL_PART : LEVEL_WHOLE, part ? part : "gpu"};
    } else if (column.level && (!kind.level || kind.is_package)) {
        kind = column;
    } else if (!kind.level) {
        kind = meter_kind_of(device->column);
    }

    // Several devices that each measure a whole system are several machines.
    if (kind.component == COMPONENT_SYSTEM && !meter_kind_of(device->label).level)
        kind = (struct rail_kind){COMPONENT_BOARD, LEVEL_SUPPLY, "supply"};
    kind.number = device->number;
    return kind;
}

static void find_kinds(struct meters *meters, const struct devices *devices) {
    bool are_gpus = devices->are_gpus;
    for (size_t i = 0; i < meters->count; i++)
        are_gpus |= *meters->items[i].device->column &&
                    kind_of_column(&meters->items[i]).component == COMPONENT_GPU;

    struct meters kept = {0};
    for (size_t i = 0; i < meters->count; i++) {
        struct meter meter = meters->items[i];
        bool is_shared = false, is_first = true;
        size_t per_device = meters->count / devices->count;
        for (size_t j = i % per_device; j < meters->count; j += per_device) {
            bool repeats = is_repeated(&meter, &meters->items[j], are_gpus, per_device == 1);
            is_shared |= repeats;
            is_first &= !repeats || j > i;
        }

        bool is_lone_gpu = are_gpus && *meter.device->column && !meter.typed_rail &&
                           !meter_kind_of(column_of(&meter)).level;
        if (is_shared || (devices->count == 1 && !is_lone_gpu))
            meter.kind = kind_of_column(&meter);
        else
            meter.kind = kind_of_device_row(&meter, are_gpus);

        if (is_shared && *meter.device->host)
            meter.kind.number = meter.device->number;
        if (devices->count > 1)
            meter.typed_rail = NULL;
        if (is_first)
            ARRAY_PUSH(&kept, meter);
    }

    free(meters->items);
    *meters = kept;
}

// A lone column is the whole system unless it names a component.
static char *name_of_lone(const struct meter *meter) {
    const struct rail_kind *kind = &meter->kind;
    if (meter->typed_rail)
        return string_copy(meter->typed_rail);
    if (kind->component == COMPONENT_GPU)
        return string_format("gpu%ld", kind->number < 0 ? 0 : kind->number);
    if (kind->component == COMPONENT_CPU)
        return string_copy(string_equal(kind->name, "uncore") ? "gpu0" : "cpu");
    bool is_named = kind->component == COMPONENT_DRAM || kind->component == COMPONENT_NPU;
    return string_copy(is_named ? kind->name : "wall");
}

static bool has_sibling(const struct meters *meters, const struct rail_kind *kind) {
    for (size_t i = 0; i < meters->count; i++) {
        const struct rail_kind *other = &meters->items[i].kind;
        if (other->level == kind->level && string_equal(other->name, kind->name) &&
            other->number != kind->number && other->number >= 0)
            return true;
    }
    return false;
}

static char *name_of(const struct meters *meters, const struct meter *meter) {
    const struct rail_kind *kind = &meter->kind;
    bool is_gpu = kind->component == COMPONENT_GPU;
    if (meter->typed_rail)
        return string_copy(meter->typed_rail);
    if (kind->is_jetson)
        return meter_jetson_rail(meter);
    if (kind->level == LEVEL_SUM)
        return string_format("%s-total", kind->name);

    struct text name = {0};
    if (kind->level == LEVEL_PART)
        text_add(&name, is_gpu ? "gpu" : "cpu");
    else
        text_add(&name, kind->name);

    if (is_gpu || (kind->number >= 0 && has_sibling(meters, kind)))
        text_addf(&name, "%ld", kind->number < 0 ? 0 : kind->number);
    if (kind->level == LEVEL_PART)
        text_addf(&name, "-%s", kind->name);
    return name.data;
}

void meters_describe(struct meters *meters, const struct devices *devices) {
    find_kinds(meters, devices);
    if (meters->count == 1 && (meters->items[0].typed_rail || !meters->items[0].kind.is_jetson)) {
        char *rail = name_of_lone(&meters->items[0]);
        meters->items[0].channel =
            (struct channel){.rail = rail, .component = meter_component_of_rail(rail)};
        return;
    }

    nesting_settle_kinds(meters);
    for (size_t i = 0; i < meters->count; i++) {
        struct meter *meter = &meters->items[i];
        meter->channel =
            (struct channel){.rail = name_of(meters, meter), .component = meter->kind.component};
    }
    nesting_apply(meters);
}

void meters_free(struct meters *meters) {
    for (size_t i = 0; i < meters->count; i++) {
        free(meters->items[i].channel.rail);
        free(meters->items[i].channel.within);
    }
    free(meters->items);
}
