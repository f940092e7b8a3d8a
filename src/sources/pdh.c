#include "sources/pdh.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "sources/pdh_probe.h"
#include "sources/rapl_domains.h"

#define ZONES "\\Thermal Zone Information(*)\\"
#define PROCESSORS "\\Processor Information(*)\\"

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

// As Linux names "RAPL_Package0_PKG" and its kin. NULL for any other instance.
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
static void add_rail(struct discovery *discovery, struct probe *probe, const char *instance) {
    char *lower = string_copy(instance), socket[8];
    string_lower(lower);
    const char *domain = rapl_domain(lower, socket);
    if (domain) {
        char *device = rapl_device(domain, string_equal(domain, "psys") ? "" : socket);
        struct channel *channel = pdh_add_channel(discovery, probe, instance, device, "energy_uj");
        rapl_describe(channel, domain, socket);
        channel->update_ns = 0; // Windows does not say how fresh its copy is
        free(device);
    } else if (!string_starts(lower, "rapl_") || !string_ends(lower, "_core")) {
        struct channel *channel = pdh_add_channel(discovery, probe, instance, lower, "energy_uj");
        channel->kind = CHANNEL_COUNTER;
        channel->may_rest = channel->on_request = true;
        channel_make_rail(channel);
    }
    free(lower);
}

static void add_energy(struct discovery *discovery, const struct pdh_api *api) {
    struct strings instances = {0};
    struct probe *probe = pdh_add_probe(
        discovery, "energy-meter",
        pdh_reader_open(api, "\\Energy Meter(*)\\Energy", false, microjoules_of, &instances));
    probe->reads_at_edges = true;
    for (size_t i = 0; i < instances.count; i++)
        add_rail(discovery, probe, instances.items[i]);
    if (!discovery_find_rail(discovery, "package-0"))
        discovery_add_absence(
            discovery, COMPONENT_CPU, SUBJECT_CPU_ENERGY,
            "Windows' Energy Meter counters list no processor package (virtual machines and most "
            "PCs with Windows 10 have none)",
            probe->channels.count ? "name the rails to sum with --scope, or use --meter"
                                  : "use Windows 11, or measure at the wall with --meter");
    strings_free(&instances);
}

// A zone is a call into firmware, and is called "\_TZ.TZ00" or the like.
static bool add_zones(struct discovery *discovery, const struct pdh_api *api, const char *path,
                      double (*convert)(double), enum component component) {
    bool is_limit = component == COMPONENT_CPU;
    struct strings zones = {0};
    struct probe *probe = pdh_add_probe(discovery, is_limit ? "cooling" : "thermal",
                                        pdh_reader_open(api, path, false, convert, &zones));
    probe->shortest_period_ns = 500 * MS;
    for (size_t i = 0; i < zones.count; i++) {
        const char *dot = strrchr(zones.items[i], '.');
        pdh_add_channel(discovery, probe, zones.items[i], dot ? dot + 1 : zones.items[i],
                        is_limit ? "cooling_state" : "temperature_c")
            ->component = component;
    }
    strings_free(&zones);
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

struct cpu_clock {
    struct pdh_reader *counter;
    double mhz_per_unit;
};

static bool read_clock(void *state, double *values) {
    const struct cpu_clock *clock = state;
    pdh_reader_read(clock->counter, values);
    values[0] = round(values[0] * clock->mhz_per_unit);
    return true;
}

static void close_clock(void *state) {
    pdh_reader_close(((struct cpu_clock *)state)->counter);
    free(state);
}

// Newer versions of Windows give the clock itself. Older ones give a percentage of the nominal
// clock, which passes 100 in turbo. Their Processor Frequency is neither: it follows what Windows
// has asked for.
static void add_clock(struct discovery *discovery, const struct pdh_api *api, double nominal_mhz) {
    struct strings instances = {0};
    struct cpu_clock *clock = alloc_zeroed(1, sizeof *clock);
    *clock = (struct cpu_clock){
        pdh_reader_open(api, PROCESSORS "Actual Frequency", true, if_positive, &instances), 1};
    if (!clock->counter && nominal_mhz > 0)
        *clock = (struct cpu_clock){pdh_reader_open(api, PROCESSORS "% Processor Performance", true,
                                                    if_positive, &instances),
                                    nominal_mhz / 100};
    strings_free(&instances);

    struct probe *probe = discovery_add_probe(discovery, "cpu-clock");
    probe->shortest_period_ns = 100 * MS;
    probe->state = clock;
    probe->read = read_clock;
    probe->close = close_clock;
    if (!clock->counter) {
        discovery_add_absence(discovery, COMPONENT_NONE, "CPU clocks",
                              "Windows has no Processor Information counters",
                              "rebuild them as an administrator with: lodctr /R");
        return;
    }
    strings_add(&clock->counter->instances, "_Total");
    discovery_add_channel(discovery, probe, "cpu", "clock_mhz", clock->counter->path)->component =
        COMPONENT_CPU;
}

void pdh_discover(struct discovery *discovery, const struct pdh_api *api, double nominal_mhz) {
    add_energy(discovery, api);
    add_thermal(discovery, api);
    add_clock(discovery, api, nominal_mhz);
}
