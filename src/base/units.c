// Reads durations and counts, and writes quantities with their units.
#include "base/units.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/text.h"

double power_of_ten(double exponent) {
    return exponent < 0 ? 1 / pow(10, -exponent) : pow(10, exponent);
}

int64_t ns_of(double seconds) {
    if (isnan(seconds))
        return 0;
    return llround(fmax(-(double)LONGEST_NS, fmin(seconds * 1e9, (double)LONGEST_NS)));
}

// Reads one number and its unit, and returns what follows them.
static const char *read_duration_part(const char *string, double *seconds) {
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"ns", 1e-9}, {"us", 1e-6}, {"µs", 1e-6}, {"ms", 1e-3},
                 {"s", 1},     {"min", 60},  {"m", 60},    {"h", 3600}};
    char *end;
    double amount = strtod(string, &end);
    if (end == string || end != string + strspn(string, "0123456789."))
        return NULL;

    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (string_starts(end, units[i].name)) {
            *seconds += amount * units[i].seconds;
            return end + strlen(units[i].name);
        }
    }
    return NULL;
}

bool parse_duration(const char *string, int64_t *ns) {
    double seconds = 0;
    if (!string_equal(string, "0")) {
        do
            string = read_duration_part(string, &seconds);
        while (string && *string);
    }

    if (!string || seconds >= seconds_of(LONGEST_NS))
        return false;

    *ns = ns_of(seconds);
    return true;
}

bool parse_count(const char *string, double *count) {
    size_t digits = strspn(string, DIGITS);
    if (digits == 0 || digits > 15 || string[digits])
        return false;
    *count = strtod(string, NULL);
    return true;
}

static struct shown show(double value, const char *unit) {
    struct shown shown = {""};
    if (!isfinite(value))
        return shown;

    // The factor keeps 99.97 from being written "100.0".
    int decimals = value == 0 ? 0 : 2 - (int)floor(log10(fabs(value) * 1.0005));
    if (decimals > 9 || decimals < -15)
        snprintf(shown.text, sizeof shown.text, "%.2e%s", value, unit);
    else
        snprintf(shown.text, sizeof shown.text, "%.*f%s", decimals > 0 ? decimals : 0, value, unit);
    return shown;
}

struct shown show_number(double value) {
    return show(value, "");
}

struct shown show_seconds(double seconds) {
    if (seconds >= 7200)
        return show(seconds / 3600, " h");
    if (seconds >= 180)
        return show(seconds / 60, " min");
    if (seconds >= 0.9995 || seconds == 0)
        return show(seconds, " s");
    return seconds >= 0.9995e-3 ? show(seconds * 1e3, " ms") : show(seconds * 1e6, " µs");
}

struct shown show_bytes(double bytes) {
    if (fabs(bytes) >= 1000 * MIB)
        return show(bytes / GIB, " GiB");
    if (fabs(bytes) >= 1000 * KIB)
        return show(bytes / MIB, " MiB");
    if (!(fabs(bytes) < KIB))
        return show(bytes / KIB, " KiB");
    struct shown shown;
    snprintf(shown.text, sizeof shown.text, "%d B", (int)lround(bytes));
    return shown;
}

struct shown show_joules(double joules) {
    if (joules >= 1e4)
        return show(joules / 1e3, " kJ");
    return joules >= 0.1 || joules == 0 ? show(joules, " J") : show(joules * 1e3, " mJ");
}

struct shown show_utc(int64_t unix_ns) {
    struct shown shown;
    time_t seconds = (time_t)(unix_ns / SECOND);
    struct tm fields = {0};
    gmtime_r(&seconds, &fields); // a sensor's thread must not overwrite another's localtime
    size_t length = strftime(shown.text, sizeof shown.text, "%Y-%m-%dT%H:%M:%S", &fields);
    snprintf(shown.text + length, sizeof shown.text - length, ".%06dZ",
             (int)(unix_ns % SECOND / US));
    return shown;
}
