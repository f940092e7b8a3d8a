// A format that a summary can be written in. To add one, write a file that defines it as
// `const struct report_format format_NAME`, and add NAME to the list in session/formats.c.
#pragma once

#include "analysis/summary.h"
#include "draw/style.h"

struct report_format {
    const char *name; // for --format
    void (*write)(const struct summary *summary, struct style style, struct text *out);

    // The rest is optional.
    // Says why this summary cannot be written in the format, or returns NULL if it can.
    const char *(*refusal)(const struct summary *summary);
    bool is_for_posting; // so it is redacted unless the user says otherwise
    bool is_binary;      // so it is not for a terminal; `write` adds nothing if it fails
};
