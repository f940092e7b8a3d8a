// Handles a device's minimum and maximum clock, which heat may be holding down.
#include <math.h>
#include <stdlib.h>
#include <uv.h>

#include "base/units.h"
#include "control/clock_lock.h"
#include "os/clock.h"

// A maximum that has not risen by then is being held down.
static const int64_t RISE_TIMEOUT_NS = 150 * MS;

bool clock_is_min_first(const struct clock_settings *settings, const struct clock_setting *maximum,
                        const char *new_minimum) {
    return strtod(new_minimum, NULL) <= clock_read_number(settings, maximum->path);
}

// Limits are held in kHz, and a driver without a table rounds them to its own steps of 100 MHz.
static bool agrees(const struct clock_settings *settings, const struct clock_setting *setting,
                   const char *value, const char *seen) {
    if (!seen || (setting->role != CLOCK_MAX && setting->role != CLOCK_MIN))
        return string_equal(value, seen);

    double apart_hz = fabs(strtod(value, NULL) - strtod(seen, NULL)) * clock_unit_hz(setting);
    bool is_rounded = clock_unit_hz(setting) > 1 && clock_is_stepless(settings, setting);
    return string_equal(value, seen) || apart_hz < (is_rounded ? 1e8 : 1e3);
}

bool clock_await(const struct clock_settings *settings, const struct clock_setting *setting,
                 const char *value, int64_t deadline_ns, char **seen) {
    // A value that is only near may be the old one, so it must stay for a while.
    for (int64_t settled_ns = os_now_ns() + 20 * MS;; uv_sleep(1)) {
        free(*seen);
        *seen = clock_read(settings, setting->path);
        bool is_near = agrees(settings, setting, value, *seen);
        if (string_equal(value, *seen) || os_now_ns() >= (is_near ? settled_ns : deadline_ns))
            return is_near;
    }
}

double clock_mhz(const struct clock_setting *limit, const char *value) {
    return strtod(value, NULL) * clock_unit_hz(limit) / 1e6;
}

// A minimum reads no higher than its maximum, so raising that may reveal a higher one.
static void resolve_minimum(struct clock_settings *settings, struct clock_setting *minimum,
                            const char *held_maximum) {
    char *seen = clock_read(settings, minimum->path);
    if (string_equal(seen, held_maximum))
        strings_add_owned(
            &settings->notes,
            string_format("%s's minimum reads %g MHz because its maximum is held there. That value "
                          "will be restored, so a higher minimum that you had set is lost",
                          minimum->device, clock_mhz(minimum, seen)));

    if (seen && clock_mhz(minimum, seen) > clock_mhz(minimum, minimum->put_back)) {
        free(minimum->put_back);
        minimum->put_back = string_copy(seen);
    }
    free(seen);
}

// A read gives the lowest of all requests, ours and the thermal governor's. Written back as it is,
// a passing cap would become our own request, and stay.
static void resolve_raised(struct clock_settings *settings, struct clock_setting *maximum,
                           int64_t deadline_ns) {
    char *seen = NULL;
    bool has_risen = clock_await(settings, maximum, maximum->top, deadline_ns, &seen);
    bool was_capped = has_risen ? maximum->was_cooling
                                : seen && strtod(seen, NULL) <= strtod(maximum->original, NULL);
    strings_add_owned(
        &settings->notes,
        string_format("%s's maximum was %g MHz, below its top: %s", maximum->device,
                      clock_mhz(maximum, maximum->original),
                      was_capped ? "heat or firmware held it there, so the top will be restored"
                                 : "it had been set so, and that value will be restored"));

    if (was_capped) {
        free(maximum->put_back);
        maximum->put_back = string_copy(maximum->top);
    }

    if (string_equal(maximum[1].original, maximum->original))
        resolve_minimum(settings, maximum + 1, has_risen ? NULL : seen);
    free(maximum->top);
    maximum->top = NULL;
    free(seen);
}

// Only time shows that a maximum stays down, and firmware may hold every core's: they share a wait.
int clock_resolve_caps(struct clock_settings *settings, const struct clock_setting **failed) {
    struct {
        ARRAY_OF(size_t);
    } raised = {0};
    int failure = 0;

    for (size_t i = 0; i < settings->count; i++) {
        const struct clock_setting *maximum = &settings->items[i];
        if (!maximum->top || !maximum->is_touched)
            continue;

        int status = clock_write(settings, maximum->path, maximum->top);
        if (status == 0) {
            ARRAY_PUSH(&raised, i);
        } else if (failure == 0) {
            failure = status;
            *failed = maximum;
        }
    }

    int64_t deadline_ns = os_now_ns() + RISE_TIMEOUT_NS;
    for (size_t i = 0; i < raised.count; i++)
        resolve_raised(settings, &settings->items[raised.items[i]], deadline_ns);
    free(raised.items);
    return failure;
}
