// Locks the clocks, or lists the writes that would.
#include <uv.h>

#include "base/units.h"
#include "control/clock_lock.h"
#include "os/clock.h"
#include "os/file.h"

// Under load a limit took up to 13 ms to show.
static const int64_t READ_BACK_NS = 500 * MS;

bool clock_check_rights(const struct clock_settings *settings, struct error *error) {
    for (size_t i = 0; i < settings->count; i++) {
        const struct clock_setting *setting = &settings->items[i];
        if (!setting->wanted || setting->role == CLOCK_GPU)
            continue;

        int status = clock_write(settings, setting->path, NULL);
        const char *advice =
            ". It takes root: run infermeter under sudo (the command still runs as you)";
        if (status < 0)
            return FAIL(error, "cannot lock %s: /sys/%s: %s%s", setting->device, setting->path,
                        os_error_text(status), status == UV_EACCES ? advice : "");
    }
    return true;
}

// For a setting other than a limit, which is always written.
static bool needs_write(const struct clock_setting *setting) {
    return setting->role != CLOCK_MIN && setting->wanted &&
           !string_equal(setting->wanted, setting->original);
}

static void list_write(const struct clock_settings *settings, const struct clock_setting *setting,
                       const char *value, struct text *out) {
    text_addf(out, "echo %s > %s/sys/%s  # now %s\n", value, settings->sysroot, setting->path,
              setting->original);
}

void clock_list_writes(const struct clock_settings *settings, struct text *out) {
    for (size_t i = 0; i < settings->count; i++)
        if (settings->items[i].top)
            list_write(settings, &settings->items[i], settings->items[i].top, out);

    for (size_t i = 0; i < settings->count; i++) {
        const struct clock_setting *setting = &settings->items[i];
        if (setting->role == CLOCK_GPU) {
            text_addf(out, "nvidia-smi -i %s --lock-gpu-clocks=%s,%s\n", setting->path,
                      setting->wanted, setting->wanted);
        } else if (setting->role == CLOCK_MAX) {
            bool is_min_first = clock_is_min_first(settings, setting, setting->wanted);
            list_write(settings, setting + is_min_first, setting->wanted, out);
            list_write(settings, setting + !is_min_first, setting->wanted, out);
        } else if (needs_write(setting)) {
            list_write(settings, setting, setting->wanted, out);
        }
    }
}

static bool refuse(const struct clock_setting *setting, const char *value, int status,
                   struct error *error) {
    return FAIL(error, "%s refused the lock: writing %s to /sys/%s: %s", setting->device, value,
                setting->path, os_error_text(status));
}

static bool write_wanted(const struct clock_settings *settings, const struct clock_setting *setting,
                         struct error *error) {
    int status = clock_write(settings, setting->path, setting->wanted);
    return status == 0 || refuse(setting, setting->wanted, status, error);
}

static bool apply(struct clock_settings *settings, struct clock_setting *setting,
                  struct error *error) {
    setting->is_touched = true;
    if (setting->role == CLOCK_GPU)
        return (setting->is_touched = clock_gpu_set_locked(settings, setting, true, error)) ||
               FAIL(error, "%s refused the lock: %s", setting->device, error->message);

    if (setting->role == CLOCK_MAX) {
        clock_snap(settings, setting); // again, since switching boost moves the top
        setting[1].is_touched = true;
        bool is_min_first = clock_is_min_first(settings, setting, setting->wanted);
        return write_wanted(settings, setting + is_min_first, error) &&
               write_wanted(settings, setting + !is_min_first, error);
    }
    return !needs_write(setting) || write_wanted(settings, setting, error);
}

static bool confirm(const struct clock_settings *settings, struct clock_setting *setting,
                    int64_t deadline_ns, struct error *error) {
    if (setting->role == CLOCK_GPU) // only the samples can tell
        setting->applied = string_copy(setting->wanted);
    if (!setting->wanted || setting->role == CLOCK_GPU)
        return true;

    const char *advice =
        ". Heat or firmware may be capping it: let it cool with --cooldown, or lock it lower";
    if (!clock_await(settings, setting, setting->wanted, deadline_ns, &setting->applied))
        return FAIL(error, "%s did not take the lock: /sys/%s reads %s, not %s%s", setting->device,
                    setting->path, setting->applied ? setting->applied : "nothing", setting->wanted,
                    setting->role == CLOCK_MAX ? advice : "");

    if (setting->role == CLOCK_MAX)
        setting->locked_mhz = clock_mhz(setting, setting->applied);
    return true;
}

// Before anything else changes, so that what raising a maximum shows is about the machine as found.
static bool resolve_caps(struct clock_settings *settings, const struct journal *journal,
                         struct error *error) {
    bool has_any = false;
    for (size_t i = 0; i < settings->count; i++)
        if (settings->items[i].top)
            has_any = settings->items[i].is_touched = settings->items[i + 1].is_touched = true;
    const struct clock_setting *failed = NULL;
    int status = clock_resolve_caps(settings, &failed);
    if (has_any && !journal_write(journal, settings, error))
        return false;
    return !failed || refuse(failed, failed->top, status, error);
}

bool clock_lock(struct clock_settings *settings, const struct journal *journal,
                struct error *error) {
    bool ok = journal_write(journal, settings, error) && resolve_caps(settings, journal, error);
    for (size_t i = 0; ok && i < settings->count; i++)
        ok = apply(settings, &settings->items[i], error);
    int64_t deadline_ns = os_now_ns() + READ_BACK_NS;
    for (size_t i = 0; ok && i < settings->count; i++)
        ok = confirm(settings, &settings->items[i], deadline_ns, error);
    return ok;
}
