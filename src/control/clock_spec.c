// Parses the SPEC of a clock lock.
#include "control/clock_spec.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Policies count in kHz and devices in Hz, so a bare number would be a guess.
static double parse_hz(const char *value) {
    static const char *const units[] = {"hz", "khz", "mhz", "ghz"};
    if (string_equal(value, "max") || string_equal(value, "min"))
        return string_equal(value, "max") ? INFINITY : 0;

    char *end;
    double number = strtod(value, &end);
    bool is_plain = end == value + strspn(value, "0123456789.") && number > 0 && isfinite(number);
    for (size_t i = 0; is_plain && i < COUNT_OF(units); i++)
        if (string_equal(string_skip_blanks(end), units[i]))
            return number * pow(1000, (double)i);
    return NAN;
}

static bool parse_item(char *item, struct clock_spec *spec, struct error *error) {
    char *value = strchr(item, '=');
    if (value) {
        *value++ = '\0';
        string_lower(string_trim(value));
    }

    if (string_equal(string_trim(item), "boost")) {
        spec->boost = string_equal(value, "on") ? BOOST_ON : BOOST_OFF;
        return string_equal(value, "on") || string_equal(value, "off") ||
               FAIL(error, "boost takes on or off");
    }

    ARRAY_PUSH(spec, (struct clock_target){string_copy(item), value ? parse_hz(value) : INFINITY});
    return !isnan(ARRAY_LAST(spec)->hz) ||
           FAIL(error, "%s takes max, min, or a frequency with its unit, such as 1800MHz, not '%s'",
                item, value ? value : "");
}

bool clock_spec_parse(const char *text, struct clock_spec *spec, struct error *error) {
    struct strings items = {0};
    *spec = (struct clock_spec){0};
    strings_add_split(&items, *text ? text : "all", ",");
    bool ok = true;
    for (size_t i = 0; ok && i < items.count; i++)
        ok = parse_item(items.items[i], spec, error);
    strings_free(&items);
    return ok;
}

double clock_spec_choose(struct clock_spec *spec, const struct strings *aliases) {
    double hz = NAN;
    for (size_t i = 0; aliases->count && i < spec->count; i++) {
        struct clock_target *target = &spec->items[i];
        if (string_equal(target->name, "all") || strings_contain(aliases, target->name)) {
            target->is_used = true;
            hz = target->hz;
        }
    }
    return hz;
}

bool clock_spec_check_used(const struct clock_spec *spec, struct error *error) {
    for (size_t i = 0; i < spec->count; i++) {
        if (spec->items[i].is_used || string_equal(spec->items[i].name, "all"))
            continue;
        char *devices = strings_join(&spec->devices, ", ");
        error_set(error,
                  "there is no device '%s' to lock; this machine has %s. NVIDIA GPUs go by number, "
                  "as in gpu0",
                  spec->items[i].name, *devices ? devices : "none");
        free(devices);
        return false;
    }
    return true;
}

void clock_spec_note_snap(struct strings *notes, const char *device, double wanted_hz,
                          double locked_mhz) {
    if (wanted_hz > 0 && isfinite(wanted_hz) && fabs(wanted_hz / 1e6 - locked_mhz) > 0.5)
        strings_add_owned(notes, string_format("%s has no %g MHz; the nearest is %g MHz", device,
                                               wanted_hz / 1e6, locked_mhz));
}

void clock_spec_free(struct clock_spec *spec) {
    for (size_t i = 0; i < spec->count; i++)
        free(spec->items[i].name);
    free(spec->items);
    strings_free(&spec->devices);
}
