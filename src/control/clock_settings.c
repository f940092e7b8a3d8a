// Reads and writes the clock files, and stores their values as JSON.
#include "control/clock_settings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/units.h"
#include "os/file.h"
#include "os/nofollow.h"
#include "os/pattern.h"

#define NAME "[A-Za-z0-9_-]+"

static const char KNOWN_PATHS[] =
    "^(devices/system/cpu/(intel_pstate/no_turbo|cpufreq/(policy[0-9]+/)?boost"
    "|cpufreq/policy[0-9]+/"
    "(scaling_(governor|min_freq|max_freq|setspeed)|energy_performance_preference)"
    "|cpufreq/(policy[0-9]+/)?(ondemand|conservative|schedutil|interactive|walt)/" NAME ")"
    "|class/devfreq/[A-Za-z0-9][A-Za-z0-9_.,:@-]*/"
    "(governor|min_freq|max_freq|polling_interval|userspace/set_freq))$";

static const char *const ROLES[CLOCK_ROLES] = {"boost",   "governor",   "max", "min",
                                               "tunable", "preference", "gpu"};

#define TEXT_FIELD(member)                                                                         \
    { #member, offsetof(struct clock_setting, member) }

static const struct {
    const char *key;
    size_t offset;
} TEXTS[] = {TEXT_FIELD(device),   TEXT_FIELD(path),   TEXT_FIELD(original), TEXT_FIELD(wanted),
             TEXT_FIELD(put_back), TEXT_FIELD(top),    TEXT_FIELD(applied),  TEXT_FIELD(final),
             TEXT_FIELD(restored), TEXT_FIELD(failure)};

static char **text_of(struct clock_setting *setting, size_t index) {
    return (char **)(void *)((char *)setting + TEXTS[index].offset);
}

bool clock_path_is_known(const char *path) {
    static struct pattern *known;
    if (!known)
        known = pattern_compile(KNOWN_PATHS, &(struct error){""});
    return known && !strchr(path, '\n') && pattern_matches(known, path);
}

char *clock_explain_offline(const struct clock_settings *settings, const char *name) {
    const char *number = string_after(name, string_starts(name, "cpu") ? "cpu" : "policy");
    if (!number || !*number || number[strspn(number, "0123456789")])
        return NULL;

    char *path = string_format("devices/system/cpu/cpu%s/online", number);
    char *text = clock_read_number(settings, path) == 0
                     ? string_format("cpu%s is offline, so its clock cannot be set. Bring it back "
                                     "with: echo 1 | sudo tee %s/sys/%s",
                                     number, settings->sysroot, path)
                     : NULL;
    free(path);
    return text;
}

char *clock_sibling(const char *path, const char *name) {
    return string_format("%.*s%s", (int)(path_basename(path) - path), path, name);
}

// sysfs is made of links, so those that stay inside it are resolved first, and no other is
// followed.
static int open_folder_of(const struct clock_settings *settings, const char *path) {
    char *given =
        string_format("%s/sys/%.*s", settings->sysroot, (int)(path_basename(path) - path), path);
    char *real = os_real_path(given);
    char *root = os_real_path(*settings->sysroot ? settings->sysroot : "/");

    int fd = real ? UV_ELOOP : UV_ENOENT;
    if (root && real) {
        const char *below = string_after(real, string_equal(root, "/") ? "" : root);
        if (below && string_starts(below, "/sys/"))
            fd = os_open_folder_nofollow(root, below);
    }

    free(given);
    free(root);
    free(real);
    return fd;
}

char *clock_read(const struct clock_settings *settings, const char *path) {
    struct text content = {0};
    int folder = open_folder_of(settings, path);
    int status = os_read_in(folder, path_basename(path), &content);
    os_close(folder);
    content.data[strcspn(content.data, "\n")] = '\0';
    if (status == 0 && *string_trim(content.data))
        return content.data;
    free(content.data);
    return NULL;
}

double clock_read_number(const struct clock_settings *settings, const char *path) {
    char *text = clock_read(settings, path);
    double number;
    bool ok = text && parse_count(text, &number);
    free(text);
    return ok ? number : NAN;
}

int clock_write(const struct clock_settings *settings, const char *path, const char *value) {
    if (!clock_path_is_known(path))
        return UV_EPERM;
    char *line = value ? string_format("%s\n", value) : NULL;
    int folder = open_folder_of(settings, path);
    int status = os_write_in(folder, path_basename(path), line);
    os_close(folder);
    free(line);
    return status;
}

json_t *clock_settings_to_json(const struct clock_settings *settings) {
    json_t *array = json_array();
    for (size_t i = 0; i < settings->count; i++) {
        struct clock_setting *setting = &settings->items[i];
        json_t *json = json_object();
        json_put_text(json, "role", ROLES[setting->role]);
        for (size_t j = 0; j < COUNT_OF(TEXTS); j++)
            if (*text_of(setting, j))
                json_put_text(json, TEXTS[j].key, *text_of(setting, j));

        if (setting->locked_mhz > 0)
            json_put_number(json, "locked_mhz", setting->locked_mhz);
        if (setting->was_cooling)
            json_put(json, "was_cooling", json_true());
        json_array_append_new(array, json);
    }
    return array;
}

static bool is_valid(const struct clock_settings *settings, size_t index) {
    const struct clock_setting *setting = &settings->items[index];
    bool has_its_min = index + 1 < settings->count && setting[1].role == CLOCK_MIN;
    if (setting->role == CLOCK_ROLES || !setting->device || !setting->path ||
        (setting->role == CLOCK_MAX && !has_its_min))
        return false;
    return setting->role == CLOCK_GPU ||
           (setting->put_back && setting->original && clock_path_is_known(setting->path));
}

bool clock_settings_from_json(const json_t *json, struct clock_settings *settings) {
    size_t index;
    json_t *item;
    json_array_foreach (json, index, item) {
        struct clock_setting setting = {.was_cooling = json_true_at(item, "was_cooling"),
                                        .is_touched = true};
        while (setting.role < CLOCK_ROLES &&
               !string_equal(ROLES[setting.role], json_text_at(item, "role")))
            setting.role++;
        for (size_t j = 0; j < COUNT_OF(TEXTS); j++)
            *text_of(&setting, j) = string_copy(json_text_at(item, TEXTS[j].key));
        setting.locked_mhz = fmax(0, json_number_at(item, "locked_mhz"));
        ARRAY_PUSH(settings, setting);
    }

    for (size_t i = 0; i < settings->count; i++)
        if (!is_valid(settings, i))
            return false;
    return json_is_array(json);
}

void clock_settings_clear(struct clock_settings *settings) {
    for (size_t i = 0; i < settings->count; i++)
        for (size_t j = 0; j < COUNT_OF(TEXTS); j++)
            free(*text_of(&settings->items[i], j));
    free(settings->items);
    strings_free(&settings->notes);
    *settings =
        (struct clock_settings){.sysroot = settings->sysroot, .nvml_path = settings->nvml_path};
}
