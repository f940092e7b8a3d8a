// The list of the formats that `report` can write.
#pragma once

#include "report/report.h"

// The first is the default. It ends with NULL.
extern const struct report_format *const REPORT_FORMATS[];

// NULL for an unknown name.
const struct report_format *report_format_named(const char *name);
// With commas between them. The caller frees it.
char *report_format_names(void);
