// Writes and reads one number of a samples file.
#include "recording/cell.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

char *cell_write_integer(char *out, int64_t value) {
    char digits[20];
    size_t count = 0;
    if (value < 0)
        *out++ = '-';
    for (uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value; rest || !count; rest /= 10)
        digits[count++] = (char)('0' + rest % 10);
    while (count)
        *out++ = digits[--count];
    return out;
}

char *cell_write_number(char *out, double value) {
    if (!(fabs(value) < 9e18))
        return out;

    int64_t whole = (int64_t)fabs(value);
    int64_t millionths = (int64_t)((fabs(value) - (double)whole) * 1e6 + 0.5); // NOLINT: positive
    whole += millionths / 1000000;
    millionths %= 1000000;
    if (value < 0 && (whole || millionths))
        *out++ = '-';

    out = cell_write_integer(out, whole);
    if (millionths)
        *out++ = '.';
    for (int64_t place = 100000; millionths; millionths %= place, place /= 10)
        *out++ = (char)('0' + millionths / place);
    return out;
}

// Quotes, blanks and exponents, which we never write but a spreadsheet does.
static const char *read_unusual(const char *cell, double *value) {
    bool is_quoted = *cell == '"';
    const char *start = cell + is_quoted;
    char *end;
    *value = strtod(start, &end);
    if (end == start)
        *value = NAN;

    if (isinf(*value) || (is_quoted && *end++ != '"'))
        return NULL;

    while (*end == ' ')
        end++;
    return *end == ',' || *end == '\0' ? end : NULL;
}

const char *cell_read(const char *cell, double *value) {
    const char *at = cell;
    uint64_t digits = 0;
    double divisor = 1;
    for (; *at >= '0' && *at <= '9'; at++)
        digits = digits * 10 + (uint64_t)(*at - '0');

    if (*at == '.' && at > cell)
        for (at++; *at >= '0' && *at <= '9'; at++) {
            digits = digits * 10 + (uint64_t)(*at - '0');
            divisor *= 10;
        }

    if ((*at != ',' && *at != '\0') || at - cell > 15) // up to 15 digits the division is exact
        return read_unusual(cell, value);

    *value = at == cell ? NAN : (double)(int64_t)digits / divisor;
    return at;
}
