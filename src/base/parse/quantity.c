// Reads a number and its unit from a cell.
#include "base/parse/quantity.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

// Whether the digits up to `end` are whole, or grouped in threes by one mark.
static bool is_well_grouped(const char *digits, const char *end) {
    const char *mark = digits + strspn(digits, DIGITS);
    if (mark >= end)
        return true;
    if (mark == digits || mark - digits > 3 || *digits == '0')
        return false;
    for (const char *at = mark; at < end; at += 4)
        if (*at != *mark || strspn(at + 1, DIGITS) != 3)
            return false;
    return true;
}

// Where the fraction's mark is, or `end`.
static const char *find_fraction(const char *digits, const char *end, char decimal_mark) {
    const char *last = end;
    for (const char *at = digits; at < end; at++)
        if (!isdigit((unsigned char)*at))
            last = at;

    if (last == end || (decimal_mark && *last != decimal_mark))
        return end;
    return memchr(digits, *last, (size_t)(last - digits)) ? end : last;
}

bool quantity_parse(const char *cell, char decimal_mark, struct quantity *quantity) {
    const char *digits = cell + (*cell == '-' || *cell == '+');
    const char *end = digits + strspn(digits, DIGITS ".,");
    const char *fraction = find_fraction(digits, end, decimal_mark);
    size_t exponent = *end == 'e' || *end == 'E' ? 1 + strspn(end + 1, DIGITS "+-") : 0;
    if (end - cell > 60 || exponent > 5 || !is_well_grouped(digits, fraction))
        return false;

    // The number as strtod takes it: with a decimal point, and without groups.
    char plain[80] = "", *out = plain, *stop;
    for (const char *at = cell; at < end + exponent; at++)
        if (*at != '.' && *at != ',')
            *out++ = *at;
        else if (at == fraction)
            *out++ = '.';

    *quantity = (struct quantity){.value = strtod(plain, &stop),
                                  .unit = string_skip_blanks(end + exponent),
                                  .decimal_mark = (char)(fraction < end ? *fraction : 0),
                                  .is_ambiguous = !decimal_mark && !exponent && fraction < end &&
                                                  is_well_grouped(digits, end)};
    return stop > plain && !*stop && isfinite(quantity->value);
}

bool quantity_is_absent(const char *cell) {
    if (isdigit((unsigned char)*cell)) // as nearly every cell does, so this comes first
        return false;

    bool is_remark = cell[0] == '[' && isalpha((unsigned char)cell[1]) && string_ends(cell, "]");
    return !*cell || is_remark ||
           string_is_listed(cell, "- -- n/a #n/a na nan null none unknown unavailable");
}

struct unit {
    double size;
    const char *names;
};

static double size_of(const char *name, const struct unit *units, size_t count) {
    for (size_t i = 0; *name && i < count; i++)
        if (string_is_listed(name, units[i].names))
            return units[i].size;
    return NAN;
}

double unit_watts(const char *unit) {
    static const struct unit units[] = {{1, "w watt watts"},
                                        {1e-3, "mw milliwatt milliwatts"},
                                        {1e-6, "uw µw μw microwatts"},
                                        {1e3, "kw kilowatt kilowatts"}};
    return size_of(unit, units, COUNT_OF(units));
}

double unit_seconds(const char *unit) {
    static const struct unit units[] = {{1, "s sec secs second seconds"},
                                        {1e-3, "ms msec millis milliseconds"},
                                        {1e-6, "us µs μs usec micros microseconds"},
                                        {1e-9, "ns nanos nanoseconds"},
                                        {60, "min minutes"},
                                        {3600, "h hours"}};
    return size_of(unit, units, COUNT_OF(units));
}
