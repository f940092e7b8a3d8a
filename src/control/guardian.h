// The guardian: the one process that keeps root. It locks the clocks when told to, and restores
// them when told to or when the recorder ends in any way. All that it will write is fixed when it
// starts; the recorder can only say "lock" and "restore".
#pragma once

#include "control/clock_settings.h"
#include "os/watchdog.h"

struct guardian_plan {
    const char *spec, *sysroot, *nvml_path;
    const char *holder; // what another run is told about this one
};

struct guardian {
    struct guardian_plan plan;
    struct os_watchdog process;
    bool is_locked;
    json_t *settings;     // as the guardian last told them
    struct strings notes; // for the user; the caller empties it
};

// Call as root, before any thread starts. Refuses a lock that cannot work, with nothing changed.
bool guardian_start(const struct guardian_plan *plan, struct guardian *guardian,
                    struct error *error);
// All or nothing.
bool guardian_lock(struct guardian *guardian, struct error *error);
// Restores what was locked, and ends the guardian. Does nothing for one that is not running.
bool guardian_finish(struct guardian *guardian, struct error *error);
void guardian_free(struct guardian *guardian);

// Restores from the journal that a dead guardian left. `settings` gets what was restored.
bool guardian_restore_leftover(struct clock_settings *settings, struct error *error);
