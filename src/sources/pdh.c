#include "sources/pdh.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/stats.h"
#include "base/units.h"
#include "sources/rapl_domains.h"

#define ZONES "\\Thermal Zone Information(*)\\"
#define PROCESSORS "\\Processor Information(*)\\"

// The state of a probe, which reads chosen instances of one counter.
struct reader {
    const struct pdh_api *api;
    const char *path;
    double (*convert)(double value); // into the channel's unit; NaN for what cannot be a reading
    double mhz_per_unit;             // only for the CPU's clock, which is a rate
    struct pdh_counter *counter;     // NULL if Windows has none
    struct strings columns;          // the instance of each channel
    double *values;                  // during a read

    // The instances that had a reading at first, with that reading.
    struct strings found, ambiguous;
    struct numbers first_values;
};

// _Total adds up rails that contain each other. Two of one name could not be told apart later,
// which is harmless only if they are one counter, as when each die repeats its package's.
static void note_instance(void *context, const char *instance, double value) {
    struct reader *reader = context;
    if (isnan(reader->convert(value)) || string_equal(instance, "_Total"))
        return;

    for (size_t i = 0; i < reader->first_values.count; i++) {
        if (!string_equal(reader->found.items[i], instance))
            continue;
        if (fabs(value - reader->first_values.items[i]) > 1e-4 * value)
            strings_add(&reader->ambiguous, instance);
        return;
    }
    strings_add(&reader->found, instance);
    ARRAY_PUSH(&reader->first_values, value);
}

static void note_value(void *context, const char *instance, double value) {
    const struct reader *reader = context;
    for (size_t i = 0; i < reader->columns.count; i++)
        if (string_equal(instance, reader->columns.items[i]))
            reader->values[i] = reader->convert(value);
}

static bool read_counter(struct probe *probe, double *values) {
    struct reader *reader = probe->state;
    reader->values = values;
    reader->api->read(reader->counter, note_value, reader);
    if (reader->mhz_per_unit > 0)
        values[0] = round(values[0] * reader->mhz_per_unit);
    return true;
}

static void close_counter(struct probe *probe) {
    struct reader *reader = probe->state;
    if (reader->counter)
        reader->api->close(reader->counter);

    strings_free(&reader->columns);
    strings_free(&reader->found);
    strings_free(&reader->ambiguous);
    free(reader->first_values.items);
}

static void open_counter(struct reader *reader) {
    reader->counter = reader->api->open(reader->path, reader->mhz_per_unit > 0);
    if (reader->counter)
        reader->api->read(reader->counter, note_instance, reader);
    strings_sort_natural(&reader->found);
}

static struct probe *add_probe(struct discovery *discovery, const char *name, struct reader plan) {
    struct reader *reader = alloc_bytes(sizeof *reader);
    *reader = plan;
    open_counter(reader);
    return discovery_add_probe(
        discovery,
        (struct probe){name, .state = reader, .read = read_counter, .close = close_counter});
}

// The probe's instances in turn, and then NULL. `next` starts as 0.
static const char *next_instance(const struct probe *probe, size_t *next) {
    const struct reader *reader = probe->state;
    while (*next < reader->found.count) {
        const char *instance = reader->found.items[(*next)++];
        if (!strings_contain(&reader->ambiguous, instance))
            return instance;
    }
    return NULL;
}

static struct channel *add_channel(struct probe *probe, const char *instance, const char *device,
                                   const char *quantity, enum component component) {
    struct reader *reader = probe->state;
    strings_add(&reader->columns, instance);

    int star = (int)strcspn(reader->path, "*");
    const char *origin =
        scratch_format("%.*s%s%s", star, reader->path, instance, reader->path + star + 1);
    return probe_add_channel(probe, device, quantity, component, origin);
}

// A total of exactly 0 is a rail that the processor does not have, or a failed read.
static double microjoules_of(double picowatt_hours) {
    return picowatt_hours > 0 ? floor(picowatt_hours * 3.6e-3) : NAN;
}

// Firmware gives 0 K, or ACPI's 273.2 K for 0 °C, when a zone has no sensor.
static double celsius_of_tenths(double tenths_of_kelvin) {
    return tenths_of_kelvin > 2732 ? (tenths_of_kelvin - 2732) / 10 : NAN;
}

static double celsius_of(double kelvin) {
    return celsius_of_tenths(10 * kelvin);
}

// The percentage of the CPU's speed that Windows has taken away to cool the zone.
static double cooling_state_of(double passive_limit_pct) {
    return passive_limit_pct > 0 ? fmax(0, 100 - passive_limit_pct) : NAN;
}

static double if_positive(double value) {
    return value > 0 ? value : NAN;
}

// Linux's name for an instance such as "RAPL_Package0_PKG". NULL for any other instance.
static const char *rapl_domain(const char *instance, char socket[static 8]) {
    static const char *const domains[][2] = {{"_pkg", "package"},
                                             {"_dram", "dram"},
                                             {"_pp0", "core"},
                                             {"_pp1", "uncore"},
                                             {"_psys", "psys"}};
    const char *number = string_after(instance, "rapl_package");
    size_t digits = number ? strspn(number, "0123456789") : 0;

    for (size_t i = 0; digits > 0 && digits < 8 && i < COUNT_OF(domains); i++) {
        if (!string_equal(number + digits, domains[i][0]))
            continue;
        memcpy(socket, number, digits);
        socket[digits] = '\0';
        return domains[i][1];
    }
    return NULL;
}

// Nothing says what another maker's rail contains, so it is summed only on request. AMD's rails
// for single cores are left out.
static void add_rail(struct probe *probe, const char *instance) {
    char *lower = scratch_format("%s", instance), socket[8];
    string_lower(lower);

    const char *domain = rapl_domain(lower, socket);
    if (domain) {
        const char *device = rapl_device(domain, string_equal(domain, "psys") ? "" : socket);
        struct channel *channel = add_channel(probe, instance, device, "energy_uj", COMPONENT_CPU);
        rapl_describe(channel, domain, socket);
        channel->update_ns = 0; // Windows does not say how fresh its copy is
    } else if (!string_starts(lower, "rapl_") || !string_ends(lower, "_core")) {
        struct channel *channel = add_channel(probe, instance, lower, "energy_uj", COMPONENT_NONE);
        channel->kind = CHANNEL_COUNTER;
        channel->may_rest = channel->on_request = true;
        channel_make_rail(channel);
    }
}

static void add_energy(struct discovery *discovery, const struct pdh_api *api) {
    struct probe *probe =
        add_probe(discovery, "energy-meter",
                  (struct reader){api, "\\Energy Meter(*)\\Energy", microjoules_of});
    probe->reads_at_edges = true;
    size_t next = 0;
    for (const char *instance; (instance = next_instance(probe, &next));)
        add_rail(probe, instance);

    if (!discovery_find_rail(discovery, "package-0"))
        discovery_add_absence(
            discovery, COMPONENT_CPU, SUBJECT_CPU_ENERGY,
            "Windows' Energy Meter counters list no processor package (virtual machines and most "
            "PCs with Windows 10 have none)",
            probe->channels.count ? "name the rails to sum with --scope, or use --meter"
                                  : "use Windows 11, or measure at the wall with --meter");
}

// A zone is a call into firmware, and is called "\_TZ.TZ00" or the like.
static bool add_zones(struct discovery *discovery, const struct pdh_api *api, const char *path,
                      double (*convert)(double), enum component component) {
    bool is_limit = component == COMPONENT_CPU;
    const char *quantity = is_limit ? "cooling_state" : "temperature_c";
    struct probe *probe =
        add_probe(discovery, is_limit ? "cooling" : "thermal", (struct reader){api, path, convert});
    probe->shortest_period_ns = 500 * MS;

    size_t next = 0;
    for (const char *zone; (zone = next_instance(probe, &next));) {
        const char *dot = strrchr(zone, '.');
        add_channel(probe, zone, dot ? dot + 1 : zone, quantity, component);
    }
    return probe->channels.count > 0;
}

static void add_thermal(struct discovery *discovery, const struct pdh_api *api) {
    if (!add_zones(discovery, api, ZONES "High Precision Temperature", celsius_of_tenths,
                   COMPONENT_NONE) &&
        !add_zones(discovery, api, ZONES "Temperature", celsius_of, COMPONENT_NONE))
        discovery_add_absence(discovery, COMPONENT_NONE, "thermal zones",
                              "the firmware gives Windows no zone with a temperature",
                              "log it with another tool, and add that with infermeter import");
    add_zones(discovery, api, ZONES "% Passive Limit", cooling_state_of, COMPONENT_CPU);
}

// Newer versions of Windows give the clock itself. Older ones give a percentage of the nominal
// clock, which passes 100 in turbo. Their Processor Frequency is neither: it follows what Windows
// has asked for.
static void add_clock(struct discovery *discovery, const struct pdh_api *api, double nominal_mhz) {
    struct probe *probe =
        add_probe(discovery, "cpu-clock",
                  (struct reader){api, PROCESSORS "Actual Frequency", if_positive, 1});
    struct reader *reader = probe->state;
    probe->shortest_period_ns = 100 * MS;

    if (!reader->counter && nominal_mhz > 0) {
        reader->path = PROCESSORS "% Processor Performance";
        reader->mhz_per_unit = nominal_mhz / 100;
        open_counter(reader);
    }

    if (reader->counter) {
        strings_add(&reader->columns, "_Total");
        probe_add_channel(probe, "cpu", "clock_mhz", COMPONENT_CPU, reader->path);
    } else {
        discovery_add_absence(discovery, COMPONENT_NONE, "CPU clocks",
                              "Windows has no Processor Information counters",
                              "rebuild them as an administrator with: lodctr /R");
    }
}

void pdh_discover(struct discovery *discovery, const struct pdh_api *api, double nominal_mhz) {
    add_energy(discovery, api);
    add_thermal(discovery, api);
    add_clock(discovery, api, nominal_mhz);
}
