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
    char *socket;
    struct link link; // the reading thread's
    struct text profile;
};

// Returns the reply's result. After a failure it hangs up, so that no late reply is misread.
static json_t *ask(const struct daemon *daemon, struct link *link, const char *request,
                   struct error *error) {
    int status = UV_ECONNRESET;
    if (link->fd >= 0)
        status = os_socket_ask(link->fd, request, TIMEOUT_NS, &link->reply);
    if (status == UV_ECONNRESET) { // a daemon may close after each reply
        os_close_and_clear(&link->fd);
        status = link->fd = os_socket_connect(daemon->socket);
        if (link->fd >= 0)
            status = os_socket_ask(link->fd, request, TIMEOUT_NS, &link->reply);
    }

    json_t *reply = status == 0 ? json_loads(link->reply.data, 0, NULL) : NULL;
    json_t *result =
        json_true_at(reply, "ok") ? json_incref(json_object_get(reply, "result")) : NULL;
    if (!result) {
        const char *said = status < 0 ? os_error_text(status) : json_text_at(reply, "error");
        error_set(error, "%s: %s", daemon->socket, said ? said : "the reply is not understood");
        os_close_and_clear(&link->fd);
    }

    json_decref(reply);
    return result;
}

static json_t *ask_once(const struct daemon *daemon, const char *request, struct error *error) {
    struct link link = {.fd = -1};
    json_t *result = ask(daemon, &link, request, error);
    os_close(link.fd);
    free(link.reply.data);
    return result;
}

static bool read_telemetry(struct probe *probe, double *values) {
    struct daemon *daemon = probe->state;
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
    probe_log(probe, daemon->link.reply.data, daemon->link.reply.length);
    json_decref(result);
    return true;
}

static void take_snapshots(struct probe *probe, const char *moment, struct snapshots *snapshots) {
    static const char *const requests[][2] = {{"status", STATUS}, {"curve", CURVE}};
    const struct daemon *daemon = probe->state;
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        json_t *result = ask_once(daemon, requests[i][1], &(struct error){""});
        if (!result)
            break;
        char *name = string_format("%s-%s.json", requests[i][0], moment);
        json_add_document(snapshots_add(snapshots, name), result);
    }

    if (daemon->profile.length && string_equal(moment, "before"))
        text_add_bytes(snapshots_add(snapshots, string_copy("profile.json")), daemon->profile.data,
                       daemon->profile.length);
}

static void close_daemon(struct probe *probe) {
    struct daemon *daemon = probe->state;
    os_close(daemon->link.fd);
    free(daemon->link.reply.data);
    free(daemon->profile.data);
    free(daemon->socket);
}

static bool load_profile(struct daemon *daemon, const char *id, struct error *error) {
    if (!id || !*id || strchr(id, '/'))
        return FAIL(error, "no profile is active");

    const char *home = getenv("HOME");
    const char *path = scratch_format(
        "%s/.config/PenguinBurner/auto-uv-profiles/auto-uv-profile-%s.json", home ? home : "", id);
    int status = os_read_file(path, 1 << 20, &daemon->profile);
    if (status < 0) {
        text_clear(&daemon->profile);
        error_set(error, "cannot read %s: %s", path, os_error_text(status));
    }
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
static void add_channels(struct probe *probe, const char *socket) {
    bool has_nvml = json_object_get(probe->discovery->devices, "gpu0");
    const char *gpu = has_nvml ? "penguinburner" : "gpu0";
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++)
        probe_add_channel(probe, gpu, FIELDS[i].quantity, COMPONENT_GPU, socket);
    probe_add_channel(probe, "penguinburner", "request_ms", COMPONENT_NONE, socket);
    probe_add_channel(probe, "penguinburner", "unix_s", COMPONENT_NONE, socket);
    probe_add_channel(probe, "penguinburner", "unix_nanos", COMPONENT_NONE, socket);

    struct channel *channels = probe->channels.items;
    channels[UNIX_SECONDS].kind = channels[UNIX_NANOS].kind = CHANNEL_COUNTER;
    channels[POWER].rail = string_copy("gpu0");
    channels[THROTTLE].kind = CHANNEL_MASK;
    channels[THROTTLE].bits = has_nvml ? NULL : string_copy("nvidia");
}

static void discover(struct discovery *discovery) {
    const char *asked = discovery->options.penguinburner_socket;
    const char *required = discovery->options.required_tier;
    const char *usual = sysfs_root(discovery, "/run/penguin-burnerd.sock");
    if (!asked && !required && !os_exists(usual))
        return;

    struct daemon *daemon = alloc_bytes(sizeof *daemon);
    *daemon = (struct daemon){string_copy(asked && *asked ? asked : usual), {.fd = -1}};
    struct probe *probe = discovery_add_probe(
        discovery,
        (struct probe){"penguinburner", .log_name = "raw/telemetry.jsonl", .state = daemon,
                       .read = read_telemetry, .snapshot = take_snapshots, .close = close_daemon});
    add_channels(probe, daemon->socket);

    struct error error;
    json_t *status = ask_once(daemon, STATUS, &error);
    if (!status)
        discovery_add_absence(discovery, COMPONENT_NONE, "PenguinBurner", error.message,
                              "start its daemon, and run infermeter as the user that it serves");
    if (!(status && describe_profile(discovery, daemon, status, &error)) && required)
        error_set(&discovery->refusal, "--require-tier %s: %s", required, error.message);
    json_decref(status);
}

const struct source source_penguinburner = {"penguinburner", SOURCE_USER, discover};
