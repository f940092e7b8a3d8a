// Reads a gauge in Prometheus's text format.
#include "base/parse/parse.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// `rest` follows the name: labels, a value and perhaps a time. A label's text may hold a brace.
static double read_value(const char *rest) {
    char *line = string_slice(rest, strcspn(rest, "\n")), *end;
    const char *labels_end = *line == '{' ? strrchr(line, '}') : NULL;
    const char *number = labels_end ? labels_end + 1 : line;
    double value = strtod(number, &end);
    bool is_value = *number == ' ' && end > number && isfinite(value);
    free(line);
    return is_value ? value : NAN;
}

double gauges_sum(const char *page, const char *name) {
    double sum = NAN;
    for (const char *line = page; *line; line += *line == '\n') {
        const char *rest = string_after(line, name);
        double value = rest ? read_value(rest) : NAN;
        if (!isnan(value))
            sum = isnan(sum) ? value : sum + value;
        line += strcspn(line, "\n");
    }
    return sum;
}
