// What only a Raspberry Pi's firmware knows: the real ARM clock, throttling, and the Pi 5's rails.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/units.h"
#include "os/file.h"
#include "os/linux/videocore.h"
#include "sources/sysfs.h"

struct firmware {
    int fd;
    struct strings rails;
};

// get_throttled must have no argument, which would clear the history bits.
static const struct {
    const char *command, *device, *quantity;
    double scale;
} QUERIES[] = {
    {"measure_temp", "soc", "temperature_c", 1},     // temp=62.3'C
    {"measure_clock arm", "arm", "clock_mhz", 1e-6}, // frequency(45)=1400000000
    {"get_throttled", "soc", "throttle_mask", 1},    // throttled=0x50005
};

static double value_in(const char *text) {
    const char *equals = text ? strchr(text, '=') : NULL;
    char *end = NULL;
    double value = equals && !string_starts(text, "error") ? strtod(equals + 1, &end) : NAN;
    return end && end > equals + 1 ? value : NAN;
}

static bool read_state(void *state, double *values) {
    const struct firmware *firmware = state;
    char reply[VIDEOCORE_REPLY_BYTES];
    for (size_t i = 0; i < COUNT_OF(QUERIES); i++)
        if (os_videocore_ask(firmware->fd, QUERIES[i].command, reply))
            values[i] = value_in(reply) * QUERIES[i].scale;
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

static bool read_rails(void *state, double *values) {
    const struct firmware *firmware = state;
    char reply[VIDEOCORE_REPLY_BYTES];
    os_videocore_ask(firmware->fd, "pmic_read_adc", reply);
    values[0] = 0;
    for (size_t i = 0; i < firmware->rails.count; i++) {
        const char *rail = firmware->rails.items[i];
        values[0] += values[i + 1] =
            adc_value(reply, rail, "_A current") * adc_value(reply, rail, "_V volt");
    }
    return true;
}

static void close_firmware(void *state) {
    struct firmware *firmware = state;
    os_close(firmware->fd);
    strings_free(&firmware->rails);
    free(firmware);
}

static struct probe *add_probe(struct discovery *discovery, const char *name, const char *path) {
    struct firmware *firmware = alloc_zeroed(1, sizeof *firmware);
    firmware->fd = os_open_read(path);
    struct probe *probe = discovery_add_probe(discovery, name);
    probe->shortest_period_ns = 100 * MS;
    probe->state = firmware;
    probe->close = close_firmware;
    return probe;
}

static void describe_throttle_mask(struct channel *channel) {
    channel->kind = CHANNEL_MASK;
    channel->bits = string_copy("raspberrypi");
}

static void list_rails(struct firmware *firmware) {
    char reply[VIDEOCORE_REPLY_BYTES];
    struct strings words = {0};
    os_videocore_ask(firmware->fd, "pmic_read_adc", reply);
    strings_add_split(&words, reply, " \n");
    for (size_t i = 0; i < words.count; i++)
        if (string_ends(words.items[i], "_A"))
            strings_add_owned(&firmware->rails,
                              string_slice(words.items[i], strlen(words.items[i]) - 2));
    strings_free(&words);
}

// Their sum is not the board's power: USB, HATs and NVMe take their 5 V before the PMIC.
static void add_rails(struct discovery *discovery, const char *path) {
    static const char SUM[] = "pmic-rails";
    struct probe *probe = add_probe(discovery, "raspberrypi-pmic", path);
    struct firmware *firmware = probe->state;
    probe->read = read_rails;
    list_rails(firmware);
    if (firmware->rails.count == 0)
        discovery_add_absence(discovery, COMPONENT_BOARD, "board power",
                              "only a Raspberry Pi 5 has power sensors",
                              "measure at the wall with --meter");
    for (size_t i = 0; firmware->rails.count && i <= firmware->rails.count; i++) {
        struct channel *channel = discovery_add_channel(
            discovery, probe, i ? firmware->rails.items[i - 1] : SUM, "power_w", path);
        channel_make_rail(channel);
        channel->component = i ? COMPONENT_NONE : COMPONENT_BOARD;
        channel->within = i ? string_copy(SUM) : NULL;
        channel->on_request = channel->may_rest = i > 0;
    }
}

static double read_hexadecimal(int fd) {
    char text[32];
    return os_read_text(fd, text, sizeof text) ? (double)strtoul(text, NULL, 16) : NAN;
}

// Vendor kernels show the bits to everyone, in hex without its 0x. The firmware's bus is called
// soc, soc@107c000000 or axi, by model and kernel.
static void add_throttle_file(struct discovery *discovery) {
    struct probe *probe = sysfs_add_probe(discovery, "raspberrypi");
    struct strings buses = {0};
    sysfs_list(sysfs_root(discovery, "/sys/devices/platform").text, "", &buses);
    for (size_t i = 0; i < buses.count && probe->channels.count == 0; i++) {
        struct sysfs_text path =
            sysfs_path(buses.items[i], "%s:firmware/get_throttled", path_basename(buses.items[i]));
        struct channel *channel =
            sysfs_add(discovery, probe,
                      (struct sysfs_channel){path.text, "soc", "throttle_mask", 1, COMPONENT_CPU,
                                             .read = read_hexadecimal},
                      NULL);
        if (channel)
            describe_throttle_mask(channel);
    }
    strings_free(&buses);
}

static int try_open(const char *path) {
    int fd = os_open_read(path);
    os_close(fd);
    return fd < 0 ? fd : 0;
}

static void discover(struct discovery *discovery) {
    struct sysfs_text path = sysfs_root(discovery, "/dev/vcio_gencmd");
    int first_status = try_open(path.text);
    path = first_status == 0 ? path : sysfs_root(discovery, "/dev/vcio");
    int status = try_open(path.text);
    if (status < 0) {
        if (status == UV_EACCES || first_status == UV_EACCES)
            discovery_add_absence(discovery, COMPONENT_BOARD, "Raspberry Pi firmware",
                                  "/dev/vcio is open only to the group video",
                                  "run: sudo usermod -aG video $USER, and log in again");
        add_throttle_file(discovery);
        return;
    }
    struct probe *probe = add_probe(discovery, "raspberrypi", path.text);
    probe->read = read_state;
    for (size_t i = 0; i < COUNT_OF(QUERIES); i++)
        discovery_add_channel(discovery, probe, QUERIES[i].device, QUERIES[i].quantity, path.text)
            ->component = COMPONENT_CPU;
    describe_throttle_mask(ARRAY_LAST(&probe->channels));
    add_rails(discovery, path.text);
}

const struct source source_raspberrypi = {"raspberrypi", SOURCE_DEVICE, discover};
