// A Mac's temperatures and whole power, from its System Management Controller, and macOS's own
// verdict on the heat. None needs root.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "sources/apple.h"

#define CODE(a, b, c, d) ((uint32_t)(a) << 24 | (uint32_t)(b) << 16 | (uint32_t)(c) << 8 | (d))

enum { SELECTOR = 2, READ_VALUE = 5, READ_NAME = 8, READ_TYPE = 9, MOST_KEYS = 10000 };
// A part that is switched off reads about 0.
static const double LOWEST_C = 10, HIGHEST_C = 150;

// Both the request and the reply.
struct message {
    uint32_t key;
    uint8_t unused[24];
    uint32_t size, type, attributes;
    uint8_t result, status, command;
    uint32_t index;
    uint8_t value[32];
};
_Static_assert(sizeof(struct message) == 80 && offsetof(struct message, command) == 42,
               "as the driver has it");

// Those that return an int return 0 for success.
struct functions {
    void *(*match)(const char *class_name);
    int (*find_services)(uint32_t port, void *match, uint32_t *iterator);
    uint32_t (*next)(uint32_t iterator);
    int (*get_name)(uint32_t service, char *name);
    int (*release)(uint32_t object);
    uint32_t (*own_task)(void);
    int (*open)(uint32_t service, uint32_t task, uint32_t type, uint32_t *connection);
    int (*close)(uint32_t connection);
    int (*ask)(uint32_t connection, uint32_t selector, const void *request, size_t request_size,
               void *reply, size_t *reply_size);
    uint32_t (*watch_state)(const char *name, int *token);
    uint32_t (*get_state)(int token, uint64_t *state);
};

#define AT(member) offsetof(struct functions, member)

static const struct os_symbol SYMBOLS[] = {
    {"IOServiceMatching", AT(match)},
    {"IOServiceGetMatchingServices", AT(find_services)},
    {"IOIteratorNext", AT(next)},
    {"IORegistryEntryGetName", AT(get_name)},
    {"IOObjectRelease", AT(release)},
    {"mach_task_self", AT(own_task)},
    {"IOServiceOpen", AT(open)},
    {"IOServiceClose", AT(close)},
    {"IOConnectCallStructMethod", AT(ask)},
    {"notify_register_check", AT(watch_state)},
    {"notify_get_state", AT(get_state)},
};

struct key {
    uint32_t code;
    size_t column;
};

// The state of each probe.
struct smc {
    struct functions call;
    uint32_t connection; // or 0
    struct {
        ARRAY_OF(struct key);
    } keys;
    int pressure_token;
};

static bool ask(const struct smc *smc, struct message request, struct message *reply) {
    size_t size = sizeof *reply;
    return smc->connection &&
           smc->call.ask(smc->connection, SELECTOR, &request, sizeof request, reply, &size) == 0 &&
           reply->result == 0;
}

static bool is_float(const struct smc *smc, uint32_t key) {
    struct message reply;
    return ask(smc, (struct message){key, .command = READ_TYPE}, &reply) &&
           reply.type == CODE('f', 'l', 't', ' ') && reply.size == sizeof(float);
}

static double read_float(const struct smc *smc, uint32_t key) {
    struct message reply;
    float value = NAN;
    if (ask(smc, (struct message){key, .size = sizeof value, .command = READ_VALUE}, &reply))
        memcpy(&value, reply.value, sizeof value);
    return isfinite(value) ? value : NAN;
}

// It is big-endian, unlike the floats.
static uint32_t count_keys(const struct smc *smc) {
    struct message reply;
    if (!ask(smc, (struct message){CODE('#', 'K', 'E', 'Y'), .size = 4, .command = READ_VALUE},
             &reply))
        return 0;
    return CODE(reply.value[0], reply.value[1], reply.value[2], reply.value[3]);
}

static uint32_t connect_to_keys(const struct functions *call) {
    uint32_t services, connection = 0;
    if (call->find_services(0, call->match("AppleSMC"), &services) != 0)
        return 0;

    for (uint32_t service; !connection && (service = call->next(services));) {
        char name[128];
        if (call->get_name(service, name) == 0 && string_equal(name, "AppleSMCKeysEndpoint"))
            call->open(service, call->own_task(), 0, &connection);
        call->release(service);
    }
    call->release(services);
    return connection;
}

static void close_smc(struct probe *probe) {
    struct smc *smc = probe->state;
    if (smc->connection)
        smc->call.close(smc->connection);
    free(smc->keys.items);
}

static struct probe *add_probe(struct discovery *discovery, const struct functions *call,
                               struct probe probe) {
    struct smc *smc = probe.state = alloc_bytes(sizeof *smc);
    *smc = (struct smc){*call};
    probe.close = close_smc;
    return discovery_add_probe(discovery, probe);
}

static bool read_power(struct probe *probe, double *values) {
    values[0] = read_float(probe->state, CODE('P', 'S', 'T', 'R'));
    return true;
}

static void add_power(struct probe *probe) {
    struct smc *smc = probe->state;
    smc->connection = connect_to_keys(&smc->call);
    if (is_float(smc, CODE('P', 'S', 'T', 'R')))
        channel_make_rail(probe_add_channel(probe, "system", "power_w", COMPONENT_SYSTEM, "SMC"));
}

static bool read_hottest(struct probe *probe, double *values) {
    const struct smc *smc = probe->state;
    for (size_t i = 0; i < smc->keys.count; i++) {
        const struct key *key = &smc->keys.items[i];
        double celsius = read_float(smc, key->code);
        if (celsius > LOWEST_C && celsius < HIGHEST_C)
            values[key->column] = fmax(values[key->column], celsius);
    }
    return true;
}

// The keys differ with the chip. Those of the CPU's cores start with Tp or Te, and the GPU's with
// Tg.
static void add_temperatures(struct probe *probe) {
    struct smc *smc = probe->state;
    smc->connection = connect_to_keys(&smc->call);

    size_t columns[2] = {SIZE_MAX, SIZE_MAX}; // of the CPU and the GPU
    struct message reply;
    for (uint32_t i = 0, count = count_keys(smc); i < count && i < MOST_KEYS; i++) {
        if (!ask(smc, (struct message){.command = READ_NAME, .index = i}, &reply))
            continue;
        const char prefix[] = {(char)(reply.key >> 24), (char)(reply.key >> 16), '\0'};
        if (!string_among(prefix, (const char *const[]){"Tp", "Te", "Tg", NULL}) ||
            !is_float(smc, reply.key))
            continue;

        bool is_gpu = prefix[1] == 'g';
        if (columns[is_gpu] == SIZE_MAX) {
            columns[is_gpu] = probe->channels.count;
            probe_add_channel(probe, is_gpu ? "gpu" : "cpu", "temperature_c",
                              is_gpu ? COMPONENT_GPU : COMPONENT_CPU, "SMC");
        }
        ARRAY_PUSH(&smc->keys, (struct key){reply.key, columns[is_gpu]});
    }

    if (probe->channels.count == 0)
        discovery_add_absence(probe->discovery, COMPONENT_NONE, "temperatures",
                              "the SMC has none that we know, as on Intel and before macOS 14",
                              "watch the thermal pressure instead");
}

// Level 0 is nominal, and each of the four above it has a bit.
static bool read_pressure(struct probe *probe, double *values) {
    const struct smc *smc = probe->state;
    uint64_t level;
    if (smc->call.get_state(smc->pressure_token, &level) == 0 && level <= 4)
        values[0] = (1U << level) >> 1;
    return true;
}

static void add_pressure(struct probe *probe) {
    static const char name[] = "com.apple.system.thermalpressurelevel";
    struct smc *smc = probe->state;
    if (discovery_find_channel(probe->discovery, "chip.thermal_pressure_mask") ||
        smc->call.watch_state(name, &smc->pressure_token) != 0)
        return;

    struct channel *channel =
        probe_add_channel(probe, "chip", "thermal_pressure_mask", COMPONENT_NONE, name);
    channel->kind = CHANNEL_MASK;
    channel->bits = string_copy("macos");
}

static void discover(struct discovery *discovery) {
    struct functions call;
    if (!apple_load(discovery, "/System/Library/Frameworks/IOKit.framework/IOKit", SYMBOLS,
                    COUNT_OF(SYMBOLS), &call))
        return;

    const struct probe power = {"smc-power", 100 * MS, .read = read_power};
    const struct probe heat = {"smc", 500 * MS, .rest_factor = 100, .read = read_hottest};
    const struct probe pressure = {"thermal-pressure", 500 * MS, .read = read_pressure};
    add_power(add_probe(discovery, &call, power));
    add_temperatures(add_probe(discovery, &call, heat));
    add_pressure(add_probe(discovery, &call, pressure));
}

const struct source source_smc = {"smc", SOURCE_DEVICE, discover};
