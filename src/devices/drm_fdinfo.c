// The keys are those of Linux's Documentation/gpu/drm-usage-stats.rst.
#include "devices/drm_fdinfo.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

static const char *next_line(const char *line) {
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

// What follows "drm-KINDNAME:", or "".
static const char *value_of(const char *text, const char *kind, const char *name) {
    char key[64];
    snprintf(key, sizeof key, "drm-%s%s:", kind, name);
    for (const char *line = text; *line; line = next_line(line))
        if (string_starts(line, key))
            return string_skip_blanks(line + strlen(key));
    return "";
}

// A whole number, which KiB or MiB may follow. NaN for anything else.
static double number_of(const char *value) {
    size_t digits = strspn(value, DIGITS);
    if (digits == 0 || digits > 20)
        return NAN;

    double number = (double)strtoull(value, NULL, 10);
    const char *unit = string_skip_blanks(value + digits);
    if (string_starts(unit, "KiB"))
        return number * KIB;
    return string_starts(unit, "MiB") ? number * MIB : number;
}

// Over the regions, of which "cpu" holds what was taken off the GPU. NaN without any.
static double sum_bytes(const char *text, const char *prefix) {
    double bytes = NAN;
    for (const char *line = text; *line; line = next_line(line)) {
        const char *region = string_after(line, prefix), *colon = line + strcspn(line, ":\n");
        if (region && *colon == ':' && !string_starts(region, "cpu"))
            bytes = fmax(0, bytes) + fmax(0, number_of(string_skip_blanks(colon + 1)));
    }
    return bytes;
}

// Copying and video run beside these. A driver may leave out an engine that has not worked yet.
static void sum_engines(const char *text, struct drm_client *client) {
    static const char *const engines[] = {"gfx", "render", "compute", "rcs", "ccs"};
    for (size_t i = 0; i < COUNT_OF(engines); i++) {
        const char *name = engines[i];
        double clock_ticks = number_of(value_of(text, "total-cycles-", name));
        double ticks = number_of(value_of(text, isnan(clock_ticks) ? "engine-" : "cycles-", name));
        double capacity = fmax(1, number_of(value_of(text, "engine-capacity-", name)));
        client->busy_ticks += fmax(0, ticks) / capacity;
        client->clock_ticks = fmax(client->clock_ticks, clock_ticks);
    }
}

bool drm_fdinfo_parse(const char *text, struct drm_client *client) {
    const char *driver = value_of(text, "driver", ""), *bus = value_of(text, "pdev", "");
    *client =
        (struct drm_client){.id = number_of(value_of(text, "client-id", "")), .clock_ticks = NAN};
    if (!word_is_listed(driver, strcspn(driver, "\n"), "amdgpu i915 xe") || isnan(client->id))
        return false;

    snprintf(client->bus, sizeof client->bus, "%.*s", (int)strcspn(bus, "\n"), bus);
    client->resident_bytes = sum_bytes(text, "drm-resident-");
    if (isnan(client->resident_bytes)) // amdgpu's older name for it, which newer kernels repeat
        client->resident_bytes = sum_bytes(text, "drm-memory-");
    sum_engines(text, client);
    return true;
}
