// The formats that `report` can write. Each has a line here, and a file that defines it.
#include "session/formats.h"

#define EACH_FORMAT(X)                                                                             \
    X(text)                                                                                        \
    X(json)                                                                                        \
    X(html)                                                                                        \
    X(svg)                                                                                         \
    X(card)                                                                                        \
    X(png)                                                                                         \
    X(markdown)                                                                                    \
    X(csv)                                                                                         \
    X(perfetto)                                                                                    \
    X(openmetrics)                                                                                 \
    X(yardstick)                                                                                   \
    X(bench_device)                                                                                \
    X(penguinburner)

#define DECLARE(name) extern const struct report_format format_##name;
EACH_FORMAT(DECLARE)

#define ADDRESS(name) &format_##name,
const struct report_format *const REPORT_FORMATS[] = {EACH_FORMAT(ADDRESS) NULL};

const struct report_format *report_format_named(const char *name) {
    for (size_t i = 0; REPORT_FORMATS[i]; i++)
        if (string_equal(REPORT_FORMATS[i]->name, name))
            return REPORT_FORMATS[i];
    return NULL;
}

char *report_format_names(void) {
    struct text names = {0};
    for (size_t i = 0; REPORT_FORMATS[i]; i++)
        text_add_item(&names, ", ", REPORT_FORMATS[i]->name);
    return names.data;
}
