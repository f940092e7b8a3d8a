// Quantities: reading them from people and writing them for people. Unknown is NaN throughout.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define US INT64_C(1000)
#define MS INT64_C(1000000)
#define SECOND INT64_C(1000000000)
// About 31 years. Longer times are refused on input, so that sums of them cannot overflow.
#define LONGEST_NS INT64_C(1000000000000000000)
#define KIB 1024.0
#define MIB (1024.0 * KIB)
#define GIB (1024.0 * MIB)

static inline double seconds_of(int64_t ns) {
    return (double)ns / 1e9;
}

static inline int64_t min_ns(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max_ns(int64_t a, int64_t b) {
    return a > b ? a : b;
}

// The same on every system, which pow is not for a negative exponent.
double power_of_ten(double exponent);

// Clamped to LONGEST_NS either way; NaN is 0.
int64_t ns_of(double seconds);

// "100ms", "1.5s", "10m", "2h", "1m30s", or a bare "0".
bool parse_duration(const char *string, int64_t *ns);
// A whole string of decimal digits.
bool parse_count(const char *string, double *count);

// Returned by value, so that a call can stand among printf's arguments: show_bytes(n).text.
struct shown {
    char text[48];
};

// Three significant digits or the whole part, whichever is longer. Empty for NaN, as are the rest.
struct shown show_number(double value);
struct shown show_seconds(double seconds);
struct shown show_bytes(double bytes);
struct shown show_joules(double joules);
// ISO 8601 with microseconds.
struct shown show_utc(int64_t unix_ns);
