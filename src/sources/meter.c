// A wall meter: any program that keeps printing watts, one number a line.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"
#include "base/units.h"
#include "devices/plug.h"
#include "os/file.h"
#include "os/helper.h"
#include "sources/source.h"

enum { LOG_LIMIT_BYTES = 16 << 20 };

struct meter {
    struct os_helper program;
    bool has_read; // until then, a line that is no number is a greeting, not a failed read
    size_t length;
    char pending[4096];
};

// "42.5", "42,5" or "42.5 W". In "1,234" the comma could be either, so that is no reading.
static double parse_watts(char *line) {
    char *comma = strchr(line, ','), *end;
    if (comma && strspn(comma + 1, "0123456789") != 3)
        *comma = '.';

    const char *start = unicode_skip_bom(line);
    double watts = strtod(start, &end);
    bool is_whole =
        end > start && string_among(string_trim(end), (const char *const[]){"", "W", "w", NULL});
    return is_whole && isfinite(watts) ? watts : NAN;
}

// Lines that arrive together cannot be told apart in time, so the last one stands for them.
static bool take_lines(struct meter *meter, double *watts) {
    bool has_row = false;
    char *line = meter->pending;
    for (char *end; (end = line + strcspn(line, "\r\n")) < meter->pending + meter->length;
         line = end + 1) {
        *end = '\0';
        double value = parse_watts(line);
        meter->has_read |= !isnan(value);
        has_row |= meter->has_read && *string_skip_blanks(line);
        if (!isnan(value))
            *watts = value;
    }

    meter->length -= (size_t)(line - meter->pending);
    if (meter->length == sizeof meter->pending - 1) // no reading is so long
        meter->length = 0;
    memmove(meter->pending, line, meter->length);
    return has_row;
}

static bool read_meter(struct probe *probe, double *values) {
    struct meter *meter = probe->state;
    bool was_open = meter->program.output_fd >= 0;
    os_helper_wait(&meter->program);

    char errors[1024], *added = meter->pending + meter->length;
    probe_log(probe, errors, os_helper_take(&meter->program.errors_fd, errors, sizeof errors));
    size_t count =
        os_helper_take(&meter->program.output_fd, added, sizeof meter->pending - meter->length);
    probe_log(probe, added, count);
    meter->length += count;

    return take_lines(meter, values) || (was_open && meter->program.output_fd < 0);
}

static void close_meter(struct probe *probe) {
    struct meter *meter = probe->state;
    os_helper_end(&meter->program, 500 * MS);
}

static void discover(struct discovery *discovery) {
    if (!discovery->options.meter_command || plug_is_url(discovery->options.meter_command))
        return;

    struct meter *meter = alloc_zeroed(1, sizeof *meter);
    struct probe *probe = discovery_add_probe(
        discovery, (struct probe){"meter", .is_stream = true, .log_name = "raw/meter.log",
                                  .log_limit_bytes = LOG_LIMIT_BYTES, .state = meter,
                                  .read = read_meter, .close = close_meter});
    channel_make_rail(probe_add_channel(probe, "wall", "power_w", COMPONENT_SYSTEM, "--meter"));

    struct strings arguments = {0}, environment = {0};
    os_shell_command(discovery->options.meter_command, &arguments);
    os_environment(&environment);
    strings_add(&environment, "PYTHONUNBUFFERED=1"); // most plugs' clients are Python

    int status = os_helper_start(&meter->program, &arguments, &environment, false);
    if (status < 0)
        error_set(&discovery->refusal, "--meter: cannot start the shell: %s",
                  os_error_text(status));

    strings_free(&arguments);
    strings_free(&environment);
}

const struct source source_meter = {"meter", SOURCE_USER, discover};
