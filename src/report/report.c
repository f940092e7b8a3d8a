#include "report/report.h"

#include "interop/yardstick.h"
#include "report/soak.h"

static const struct report_format FORMATS[] = {
    {"text", report_text},
    {"json", report_json},
    {"html", report_html},
    {"svg", report_svg},
    {"md", report_markdown},
    {"csv", report_csv},
    {"perfetto", report_perfetto},
    {"openmetrics", report_openmetrics},
    {"yardstick", report_yardstick, report_yardstick_lacks},
    {"bench-device", report_bench_device, report_bench_device_lacks},
    {"penguinburner", report_penguinburner, report_penguinburner_lacks},
};

const struct report_format *report_format_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        if (string_equal(FORMATS[i].name, name))
            return &FORMATS[i];
    return NULL;
}

char *report_format_names(void) {
    struct text names = {0};
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        text_add_item(&names, ", ", FORMATS[i].name);
    return names.data;
}
