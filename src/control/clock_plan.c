// Finds the settings that a SPEC changes, and saves their present values.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/stats.h"
#include "control/clock_lock.h"
#include "devices/names.h"
#include "os/file.h"

#define CPUFREQ "devices/system/cpu/cpufreq"
#define DEVFREQ "class/devfreq"

struct layout {
    const char *parent, *prefix; // of the devices' folders
    const char *governor, *governors, *max, *min;
};

static const struct layout POLICY = {CPUFREQ,
                                     "policy",
                                     "scaling_governor",
                                     "scaling_available_governors",
                                     "scaling_max_freq",
                                     "scaling_min_freq"};
static const struct layout DEVICE = {DEVFREQ,    "",        "governor", "available_governors",
                                     "max_freq", "min_freq"};

static void list_folder(const struct clock_settings *settings, const char *folder,
                        struct strings *names) {
    char *path = string_format("%s/sys/%s", settings->sysroot, folder);
    os_list_folder(path, names);
    free(path);
}

static void read_words(const struct clock_settings *settings, const char *sibling, const char *name,
                       struct strings *words) {
    char *path = clock_sibling(sibling, name), *text = clock_read(settings, path);
    strings_add_split(words, text ? text : "", " ");
    free(text);
    free(path);
}

static void read_numbers(const struct clock_settings *settings, const char *sibling,
                         const char *name, struct numbers *numbers) {
    struct strings words = {0};
    read_words(settings, sibling, name, &words);
    for (size_t i = 0; i < words.count; i++)
        if (strtod(words.items[i], NULL) > 0)
            ARRAY_PUSH(numbers, strtod(words.items[i], NULL));
    strings_free(&words);
}

double clock_unit_hz(const struct clock_setting *limit) {
    return string_starts(limit->path, DEVFREQ) ? 1 : 1e3;
}

static struct numbers table_of(const struct clock_settings *settings, const char *limit_path) {
    struct numbers table = {0};
    char *boost = clock_sibling(limit_path, "boost");
    read_numbers(settings, limit_path, "scaling_available_frequencies", &table);
    read_numbers(settings, limit_path, "available_frequencies", &table);
    if (table.count && clock_read_number(settings, CPUFREQ "/boost") == 1 &&
        clock_read_number(settings, boost) != 0)
        read_numbers(settings, limit_path, "scaling_boost_frequencies", &table);
    free(boost);
    return table;
}

bool clock_is_stepless(const struct clock_settings *settings, const struct clock_setting *limit) {
    struct numbers table = table_of(settings, limit->path);
    free(table.items);
    return table.count == 0;
}

// In the file's unit. Between two steps a kernel may round either way, so we choose.
static double nearest_offered(const struct clock_settings *settings,
                              const struct clock_setting *maximum, double wanted) {
    struct numbers table = table_of(settings, maximum->path);
    bool is_stepless = table.count == 0;
    if (is_stepless) {
        read_numbers(settings, maximum->path, "cpuinfo_min_freq", &table);
        read_numbers(settings, maximum->path, "cpuinfo_max_freq", &table);
    }

    for (size_t i = 0; table.count < 2 && is_stepless && i < 2; i++) // only the limits tell a range
        ARRAY_PUSH(&table, strtod(maximum[i].original, NULL));
    double nearest = fmax(numbers_quantile(&table, 0), fmin(wanted, numbers_quantile(&table, 1)));
    nearest = is_stepless ? round(nearest) : numbers_nearest(&table, nearest);
    free(table.items);
    return nearest;
}

void clock_snap(struct clock_settings *settings, struct clock_setting *maximum) {
    double value = nearest_offered(settings, maximum, maximum->wanted_hz / clock_unit_hz(maximum));
    for (size_t i = 0; i < 2; i++) {
        free(maximum[i].wanted);
        maximum[i].wanted = string_format("%.0f", value);
    }
    maximum->locked_mhz = value * clock_unit_hz(maximum) / 1e6;
}

// NULL for a file that cannot be read or is already saved. The pointer lasts until the next save.
static struct clock_setting *save(struct clock_settings *settings, enum clock_role role,
                                  const char *device, const char *folder, const char *name) {
    char *path = string_format("%s/%s", folder, name);
    bool is_wanted = clock_path_is_known(path);
    for (size_t i = 0; i < settings->count; i++)
        is_wanted &= !string_equal(settings->items[i].path, path);

    char *original = is_wanted ? clock_read(settings, path) : NULL;
    if (!original) {
        free(path);
        return NULL;
    }

    ARRAY_PUSH(settings, (struct clock_setting){role, string_copy(device), path, original,
                                                .put_back = string_copy(original)});
    return ARRAY_LAST(settings);
}

// A governor keeps its tunables in the policy's folder or in one that all policies share.
static void save_governor_state(struct clock_settings *settings, const char *device,
                                const char *folder, const char *governor) {
    const char *parents[] = {folder, CPUFREQ};
    for (size_t i = 0; i < (string_starts(folder, CPUFREQ) ? 2 : 1); i++) {
        char *tunables = string_format("%s/%s", parents[i], governor);
        struct strings names = {0};
        list_folder(settings, tunables, &names);
        for (size_t j = 0; j < names.count; j++)
            save(settings, CLOCK_TUNABLE, device, tunables, names.items[j]);
        strings_free(&names);
        free(tunables);
    }

    if (string_equal(governor, "userspace"))
        save(settings, CLOCK_TUNABLE, device, folder, "scaling_setspeed");
    save(settings, CLOCK_TUNABLE, device, folder, "polling_interval");
    save(settings, CLOCK_PREFERENCE, device, folder, "energy_performance_preference");
}

static void plan_governor(struct clock_settings *settings, const struct layout *layout,
                          const char *device, const char *folder) {
    struct strings offered = {0};
    char *path = string_format("%s/%s", folder, layout->governor);
    read_words(settings, path, layout->governors, &offered);

    struct clock_setting *governor = NULL;
    if (strings_contain(&offered, "performance"))
        governor = save(settings, CLOCK_GOVERNOR, device, folder, layout->governor);
    if (governor) {
        governor->wanted = string_copy("performance");
        save_governor_state(settings, device, folder, governor->original);
    }
    strings_free(&offered);
    free(path);
}

static bool is_cooling(const struct clock_settings *settings, const char *device,
                       const char *name) {
    struct strings coolers = {0};
    list_folder(settings, "class/thermal", &coolers);
    bool found = false;
    for (size_t i = 0; i < coolers.count; i++) {
        char *path = string_format("class/thermal/%s/cur_state", coolers.items[i]);
        char *type_path = clock_sibling(path, "type"), *type = clock_read(settings, type_path);
        const char *owner =
            type && strchr(type, '-') ? strchr(type, '-') + 1 : NULL; // cpufreq-cpu4
        bool is_its_own = string_equal(owner, device) || string_equal(owner, name) ||
                          (string_starts(name, "policy") && string_equal(type, "Processor"));

        found |= is_its_own && clock_read_number(settings, path) > 0;
        free(type);
        free(type_path);
        free(path);
    }

    strings_free(&coolers);
    return found;
}

static void plan_limits(struct clock_settings *settings, const struct layout *layout,
                        const char *device, const char *folder, double wanted_hz) {
    save(settings, CLOCK_MAX, device, folder, layout->max);
    save(settings, CLOCK_MIN, device, folder, layout->min);
    struct clock_setting *maximum = ARRAY_LAST(settings) - 1;
    maximum->wanted_hz = wanted_hz;
    clock_snap(settings, maximum);

    double top = nearest_offered(settings, maximum, INFINITY);
    if (strtod(maximum->original, NULL) < top - (top > 1e7 ? 1e3 : 0)) { // devfreq rounds to kHz
        maximum->top = string_format("%.0f", top);
        maximum->was_cooling = is_cooling(settings, device, path_basename(folder));
    }
    clock_spec_note_snap(&settings->notes, device, wanted_hz, maximum->locked_mhz);
}

static void list_aliases(const struct clock_settings *settings, const struct layout *layout,
                         const char *limit_path, const char *name, struct strings *aliases) {
    static const char *const classes[] = {
        [COMPONENT_DRAM] = "dmc mem ddr", [COMPONENT_GPU] = "gpu", [COMPONENT_NPU] = "npu"};
    struct strings cpus = {0};
    strings_add(aliases, name);
    read_words(settings, limit_path, "related_cpus", &cpus);

    for (size_t i = 0; i < cpus.count; i++)
        strings_add_owned(aliases, string_format("cpu%s", cpus.items[i]));
    const char *class = layout == &POLICY ? "cpu" : classes[component_of_platform_device(name)];
    strings_add_split(aliases, class ? class : "", " ");
    strings_free(&cpus);
}

static void plan_devices(struct clock_spec *spec, const struct layout *layout,
                         struct clock_settings *settings) {
    struct strings names = {0};
    list_folder(settings, layout->parent, &names);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        char *folder = string_format("%s/%s", layout->parent, name);
        char *max = string_format("%s/%s", folder, layout->max),
             *min = clock_sibling(max, layout->min);
        char *device = layout == &POLICY
                           ? string_format("cpu%s", name + strcspn(name, "0123456789"))
                           : string_slug(name, '-');
        struct strings aliases = {0};

        // The policy of offline CPUs answers nothing.
        if (string_starts(name, layout->prefix) && clock_path_is_known(max) &&
            !isnan(clock_read_number(settings, max) + clock_read_number(settings, min))) {
            strings_add(&aliases, device);
            list_aliases(settings, layout, max, name, &aliases);
            strings_add(&spec->devices, layout == &POLICY ? device : name);
        }

        double wanted_hz = clock_spec_choose(spec, &aliases);
        if (!isnan(wanted_hz)) {
            plan_governor(settings, layout, device, folder);
            plan_limits(settings, layout, device, folder, wanted_hz);
        }

        strings_free(&aliases);
        free(device);
        free(min);
        free(max);
        free(folder);
    }
    strings_free(&names);
}

static bool plan_switch(struct clock_settings *settings, const char *folder, const char *name,
                        bool is_set) {
    struct clock_setting *setting = save(settings, CLOCK_BOOST, "boost", folder, name);
    if (setting)
        setting->wanted = string_copy(is_set ? "1" : "0");
    return setting;
}

static bool plan_boost(struct clock_settings *settings, bool is_on, struct error *error) {
    if (plan_switch(settings, "devices/system/cpu/intel_pstate", "no_turbo", !is_on))
        return true;

    bool has_global = plan_switch(settings, CPUFREQ, "boost", is_on), found = has_global;
    struct strings names = {0};
    list_folder(settings, CPUFREQ, &names);
    for (size_t i = 0; i < names.count; i++) { // the global switch overwrites these
        char *folder = string_format(CPUFREQ "/%s", names.items[i]);
        if (has_global)
            save(settings, CLOCK_BOOST, "boost", folder, "boost");
        else
            found |= plan_switch(settings, folder, "boost", is_on);
        free(folder);
    }

    strings_free(&names);
    return found || FAIL(error, "boost: this machine has no switch for it");
}

static bool check_online(const struct clock_spec *spec, const struct clock_settings *settings,
                         struct error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < spec->count; i++) {
        char *offline = clock_explain_offline(settings, spec->items[i].name);
        ok = !offline || spec->items[i].is_used || FAIL(error, "%s", offline);
        free(offline);
    }
    return ok;
}

bool clock_plan(const char *text, struct clock_settings *settings, struct error *error) {
    struct clock_spec spec;
    bool ok = clock_spec_parse(text, &spec, error) &&
              (spec.boost == BOOST_AS_IT_IS || plan_boost(settings, spec.boost == BOOST_ON, error));
    if (ok) {
        plan_devices(&spec, &POLICY, settings);
        plan_devices(&spec, &DEVICE, settings);
    }

    ok = ok && clock_gpu_plan(&spec, settings, error) && check_online(&spec, settings, error) &&
         clock_spec_check_used(&spec, error);
    clock_spec_free(&spec);

    if (ok && settings->count == 0)
        return FAIL(
            error,
            "there is nothing to lock: this machine has no cpufreq policy and no devfreq "
            "device. An NVIDIA GPU is locked only when named, as in --lock-clocks=gpu0=2100MHz");
    return ok;
}
