// A wall meter: any program that keeps printing watts, one number a line.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/unicode.h"
#include "base/units.h"
#include "os/file.h"
#include "os/stream.h"
#include "os/supervisor.h"
#include "recording/appender.h"
#include "sources/source.h"

enum { WAIT_MS = 100, LOG_LIMIT_BYTES = 16 << 20 };

struct meter {
    const struct probe *probe;
    struct child *child;
    int output_fd, errors_fd; // -1 once they have ended
    bool has_read; // until then, a line that is no number is a greeting, not a failed read
    size_t length, logged_bytes;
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

static size_t take_from(struct meter *meter, int *fd, char *buffer, size_t size) {
    if (*fd < 0 || !os_wait_readable(*fd, -1, 0))
        return 0;
    int count = os_read_at(*fd, buffer, size, -1);
    if (count <= 0) {
        os_close(*fd);
        *fd = -1;
        return 0;
    }
    if (meter->probe->log && (meter->logged_bytes += (size_t)count) < LOG_LIMIT_BYTES)
        appender_add(meter->probe->log, buffer, (size_t)count);
    return (size_t)count;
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
        *watts = isnan(value) ? *watts : value;
    }
    meter->length -= (size_t)(line - meter->pending);
    meter->length =
        meter->length == sizeof meter->pending - 1 ? 0 : meter->length; // no line is so long
    memmove(meter->pending, line, meter->length);
    return has_row;
}

static bool read_meter(void *state, double *values) {
    struct meter *meter = state;
    char errors[1024];
    bool was_open = meter->output_fd >= 0;
    uv_sleep(1); // a meter gone wild must not take a core
    os_wait_readable(meter->output_fd, meter->errors_fd, WAIT_MS * MS);
    take_from(meter, &meter->errors_fd, errors, sizeof errors);
    meter->length += take_from(meter, &meter->output_fd, meter->pending + meter->length,
                               sizeof meter->pending - 1 - meter->length);
    meter->pending[meter->length] = '\0';
    return take_lines(meter, values) || (was_open && meter->output_fd < 0);
}

static void close_meter(void *state) {
    struct meter *meter = state;
    supervisor_end(meter->child, 500 * MS);
    os_close(meter->output_fd);
    os_close(meter->errors_fd);
    free(meter);
}

static int start(struct meter *meter, const char *command) {
    struct strings arguments = {0}, environment = {0};
    int output[2] = {-1, -1}, errors[2] = {-1, -1};
    os_shell_command(command, &arguments);
    os_environment(&environment);
    strings_add(&environment, "PYTHONUNBUFFERED=1"); // most plugs' clients are Python
    int status = os_pipe(output);
    status = status < 0 ? status : os_pipe(errors);
    const struct os_launch launch = {OS_HELPER,    arguments.items[0], &arguments,
                                     &environment, output[1],          errors[1]};
    if (status == 0)
        status = supervisor_start(&launch, NULL, &meter->child);
    os_close(output[1]);
    os_close(errors[1]);
    meter->output_fd = output[0];
    meter->errors_fd = errors[0];
    strings_free(&arguments);
    strings_free(&environment);
    return status;
}

static void discover(struct discovery *discovery) {
    if (!discovery->options.meter_command)
        return;
    struct meter *meter = alloc_zeroed(1, sizeof *meter);
    struct probe *probe = discovery_add_probe(discovery, "meter");
    meter->probe = probe;
    probe->is_stream = true;
    probe->log_name = "raw/meter.log";
    probe->state = meter;
    probe->read = read_meter;
    probe->close = close_meter;
    struct channel *channel = discovery_add_channel(discovery, probe, "wall", "power_w", "--meter");
    channel->component = COMPONENT_SYSTEM;
    channel_make_rail(channel);
    int status = start(meter, discovery->options.meter_command);
    if (status < 0)
        DISCOVERY_REFUSE(discovery, "--meter: cannot start the shell: %s", os_error_text(status));
}

const struct source source_meter = {"meter", SOURCE_USER, discover};
