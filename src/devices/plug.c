#include "devices/plug.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"

enum { MOST_OUTLETS = 64 };

bool plug_is_url(const char *meter) {
    return word_is_listed(meter, strcspn(meter, ":"), "http https") &&
           string_starts(meter + strcspn(meter, ":"), "://");
}

// No command starts as "admin:", "htp:", "192.168.1.50" or "plug.local" do. "C:" may be a drive.
bool plug_is_bad_address(const char *meter) {
    const char *start = string_skip_blanks(meter);
    char *name = string_slice(start, strcspn(start, ":/?= \t\"'$(\\"));
    size_t length = strlen(name);
    bool is_address = (length > 1 && start[length] == ':') || string_ends(name, ".local") ||
                      (length >= strlen("1.1.1.1") && strspn(name, DIGITS ".") == length);
    free(name);
    return is_address && !plug_is_url(meter);
}

// A percent sign that starts no escape stands for itself.
static char *decode(const char *start, size_t length) {
    struct text out = {0};
    for (size_t i = 0; i < length; i++) {
        char byte = start[i];
        if (byte == '%' && i + 2 < length && isxdigit((unsigned char)start[i + 1]) &&
            isxdigit((unsigned char)start[i + 2])) {
            byte = (char)strtol((char[]){start[i + 1], start[i + 2], '\0'}, NULL, 16);
            i += 2;
        }
        text_add_bytes(&out, &byte, 1);
    }
    return text_take(&out);
}

// Where "?name=" or "&name=" starts, or NULL.
static char *find_parameter(const char *url, const char *name) {
    for (char *at = strchr(url, '?'); at; at = strchr(at + 1, '&')) {
        const char *rest = string_after(at + 1, name);
        if (rest && *rest == '=')
            return at;
    }
    return NULL;
}

static char *parameter_value(const char *parameter) {
    const char *value = strchr(parameter, '=') + 1;
    return decode(value, strcspn(value, "&"));
}

// The bytes that this frees are zeroed, since the URL may be the one that `ps` shows.
static void cut(char *from, const char *to) {
    size_t kept = strlen(to) + 1, freed = (size_t)(to - from);
    memmove(from, to, kept);
    memset(from + kept, 0, freed);
}

char *plug_take_password(char *url) {
    char *password = NULL;
    for (char *at; (at = find_parameter(url, "password"));) {
        string_replace(&password, parameter_value(at));
        const char *end = at + 1 + strcspn(at + 1, "&");
        cut(at + (*end == '&'), end + (*end == '&'));
    }

    // People do not escape a password, so it may hold any of / ? # @.
    char *login = strstr(url, "://") + 3, *end = strrchr(login, '@');
    char *colon = end ? memchr(login, ':', (size_t)(end - login)) : NULL;
    if (colon) {
        string_replace(&password, decode(colon + 1, (size_t)(end - colon - 1)));
        cut(colon, end);
    }
    return password;
}

// A path of the plug's own is dropped, so that no command in it is ever sent.
static size_t root_length(const char *host) {
    size_t end = strcspn(host, "?#"), length = strcspn(host, "/?#");
    while (length < end) {
        size_t name_length = strcspn(host + length + 1, "/?#");
        if (!name_length ||
            word_is_listed(host + length + 1, name_length, "rpc status shelly meter relay cm"))
            break;
        length += 1 + name_length;
    }
    return length;
}

bool plug_address_parse(const char *url, struct plug_address *address, struct error *error) {
    const char *login = strstr(url, "://") + 3, *at = strrchr(login, '@');
    const char *host = at ? at + 1 : login;
    const char *user = find_parameter(host, "user"), *id = find_parameter(host, "id");
    *address = (struct plug_address){
        string_format("%.*s%.*s", (int)(login - url), url, (int)root_length(host), host),
        string_copy("admin"), PLUG_ONLY_OUTLET};

    if (at > login)
        string_replace(&address->user, decode(login, (size_t)(at - login)));
    else if (user)
        string_replace(&address->user, parameter_value(user));
    if (strcspn(host, ":/?#") == 0)
        return FAIL(error, "the URL names no host");
    if (!id)
        return true;

    char *text = parameter_value(id);
    double outlet;
    bool ok = parse_count(text, &outlet) && outlet < MOST_OUTLETS;
    free(text);
    address->outlet = ok ? (int)outlet : 0;
    return ok || FAIL(error, "id= takes the number of an outlet, from 0");
}

void plug_address_free(struct plug_address *address) {
    free(address->root);
    free(address->user);
}

static void add_parameter(struct text *url, const char *name, const char *value) {
    text_addf(url, "&%s=", name);
    for (const unsigned char *at = (const unsigned char *)value; *at; at++)
        text_addf(url, *at < 128 && isalnum(*at) ? "%c" : "%%%02X", *at);
}

char *plug_query(const struct plug_address *address, enum plug_kind kind, int outlet,
                 const char *password) {
    static const char *const paths[PLUG_KINDS] = {"/rpc/Switch.GetStatus", "/rpc/PM1.GetStatus",
                                                  "/status", "/cm?cmnd=Status%2010"};
    struct text url = {0};
    text_addf(&url, "%s%s", address->root, paths[kind]);
    if (kind == PLUG_SHELLY_SWITCH || kind == PLUG_SHELLY_PM)
        text_addf(&url, "?id=%d", outlet);

    if (kind == PLUG_TASMOTA && password) {
        add_parameter(&url, "user", address->user);
        add_parameter(&url, "password", password);
    }
    return url.data;
}

static double watts_of(const json_t *number) {
    return json_is_number(number) ? json_number_value(number) : NAN;
}

double plug_watts(const json_t *reply, enum plug_kind kind, int outlet) {
    if (kind == PLUG_SHELLY_GEN1) {
        const json_t *meter = json_array_get(json_object_get(reply, "meters"), (size_t)outlet);
        bool is_invalid = json_is_false(json_object_get(meter, "is_valid"));
        return is_invalid ? NAN : json_number_at(meter, "power");
    }

    if (kind == PLUG_TASMOTA) {
        const json_t *energy = json_object_get(json_object_get(reply, "StatusSNS"), "ENERGY");
        const json_t *power = json_object_get(energy, "Power");
        bool is_single = outlet == 0 && !json_is_array(power);
        return watts_of(is_single ? power : json_array_get(power, (size_t)outlet));
    }

    bool is_its_own = json_integer_value(json_object_get(reply, "id")) == outlet;
    return is_its_own ? json_number_at(reply, "apower") : NAN;
}
