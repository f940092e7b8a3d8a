// What Windows' performance counters mean. The tests under Wine cover the calls themselves.
#include <stdlib.h>

#include "recording/scope.h"
#include "sources/pdh.h"
#include "support/unit.h"

#define ENERGY "\\Energy Meter(*)\\Energy"
#define ZONES "\\Thermal Zone Information(*)\\"
#define PROCESSORS "\\Processor Information(*)\\"

struct pdh_counter {
    const char *path, *instance;
    double value;
};

static struct pdh_counter *machine; // ends with an empty one

static struct pdh_counter *open_counter(const char *path, bool is_rate) {
    assert_int_equal(is_rate, string_starts(path, PROCESSORS));
    for (struct pdh_counter *counter = machine; counter->path; counter++)
        if (string_equal(counter->path, path))
            return counter;
    return NULL;
}

static void read_counter(struct pdh_counter *counter, pdh_visitor *visit, void *context) {
    for (const struct pdh_counter *each = machine; each->path; each++)
        if (string_equal(each->path, counter->path))
            visit(context, each->instance, each->value);
}

static void close_counter(struct pdh_counter *counter) {
    assert_non_null(counter);
}

static struct discovery discover(struct pdh_counter *counters) {
    static const struct pdh_api api = {open_counter, read_counter, close_counter};
    struct discovery discovery = {.options.sysroot = "", .source = "pdh"};
    machine = counters;
    pdh_discover(&discovery, &api, 2400);
    return discovery;
}

// Infinity if there is no such channel.
static double reading(const struct discovery *discovery, const char *name) {
    for (size_t i = 0; i < discovery->probes.count; i++) {
        struct probe *probe = discovery->probes.items[i];
        double values[8] = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
        for (size_t j = 0; j < probe->channels.count; j++)
            if (string_equal(probe->channels.items[j].name, name) && probe->read(probe, values))
                return values[j];
    }
    return INFINITY;
}

// The names of the rails, with a + before those that are summed.
static void assert_rails(const struct discovery *discovery, const char *wanted) {
    const struct channels *channels = &discovery->probes.items[0]->channels;
    struct scope scope = {0};
    struct text names = {0};
    for (size_t i = 0; i < channels->count; i++)
        scope_offer(&scope, &channels->items[i]);
    scope_choose(&scope, &(struct strings){0});
    text_clear(&names);
    for (size_t i = 0; i < scope.count; i++)
        text_addf(&names, "%s%s ", scope.items[i].in_scope ? "+" : "",
                  scope.items[i].channel->rail);
    assert_string_equal(string_trim(names.data), wanted);
    free(names.data);
    free(scope.items);
}

TEST(a_package_is_summed_without_what_it_contains) {
    struct pdh_counter intel[] = {{ENERGY, "RAPL_Package0_PP1", 1e9},
                                  {ENERGY, "RAPL_Package0_PKG", 1e12},
                                  {ENERGY, "RAPL_Package0_PP0", 1e11},
                                  {ENERGY, "RAPL_Package0_DRAM", 1e10},
                                  {ENERGY, "RAPL_Package1_PKG", 1e12},
                                  {ENERGY, "_Total", 3e12},
                                  {0}};
    struct discovery discovery = discover(intel);
    assert_rails(&discovery, "+dram-0 +package-0 core-0 uncore-0 +package-1");
    assert_near(reading(&discovery, "package-0.energy_uj"), 3600e6, 1); // a watt-hour
    discovery_free(&discovery);
}

TEST(rails_that_are_dead_repeated_or_unknown_are_not_summed) {
    struct pdh_counter amd[] = {{ENERGY, "rapl_package0_core0_core", 1e9},
                                {ENERGY, "rapl_package0_pkg", 1e12},
                                {ENERGY, "rapl_package0_dram", 0},
                                {ENERGY, "Apu Power", 1e12},
                                {ENERGY, "CPU Power", 1e12},
                                {ENERGY, "CPU Power", 2e12},
                                {0}};
    struct discovery discovery = discover(amd);
    assert_rails(&discovery, "apu-power +package-0");
    discovery_free(&discovery);
}

TEST(an_instance_that_fails_or_goes_has_no_value_and_shifts_no_other) {
    struct pdh_counter counters[] = {
        {ENERGY, "RAPL_Package0_DRAM", 1e9}, {ENERGY, "RAPL_Package0_PKG", 2e9}, {0}};
    struct discovery discovery = discover(counters);
    counters[0].instance = "another";
    assert_true(isnan(reading(&discovery, "dram-0.energy_uj")));
    assert_near(reading(&discovery, "package-0.energy_uj"), 7.2e6, 1);
    counters[1].value = 0;
    assert_true(isnan(reading(&discovery, "package-0.energy_uj")));
    discovery_free(&discovery);
}

TEST(zones_are_in_kelvin_and_those_without_a_sensor_are_left_out) {
    struct pdh_counter counters[] = {{ZONES "Temperature", "\\_TZ.CPUZ", 335},
                                     {ZONES "Temperature", "\\_TZ.EXTZ", 273},
                                     {ZONES "% Passive Limit", "\\_TZ.CPUZ", 70},
                                     {0, "\\_TZ.CPUZ", 3347},
                                     {0}};
    struct discovery discovery = discover(counters);
    assert_near(reading(&discovery, "cpuz.temperature_c"), 61.8, 0.1);
    assert_true(isinf(reading(&discovery, "extz.temperature_c")));
    assert_near(reading(&discovery, "cpuz.cooling_state"), 30, 0);
    discovery_free(&discovery);

    counters[3].path = ZONES "High Precision Temperature";
    discovery = discover(counters);
    assert_near(reading(&discovery, "cpuz.temperature_c"), 61.5, 0.1);
    discovery_free(&discovery);
}

TEST(the_clock_is_the_nominal_one_times_the_performance) {
    struct pdh_counter counters[] = {{PROCESSORS "% Processor Performance", "_Total", NAN},
                                     {PROCESSORS "% Processor Performance", "0,0", 10},
                                     {PROCESSORS "Processor Frequency", "_Total", 1497},
                                     {0}};
    struct discovery discovery = discover(counters);
    assert_true(isnan(reading(&discovery, "cpu.clock_mhz")));
    counters[0].value = 162.5;
    assert_near(reading(&discovery, "cpu.clock_mhz"), 3900, 0);
    discovery_free(&discovery);
}

TEST(the_actual_frequency_is_preferred) {
    struct pdh_counter counters[] = {{PROCESSORS "% Processor Performance", "_Total", 150},
                                     {PROCESSORS "Actual Frequency", "_Total", 4321},
                                     {0}};
    struct discovery discovery = discover(counters);
    assert_near(reading(&discovery, "cpu.clock_mhz"), 4321, 0);
    discovery_free(&discovery);
}

TEST(a_package_that_each_die_repeats_counts_once) {
    struct pdh_counter dies[] = {
        {ENERGY, "RAPL_Package0_PKG", 1e12}, {ENERGY, "RAPL_Package0_PKG", 1e12 + 1e5}, {0}};
    struct discovery discovery = discover(dies);
    assert_rails(&discovery, "+package-0");
    discovery_free(&discovery);
}

TEST(a_machine_without_counters_says_what_is_missing) {
    struct discovery discovery = discover((struct pdh_counter[]){{0}});
    assert_false(discovery_found_any(&discovery));
    assert_int_equal(discovery.absences.count, 3);
    assert_int_equal(discovery.absences.items[0].component, COMPONENT_CPU);
    discovery_free(&discovery);
}

int run_pdh_tests(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_package_is_summed_without_what_it_contains),
        cmocka_unit_test(rails_that_are_dead_repeated_or_unknown_are_not_summed),
        cmocka_unit_test(an_instance_that_fails_or_goes_has_no_value_and_shifts_no_other),
        cmocka_unit_test(zones_are_in_kelvin_and_those_without_a_sensor_are_left_out),
        cmocka_unit_test(the_clock_is_the_nominal_one_times_the_performance),
        cmocka_unit_test(the_actual_frequency_is_preferred),
        cmocka_unit_test(a_package_that_each_die_repeats_counts_once),
        cmocka_unit_test(a_machine_without_counters_says_what_is_missing),
    };
    return cmocka_run_group_tests_name("performance counters", tests, NULL, NULL);
}
