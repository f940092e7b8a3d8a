// PenguinBurner's daemon, which adds the core voltage and the V/F curve to what NVML tells.
// Its other methods change clocks and limits, so these three requests are all that is ever sent.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/unicode.h"
#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/stream.h"
#include "recording/appender.h"
#include "sources/sysfs.h"

#define STATUS "{\"method\":\"status\"}\n"
#define TELEMETRY "{\"method\":\"gpu_telemetry\",\"gpu_index\":0}\n"
#define CURVE "{\"method\":\"gpu_vf_snapshot\",\"gpu_index\":0}\n"

static const int64_t TIMEOUT_NS = 2 * SECOND;

static const struct {
    const char *group, *key, *quantity;
} FIELDS[] = {
    {NULL, "power_draw_w", "power_w"},         {NULL, "throttle_reason_mask", "throttle_mask"},
    {"clocks_mhz", "graphics", "clock_mhz"},   {"clocks_mhz", "memory", "memory_clock_mhz"},
    {NULL, "voltage_mv", "voltage_mv"},        {NULL, "temperature_c", "temperature_c"},
    {NULL, "gpu_utilization_pct", "load_pct"},
};

// The daemon's own time does not fit a double, so it takes two columns.
enum { POWER, THROTTLE, REQUEST = COUNT_OF(FIELDS), UNIX_SECONDS, UNIX_NANOS };

struct link {
    int fd;
    struct text reply;
};

struct daemon {
    const struct probe *probe;
    char *socket;
    struct link link; // the reading thread's
    struct text profile;
};

static void hang_up(struct link *link) {
    os_close(link->fd);
    link->fd = -1;
}

// Returns the reply's result. After a failure it hangs up, so that no late reply is misread.
static json_t *ask(const struct daemon *daemon, struct link *link, const char *request,
                   struct error *error) {
    bool was_connected = link->fd >= 0;
    int status =
        was_connected ? os_socket_ask(link->fd, request, TIMEOUT_NS, &link->reply) : UV_ECONNRESET;
    if (status == UV_ECONNRESET) { // a daemon may close after each reply
        hang_up(link);
        link->fd = os_socket_connect(daemon->socket);
        status =
            link->fd < 0 ? link->fd : os_socket_ask(link->fd, request, TIMEOUT_NS, &link->reply);
    }
    json_t *reply = status == 0 ? json_loads(link->reply.data, 0, NULL) : NULL;
    json_t *result =
        json_true_at(reply, "ok") ? json_incref(json_object_get(reply, "result")) : NULL;
    if (!result) {
        const char *said = json_text_at(reply, "error");
        error_set(error, "%s: %s", daemon->socket,
                  status < 0 ? os_error_text(status)
                  : said     ? said
                             : "the reply is not understood");
        hang_up(link);
    }
    json_decref(reply);
    return result;
}

static json_t *ask_once(const struct daemon *daemon, const char *request, struct error *error) {
    struct link link = {.fd = -1};
    json_t *result = ask(daemon, &link, request, error);
    hang_up(&link);
    free(link.reply.data);
    return result;
}

static bool read_telemetry(void *state, double *values) {
    struct daemon *daemon = state;
    struct error error;
    int64_t began_ns = os_now_ns();
    json_t *result = ask(daemon, &daemon->link, TELEMETRY, &error);
    if (!result)
        return true;
    values[REQUEST] = (double)(os_now_ns() - began_ns) / 1e6;
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++)
        values[i] = json_number_at(
            FIELDS[i].group ? json_object_get(result, FIELDS[i].group) : result, FIELDS[i].key);
    lldiv_t time = lldiv(json_integer_value(json_object_get(result, "updated_unix_ns")), SECOND);
    values[UNIX_SECONDS] = time.quot ? (double)time.quot : NAN;
    values[UNIX_NANOS] = time.quot ? (double)time.rem : NAN;
    text_add(&daemon->link.reply, "\n");
    if (daemon->probe->log)
        appender_add(daemon->probe->log, daemon->link.reply.data, daemon->link.reply.length);
    json_decref(result);
    return true;
}

static void take_snapshots(void *state, const char *moment, struct snapshots *snapshots) {
    static const char *const requests[][2] = {{"status", STATUS}, {"curve", CURVE}};
    const struct daemon *daemon = state;
    struct error error;
    json_t *result;
    for (size_t i = 0;
         i < COUNT_OF(requests) && (result = ask_once(daemon, requests[i][1], &error)); i++) {
        ARRAY_PUSH(snapshots,
                   (struct snapshot){string_format("%s-%s.json", requests[i][0], moment)});
        json_add_document(&ARRAY_LAST(snapshots)->content, result);
    }
    if (daemon->profile.length && string_equal(moment, "before")) {
        ARRAY_PUSH(snapshots, (struct snapshot){string_copy("profile.json")});
        text_add_bytes(&ARRAY_LAST(snapshots)->content, daemon->profile.data,
                       daemon->profile.length);
    }
}

static void close_daemon(void *state) {
    struct daemon *daemon = state;
    hang_up(&daemon->link);
    free(daemon->link.reply.data);
    free(daemon->profile.data);
    free(daemon->socket);
    free(daemon);
}

static bool load_profile(struct daemon *daemon, const char *id, struct error *error) {
    if (!id || !*id || strchr(id, '/'))
        return FAIL(error, "no profile is active");
    const char *home = getenv("HOME");
    char *path = string_format("%s/.config/PenguinBurner/auto-uv-profiles/auto-uv-profile-%s.json",
                               home ? home : "", id);
    int status = os_read_file(path, 1 << 20, &daemon->profile);
    if (status < 0) {
        text_clear(&daemon->profile);
        error_set(error, "cannot read %s: %s", path, os_error_text(status));
    }
    free(path);
    return status == 0;
}

// False, with the reason, when the active profile's tier is not known.
static bool describe_profile(struct discovery *discovery, struct daemon *daemon,
                             const json_t *status, struct error *error) {
    const char *id = json_text_at(json_object_get(status, "active_job"), "profile_id");
    discovery_describe(discovery, "penguinburner", "version", json_text_at(status, "version"));
    discovery_describe(discovery, "penguinburner", "profile", id);
    if (!load_profile(daemon, id, error))
        return false;
    json_t *profile = json_loads(unicode_skip_bom(daemon->profile.data), 0, NULL);
    const char *tier = json_text_at(profile, "generated_profile_tier"),
               *required = discovery->options.required_tier;
    discovery_describe(discovery, "penguinburner", "tier", tier);
    bool ok = !required || string_equal(tier, required) ||
              FAIL(error, "the active profile, %s, has %s%s", id,
                   tier ? "the tier " : "no tier that can be read", tier ? tier : "");
    json_decref(profile);
    return ok;
}

// With NVML there too, these channels are a second view of its gpu0, which is counted once.
static void add_channels(struct discovery *discovery, struct probe *probe, const char *socket) {
    bool has_nvml = json_object_get(discovery->devices, "gpu0");
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++)
        discovery_add_channel(discovery, probe, has_nvml ? "penguinburner" : "gpu0",
                              FIELDS[i].quantity, socket)
            ->component = COMPONENT_GPU;
    discovery_add_channel(discovery, probe, "penguinburner", "request_ms", socket);
    discovery_add_channel(discovery, probe, "penguinburner", "unix_s", socket)->kind =
        CHANNEL_COUNTER;
    discovery_add_channel(discovery, probe, "penguinburner", "unix_nanos", socket)->kind =
        CHANNEL_COUNTER;
    probe->channels.items[POWER].rail = string_copy("gpu0");
    probe->channels.items[THROTTLE].kind = CHANNEL_MASK;
    probe->channels.items[THROTTLE].bits = has_nvml ? NULL : string_copy("nvidia");
}

static void discover(struct discovery *discovery) {
    const char *asked = discovery->options.penguinburner_socket,
               *required = discovery->options.required_tier;
    struct sysfs_text usual = sysfs_root(discovery, "/run/penguin-burnerd.sock");
    if (!asked && !required && !os_exists(usual.text))
        return;
    struct daemon *daemon = alloc_zeroed(1, sizeof *daemon);
    struct probe *probe = discovery_add_probe(discovery, "penguinburner");
    *daemon = (struct daemon){probe, string_copy(asked && *asked ? asked : usual.text), {.fd = -1}};
    probe->log_name = "raw/telemetry.jsonl";
    probe->state = daemon;
    probe->read = read_telemetry;
    probe->snapshot = take_snapshots;
    probe->close = close_daemon;
    add_channels(discovery, probe, daemon->socket);

    struct error error;
    json_t *status = ask_once(daemon, STATUS, &error);
    if (!status)
        discovery_add_absence(discovery, COMPONENT_NONE, "PenguinBurner", error.message,
                              "start its daemon, and run infermeter as the user that it serves");
    if (!(status && describe_profile(discovery, daemon, status, &error)) && required)
        DISCOVERY_REFUSE(discovery, "--require-tier %s: %s", required, error.message);
    json_decref(status);
}

const struct source source_penguinburner = {"penguinburner", SOURCE_USER, discover};
