// Wall power from a smart plug, which is asked over HTTP.
#include "devices/plug.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/units.h"
#include "os/clock.h"
#include "os/curl.h"
#include "sources/source.h"

// A plug has a new value about once a second, and a small processor on Wi-Fi.
static const int64_t PERIOD_NS = 500 * MS;
enum { TIMEOUT_MS = 5000, WAIT_MS = 50, LONGEST_REPLY_BYTES = 1 << 16, LOG_LIMIT_BYTES = 16 << 20 };
enum { HTTP_OK = 200, HTTP_UNAUTHORIZED = 401, HTTP_FORBIDDEN = 403 };

// One handle serves every request, so that it keeps its connection and the digest's nonce.
struct plug {
    struct os_curl curl;
    CURLM *multi;
    CURL *handle;
    struct plug_address address;
    const char *password; // or NULL
    enum plug_kind kind;
    int outlet;

    bool is_asking;
    int64_t asked_ns;
    struct text reply; // never logged, since it may name the network and the device
    CURLcode result;
    long status;
};

static size_t keep_reply(const char *bytes, size_t size, size_t length, void *context) {
    struct text *reply = context;
    (void)size;
    if (reply->length + length > LONGEST_REPLY_BYTES)
        return 0;
    text_add_bytes(reply, bytes, length);
    return length;
}

static void set_query(struct plug *plug, enum plug_kind kind, int outlet) {
    char *url = plug_query(&plug->address, kind, outlet, plug->password);
    plug->curl.easy_setopt(plug->handle, CURLOPT_URL, url);
    plug->kind = kind;
    plug->outlet = outlet;
    free(url);
}

// Starts a request unless one is open, and waits briefly. True once it has ended.
static bool advance(struct plug *plug) {
    const struct os_curl *curl = &plug->curl;
    if (plug->is_asking) {
        curl->multi_wait(plug->multi, NULL, 0, WAIT_MS, NULL);
    } else {
        text_clear(&plug->reply);
        plug->asked_ns = os_now_ns();
        curl->multi_add_handle(plug->multi, plug->handle);
    }

    curl->multi_perform(plug->multi, &(int){0});
    const CURLMsg *message = curl->multi_info_read(plug->multi, &(int){0});
    plug->is_asking = !message;
    if (!message)
        return false;

    plug->result = message->data.result;
    curl->easy_getinfo(plug->handle, CURLINFO_RESPONSE_CODE, &plug->status);
    curl->multi_remove_handle(plug->multi, plug->handle);
    return true;
}

static double replied_watts(const struct plug *plug, int outlet) {
    if (plug->result != CURLE_OK || plug->status != HTTP_OK)
        return NAN;

    json_t *reply = json_loadb(plug->reply.data, plug->reply.length, 0, NULL);
    double watts = plug_watts(reply, plug->kind, outlet);
    json_decref(reply);
    return watts;
}

static void log_failure(struct probe *probe, const struct plug *plug) {
    char *line = string_format("%s no reading: %s, HTTP status %ld\n", show_utc(os_wall_ns()).text,
                               plug->curl.easy_strerror(plug->result), plug->status);
    probe_log(probe, line, strlen(line));
    free(line);
}

// A request that fails gives an empty row, and the next one is made all the same.
static bool read_plug(struct probe *probe, double *values) {
    struct plug *plug = probe->state;
    if (!plug->is_asking && os_now_ns() < plug->asked_ns + PERIOD_NS) {
        uv_sleep(WAIT_MS);
        return false;
    }
    if (!advance(plug))
        return false;

    values[0] = replied_watts(plug, plug->outlet);
    if (isnan(values[0]))
        log_failure(probe, plug);
    return true;
}

static void close_plug(struct probe *probe) {
    struct plug *plug = probe->state;
    if (plug->handle) {
        plug->curl.multi_remove_handle(plug->multi, plug->handle);
        plug->curl.easy_cleanup(plug->handle);
        plug->curl.multi_cleanup(plug->multi);
    }
    plug_address_free(&plug->address);
    free(plug->reply.data);
}

// It follows no redirection and uses no proxy, so the password goes to the plug alone.
static void open_handle(struct plug *plug) {
    const struct os_curl *curl = &plug->curl;
    CURL *handle = plug->handle = curl->easy_init();
    plug->multi = curl->multi_init();
    curl->easy_setopt(handle, CURLOPT_NOPROXY, "*");
    curl->easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl->easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)TIMEOUT_MS);
    curl->easy_setopt(handle, CURLOPT_WRITEFUNCTION, keep_reply);
    curl->easy_setopt(handle, CURLOPT_WRITEDATA, &plug->reply);
    // Tasmota may answer only what seems to come from its own page.
    curl->easy_setopt(handle, CURLOPT_REFERER, scratch_format("%s/", plug->address.root));

    if (plug->password) {
        curl->easy_setopt(handle, CURLOPT_HTTPAUTH, CURLAUTH_BASIC | CURLAUTH_DIGEST);
        curl->easy_setopt(handle, CURLOPT_USERNAME, plug->address.user);
        curl->easy_setopt(handle, CURLOPT_PASSWORD, plug->password);
    }
}

static bool has_power(struct plug *plug, enum plug_kind kind, int outlet) {
    set_query(plug, kind, outlet);
    while (!advance(plug)) {
    }
    return !isnan(replied_watts(plug, outlet));
}

// Older Tasmota says so with status 200.
static bool was_refused(const struct plug *plug) {
    return plug->status == HTTP_UNAUTHORIZED || plug->status == HTTP_FORBIDDEN ||
           strstr(plug->reply.data, "Need user=");
}

static bool find_kind(struct plug *plug, struct error *error) {
    const char *root = plug->address.root;
    int outlet = plug->address.outlet == PLUG_ONLY_OUTLET ? 0 : plug->address.outlet;
    bool is_locked = false;
    for (enum plug_kind kind = 0; kind < PLUG_KINDS; kind++) {
        if (has_power(plug, kind, outlet))
            return true;
        if (plug->status == 0)
            return FAIL(error, "cannot reach %s: %s", root, plug->curl.easy_strerror(plug->result));
        is_locked |= was_refused(plug);
    }

    if (is_locked && plug->password)
        return FAIL(error, "%s refused the user or the password", root);
    if (is_locked)
        return FAIL(error, "%s needs a password; set " PLUG_PASSWORD_VARIABLE " to it", root);
    return FAIL(error, "%s gives no power%s, as a Shelly or a Tasmota plug would", root,
                outlet ? " for that outlet" : "");
}

// The first of several outlets may well feed something else.
static bool check_outlet(struct plug *plug, struct error *error) {
    if (plug->address.outlet != PLUG_ONLY_OUTLET)
        return true;

    bool has_second = has_power(plug, plug->kind, 1);
    set_query(plug, plug->kind, 0);
    return !has_second ||
           FAIL(error, "%s has several outlets; end the URL with /?id=0, /?id=1 or so to name one",
                plug->address.root);
}

static void discover(struct discovery *discovery) {
    const char *url = discovery->options.meter_command;
    if (!url || !plug_is_url(url))
        return;

    struct plug *plug = alloc_zeroed(1, sizeof *plug);
    struct probe *probe = discovery_add_probe(
        discovery, (struct probe){"meter", .is_stream = true, .log_name = "raw/meter.log",
                                  .log_limit_bytes = LOG_LIMIT_BYTES, .state = plug,
                                  .read = read_plug, .close = close_plug});
    const char *password = getenv(PLUG_PASSWORD_VARIABLE);
    plug->password = password && *password ? password : NULL;

    struct error error;
    bool ok = plug_address_parse(url, &plug->address, &error) &&
              os_curl_load(&plug->curl, "a URL", &error);
    if (ok)
        open_handle(plug);
    if (!ok || !find_kind(plug, &error) || !check_outlet(plug, &error)) {
        error_set(&discovery->refusal, "--meter: %s", error.message);
        return;
    }

    plug->asked_ns = 0;
    channel_make_rail(probe_add_channel(probe, "wall", "power_w", COMPONENT_SYSTEM, "--meter"));
}

const struct source source_plug = {"meter", SOURCE_USER, discover};
