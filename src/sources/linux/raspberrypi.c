// What only a Raspberry Pi's firmware knows: the real ARM clock, throttling, and the Pi 5's rails.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <uv.h>

#include "base/units.h"
#include "os/file.h"
#include "sources/sysfs.h"

enum { REPLY_BYTES = 4096, TAG_GENCMD_RESULT = 0x00030080 };

// get_throttled must have no argument, which would clear the history bits.
static const struct {
    const char *command, *device, *quantity;
    double scale;
} QUERIES[] = {
    {"measure_temp", "soc", "temperature_c", 1},     // temp=62.3'C
    {"measure_clock arm", "arm", "clock_mhz", 1e-6}, // frequency(45)=1400000000
    {"get_throttled", "soc", "throttle_mask", 1},    // throttled=0x50005
};

// Asks the firmware through its mailbox, as vcgencmd does. The reply is empty when this fails.
static void ask(const struct probe *probe, const char *command, char reply[REPLY_BYTES]) {
    struct {
        uint32_t size, code, tag, text_capacity, text_length, error;
        char text[REPLY_BYTES];
        uint32_t end_tag;
    } message = {.size = sizeof message, .tag = TAG_GENCMD_RESULT, .text_capacity = REPLY_BYTES};
    snprintf(message.text, sizeof message.text, "%s", command);

    bool ok = ioctl(probe->fds.items[0], _IOWR(100, 0, char *), &message) >= 0 && !message.error;
    snprintf(reply, REPLY_BYTES, "%.*s", ok ? REPLY_BYTES - 1 : 0, message.text);
}

static double value_in(const char *text) {
    const char *equals = text ? strchr(text, '=') : NULL;
    char *end = NULL;
    double value = equals && !string_starts(text, "error") ? strtod(equals + 1, &end) : NAN;
    return end && end > equals + 1 ? value : NAN;
}

static bool read_state(struct probe *probe, double *values) {
    char reply[REPLY_BYTES];
    for (size_t i = 0; i < COUNT_OF(QUERIES); i++) {
        ask(probe, QUERIES[i].command, reply);
        values[i] = value_in(reply) * QUERIES[i].scale;
    }
    return true;
}

// " VDD_CORE_A current(7)=10.87674000A". The two halves of a rail pair up by name, not by number.
static double adc_value(const char *reply, const char *rail, const char *ending) {
    char key[64];
    snprintf(key, sizeof key, "%s%s", rail, ending);
    const char *at = strstr(reply, key);
    while (at && at > reply && !strchr(" \n", at[-1]))
        at = strstr(at + 1, key);
    return value_in(at);
}

// The state is the names of the rails. Their sum is the first channel.
static bool read_rails(struct probe *probe, double *values) {
    const struct strings *rails = probe->state;
    char reply[REPLY_BYTES];
    ask(probe, "pmic_read_adc", reply);

    values[0] = 0;
    for (size_t i = 0; i < rails->count; i++) {
        const char *rail = rails->items[i];
        values[i + 1] = adc_value(reply, rail, "_A current") * adc_value(reply, rail, "_V volt");
        values[0] += values[i + 1];
    }
    return true;
}

static void close_rails(struct probe *probe) {
    strings_free(probe->state);
}

static void list_rails(const struct probe *probe, struct strings *rails) {
    char reply[REPLY_BYTES];
    struct strings words = {0};
    ask(probe, "pmic_read_adc", reply);
    strings_add_split(&words, reply, " \n");

    for (size_t i = 0; i < words.count; i++)
        if (string_ends(words.items[i], "_A"))
            strings_add_owned(rails, string_slice(words.items[i], strlen(words.items[i]) - 2));
    strings_free(&words);
}

// Their sum is not the board's power: USB, HATs and NVMe take their 5 V before the PMIC.
static void add_rails(struct discovery *discovery, const char *path) {
    struct strings *rails = alloc_zeroed(1, sizeof *rails);
    struct probe *probe = discovery_add_probe(
        discovery, (struct probe){"raspberrypi-pmic", .shortest_period_ns = 100 * MS,
                                  .state = rails, .read = read_rails, .close = close_rails});
    probe_open(probe, path);
    list_rails(probe, rails);

    if (rails->count == 0) {
        discovery_add_absence(discovery, COMPONENT_BOARD, "board power",
                              "only a Raspberry Pi 5 has power sensors",
                              "measure at the wall with --meter");
        return;
    }

    channel_make_rail(probe_add_channel(probe, "pmic-rails", "power_w", COMPONENT_BOARD, path));
    for (size_t i = 0; i < rails->count; i++) {
        struct channel *channel =
            probe_add_channel(probe, rails->items[i], "power_w", COMPONENT_NONE, path);
        channel_make_rail(channel);
        channel->within = string_copy("pmic-rails");
        channel->on_request = channel->may_rest = true;
    }
}

static void describe_throttle_mask(struct channel *channel) {
    channel->kind = CHANNEL_MASK;
    channel->bits = string_copy("raspberrypi");
}

static double read_hexadecimal(int fd) {
    char text[32];
    return os_read_text(fd, text, sizeof text) ? (double)strtoul(text, NULL, 16) : NAN;
}

// Vendor kernels show the bits to everyone, in hex without its 0x. The firmware's bus is called
// soc, soc@107c000000 or axi, by model and kernel.
static void add_throttle_file(struct discovery *discovery) {
    struct probe *probe = sysfs_add_probe(discovery, "raspberrypi");
    for (char **bus = sysfs_find(discovery, "/sys/devices/platform", ""); *bus; bus++) {
        const char *path = sysfs_path(*bus, "%s:firmware/get_throttled", path_basename(*bus));
        if (sysfs_add(probe, path, "soc", "throttle_mask", 1, COMPONENT_CPU)) {
            sysfs_last_file(probe)->read = read_hexadecimal;
            describe_throttle_mask(probe->channels.items);
            return;
        }
    }
}

static int try_open(const char *path) {
    int fd = os_open_read(path);
    os_close(fd);
    return fd < 0 ? fd : 0;
}

static void discover(struct discovery *discovery) {
    const char *path = sysfs_root(discovery, "/dev/vcio_gencmd");
    int first_status = try_open(path);
    if (first_status < 0)
        path = sysfs_root(discovery, "/dev/vcio");

    int status = try_open(path);
    if (status < 0) {
        if (status == UV_EACCES || first_status == UV_EACCES)
            discovery_add_absence(discovery, COMPONENT_BOARD, "Raspberry Pi firmware",
                                  "/dev/vcio is open only to the group video",
                                  "run: sudo usermod -aG video $USER, and log in again");
        add_throttle_file(discovery);
        return;
    }

    struct probe *probe =
        discovery_add_probe(discovery, (struct probe){"raspberrypi", .shortest_period_ns = 100 * MS,
                                                      .read = read_state});
    probe_open(probe, path);
    for (size_t i = 0; i < COUNT_OF(QUERIES); i++)
        probe_add_channel(probe, QUERIES[i].device, QUERIES[i].quantity, COMPONENT_CPU, path);
    describe_throttle_mask(ARRAY_LAST(&probe->channels));
    add_rails(discovery, path);
}

const struct source source_raspberrypi = {"raspberrypi", SOURCE_DEVICE, discover};
