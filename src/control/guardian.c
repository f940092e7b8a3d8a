// The process that keeps root to lock and restore the clocks, and how the recorder talks to it.
#include "control/guardian.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/units.h"
#include "control/clock_lock.h"
#include "os/file.h"
#include "os/stream.h"

#define CHECK "c"
#define LOCK "l"
#define RESTORE "r"

// A GPU's driver can take many seconds to start.
static const int64_t TIMEOUT_NS = 60 * SECOND;

static bool restore_from(const struct journal *journal, struct clock_settings *settings,
                         struct error *error) {
    return journal_read(journal, settings, error) &&
           (settings->count == 0 || clock_restore(settings, journal, error));
}

bool guardian_restore_leftover(struct clock_settings *settings, struct error *error) {
    struct journal journal = {-1, -1};
    bool ok = !journal_exists(settings->sysroot) ||
              (journal_open(settings->sysroot, "`infermeter restore`", &journal, error) &&
               restore_from(&journal, settings, error));
    journal_close(&journal);
    return ok;
}

// The guardian's side.

struct guard {
    const struct guardian_plan *plan;
    struct journal journal;
    struct clock_settings settings;
    bool may_have_changed;
};

// Values that a killed run left locked must not be saved as the originals.
static bool check(struct guard *guard, struct error *error) {
    struct clock_settings *settings = &guard->settings;
    bool ok = clock_plan(guard->plan->spec, settings, error) && clock_check_rights(settings, error);
    clock_settings_clear(settings);
    ok = ok && journal_open(settings->sysroot, guard->plan->holder, &guard->journal, error) &&
         restore_from(&guard->journal, settings, error);

    if (ok && settings->count)
        strings_add(
            &settings->notes,
            "a run that was killed had left the clocks locked, so they were restored first");
    return ok;
}

static bool lock(struct guard *guard, struct error *error) {
    struct error restore_error;
    clock_settings_clear(&guard->settings);
    if (!clock_plan(guard->plan->spec, &guard->settings, error))
        return false;
    guard->may_have_changed = clock_lock(&guard->settings, &guard->journal, error);
    if (guard->may_have_changed)
        return true;

    if (clock_restore(&guard->settings, &guard->journal, &restore_error))
        return FAIL(error, "%s. Everything is back as it was", error->message);
    return FAIL(error, "%s. Also, %s", error->message, restore_error.message);
}

static bool reply(int fd, struct guard *guard, const char *failure) {
    json_t *json = json_object();
    json_put_text(json, "failure", failure);
    json_put(json, "settings", clock_settings_to_json(&guard->settings));
    json_put(json, "notes", json_of_strings(&guard->settings.notes));
    strings_free(&guard->settings.notes);

    char *line = json_dumps(json, JSON_COMPACT);
    bool is_sent =
        line && os_write_all(fd, line, strlen(line)) == 0 && os_write_all(fd, "\n", 1) == 0;
    free(line);
    json_decref(json);
    return is_sent;
}

static bool receive(int fd, const char *request) {
    char byte;
    return os_read_at(fd, &byte, 1, -1) == 1 && byte == *request;
}

// Anything but the next request in turn, the end of the socket above all, restores the clocks.
static void serve(void *plan, int fd) {
    struct guard guard = {plan, {-1, -1}};
    guard.settings =
        (struct clock_settings){.sysroot = guard.plan->sysroot, .nvml_path = guard.plan->nvml_path};

    struct error error = {""};
    bool ok = receive(fd, CHECK) && check(&guard, &error);
    if (ok && reply(fd, &guard, NULL) && receive(fd, LOCK))
        ok = lock(&guard, &error);

    if (guard.may_have_changed) {
        if (reply(fd, &guard, NULL))
            receive(fd, RESTORE);
        ok = clock_restore(&guard.settings, &guard.journal, &error);
    }

    journal_close(&guard.journal);
    if (!reply(fd, &guard, ok ? NULL : error.message) && *error.message)
        fprintf(stderr, "infermeter: %s\n", error.message);
}

// The recorder's side.

// Sets `is_gone` when there was no answer.
static bool ask(struct guardian *guardian, const char *what, bool *is_gone, struct error *error) {
    struct text line = {0};
    bool is_answered = os_socket_ask(guardian->process.fd, what, TIMEOUT_NS, &line) == 0;
    json_t *answer = is_answered ? json_loads(line.data, 0, NULL) : NULL;
    const char *failure = json_text_at(answer, "failure");
    *is_gone = !answer;

    if (answer) {
        json_decref(guardian->settings);
        guardian->settings = json_incref(json_object_get(answer, "settings"));
        json_strings_at(answer, "notes", &guardian->notes);
    }

    bool ok = (answer && !failure) ||
              FAIL(error, "%s", failure ? failure : "the process that guards the clocks died");
    json_decref(answer);
    free(line.data);
    return ok;
}

// Works when we still have the rights, as without sudo.
static bool take_over(struct guardian *guardian, struct error *error) {
    struct clock_settings settings = {.sysroot = guardian->plan.sysroot,
                                      .nvml_path = guardian->plan.nvml_path};
    struct error cause;
    bool ok = guardian_restore_leftover(&settings, &cause);
    size_t index;
    json_t *setting;

    json_array_foreach (guardian->settings, index, setting)
        if (index < settings.count)
            json_put_text(setting, "restored", settings.items[index].restored);

    clock_settings_clear(&settings);
    return ok ||
           FAIL(error, "the process that guards the clocks died, so they may still be locked. Put "
                       "them back with: sudo infermeter restore");
}

bool guardian_start(const struct guardian_plan *plan, struct guardian *guardian,
                    struct error *error) {
    *guardian = (struct guardian){.plan = *plan};
    bool is_gone;
    int status = os_watchdog_start("im-guardian", serve, &guardian->plan, &guardian->process);
    return status < 0 ? FAIL(error, "cannot start the process that guards the clocks: %s",
                             os_error_text(status))
                      : ask(guardian, CHECK, &is_gone, error);
}

bool guardian_lock(struct guardian *guardian, struct error *error) {
    bool is_gone;
    guardian->is_locked = ask(guardian, LOCK, &is_gone, error);
    if (is_gone)
        take_over(guardian, error);
    return guardian->is_locked;
}

bool guardian_finish(struct guardian *guardian, struct error *error) {
    bool is_gone = false;
    bool ok = !guardian->is_locked || ask(guardian, RESTORE, &is_gone, error);
    guardian->is_locked = false;
    if (guardian->process.pid)
        os_watchdog_finish(&guardian->process);
    return is_gone ? take_over(guardian, error) : ok;
}

void guardian_free(struct guardian *guardian) {
    json_decref(guardian->settings);
    strings_free(&guardian->notes);
}
