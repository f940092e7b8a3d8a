// Puts the clocks back as they were.
#include <stdlib.h>

#include "base/units.h"
#include "control/clock_lock.h"
#include "os/clock.h"
#include "os/file.h"

// The kernel applies a limit a moment after the write.
static const int64_t READ_BACK_NS = 200 * MS;

// A limit is always written, since what it reads may be old. The others only if they differ:
// writing a governor resets it, and some files cannot be written at all.
static void put_back(const struct clock_settings *settings, struct clock_setting *setting) {
    bool is_limit = setting->role == CLOCK_MAX || setting->role == CLOCK_MIN;
    char *now = is_limit ? NULL : clock_read(settings, setting->path);
    int status = string_equal(now, setting->put_back)
                     ? 0
                     : clock_write(settings, setting->path, setting->put_back);
    free(now);
    free(setting->failure);
    setting->failure = status == 0 ? NULL : clock_explain_offline(settings, setting->device);

    if (status < 0 && !setting->failure)
        setting->failure = string_format("%s: %s. Fix it with: echo %s | sudo tee %s/sys/%s",
                                         setting->device, os_error_text(status), setting->put_back,
                                         settings->sysroot, setting->path);
}

static void restore_one(struct clock_settings *settings, struct clock_setting *setting) {
    struct error error;

    if (setting->role == CLOCK_GPU) {
        bool ok = clock_gpu_set_locked(settings, setting, false, &error);
        free(setting->failure);
        setting->failure =
            ok ? NULL
               : string_format("%s: %s. Fix it with: sudo nvidia-smi -i %s --reset-gpu-clocks",
                               setting->device, error.message, setting->path);
        return;
    }

    if (setting->role == CLOCK_MAX) {
        bool is_min_first = clock_is_min_first(settings, setting, setting[1].put_back);
        put_back(settings, setting + is_min_first);
        put_back(settings, setting + !is_min_first);
    } else {
        put_back(settings, setting);
    }
}

// A value that is as it began needs no fixing, even if its file refuses writes. A limit that was
// written but reads otherwise is being held by heat, and follows when that passes.
static void read_back(const struct clock_settings *settings, struct clock_setting *setting,
                      int64_t deadline_ns) {
    if (setting->role == CLOCK_GPU) {
        setting->restored = string_copy(setting->failure ? NULL : "unlocked");
    } else if (clock_await(settings, setting, setting->put_back, deadline_ns, &setting->restored)) {
        free(setting->failure);
        setting->failure = NULL;
    }
}

bool clock_restore(struct clock_settings *settings, const struct journal *journal,
                   struct error *error) {
    for (size_t i = 0; i < settings->count; i++) {
        struct clock_setting *setting = &settings->items[i];
        if (setting->applied && setting->role != CLOCK_GPU && !setting->final)
            setting->final = clock_read(settings, setting->path);
    }

    const struct clock_setting *failed;    // it fails again below, and is reported there
    clock_resolve_caps(settings, &failed); // if the lock was cut short while it was doing so

    // Some values bound each other, so what fails the first time may pass the second.
    for (int attempt = 0; attempt < 2; attempt++) {
        for (enum clock_role role = 0; role < CLOCK_ROLES; role++) {
            for (size_t i = 0; i < settings->count; i++) {
                struct clock_setting *setting = &settings->items[i];
                bool is_due = attempt == 0 ? setting->is_touched && role != CLOCK_MIN
                                           : setting->failure != NULL;
                if (setting->role == role && is_due)
                    restore_one(settings, setting);
            }
        }
    }

    struct text failures = {0};
    int64_t deadline_ns = os_now_ns() + READ_BACK_NS;
    for (size_t i = 0; i < settings->count; i++) {
        if (settings->items[i].is_touched)
            read_back(settings, &settings->items[i], deadline_ns);
        if (settings->items[i].failure)
            text_addf(&failures, "\n%s", settings->items[i].failure);
    }

    if (failures.length)
        error_set(
            error,
            "not every clock setting could be restored; `sudo infermeter restore` tries again:%s",
            failures.data);
    else
        journal_remove(journal);

    free(failures.data);
    return failures.length == 0;
}
