// A stand-in for IOReport, IOKit and CoreFoundation on a Mac with two dies. Of the simulated load,
// the CPU draws 30%, the GPU 60% and the memory 10%. The GPU is off below 15 W. The whole Mac draws
// 5 W more. Variables change it:
//
//   APPLE_BATCH_S     the mJ counters are published about this often, each time with a trailer
//   APPLE_FROZEN      a file; while it exists they stand still, and never make up for it
//   APPLE_GPU_FROZEN  if set, the GPU's counter stands still
//   APPLE_PRESSURE    the level of thermal pressure
//
// Objects count their references, so that the sanitizers see a leak or a second release.
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "load.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define COUNT(array) (sizeof(array) / sizeof *(array))

// A string, a channel, an array, or a dictionary with one value.
struct object {
    int references;
    const char *text;
    const struct channel *channel;
    int64_t value, off_ticks;
    long count;
    struct object *items[32];
};

static const struct channel {
    struct object group, name, unit;
    double share;
} CHANNELS[] = {
#define ENERGY(name, unit, share)                                                                  \
    { {.text = "Energy Model"}, {.text = (name)}, {.text = (unit)}, share }
    ENERGY("DIE_0_EACC_CPU0", "mJ", 0.1),
    ENERGY("DIE_0_PACC0_CPU", "mJ", 0.1),
    ENERGY("DIE_0_CPU Energy", "mJ", 0.2),
    ENERGY("DIE_1_CPU Energy", "mJ", 0.1),
    ENERGY("GPU0_0", "mJ", 0.6),
    ENERGY("ANE0_0", "mJ", 0),
    ENERGY("ANE0_SRAM", "mJ", 0.1),
    ENERGY("DRAM0_0", "mJ", 0.05),
    ENERGY("DRAM0_1", "uJ ", 0.05),
    ENERGY("GPU Energy", "nJ", 0.6),
    {{.text = "AMC Stats"}, {.text = "DRAM"}, {.text = "mJ"}, 1},
    {{.text = "GPU Stats"}, {.text = "GPUPH"}},
};

static double setting(const char *name) {
    const char *text = getenv(name);
    return text ? strtod(text, NULL) : 0;
}

static struct object *create(struct object model) {
    struct object *object = malloc(sizeof *object);
    *object = model;
    object->references = 1;
    for (long i = 0; i < object->count; i++)
        object->items[i]->references++;
    return object;
}

// NOLINTNEXTLINE(misc-no-recursion): three levels deep
void CFRelease(void *reference) {
    struct object *object = reference;
    if (--object->references > 0)
        return;
    for (long i = 0; i < object->count; i++)
        CFRelease(object->items[i]);
    free(object);
}

void *CFStringCreateWithCString(void *allocator, const char *text, uint32_t encoding) {
    return allocator || encoding != 0x08000100 ? NULL : create((struct object){.text = text});
}

unsigned char CFStringGetCString(void *string, char *text, long size, uint32_t encoding) {
    return encoding == 0x08000100 &&
           snprintf(text, (size_t)size, "%s", ((struct object *)string)->text) < size;
}

void *CFArrayCreateMutableCopy(void *allocator, long capacity, void *original) {
    return allocator || capacity ? NULL : create(*(struct object *)original);
}

void *CFDictionaryCreateMutableCopy(void *allocator, long capacity, void *original) {
    return CFArrayCreateMutableCopy(allocator, capacity, original);
}

long CFArrayGetCount(void *array) {
    return ((struct object *)array)->count;
}

void *CFArrayGetValueAtIndex(void *array, long index) {
    return ((struct object *)array)->items[index];
}

void CFArrayRemoveValueAtIndex(void *reference, long index) {
    struct object *array = reference;
    CFRelease(array->items[index]);
    for (array->count--; index < array->count; index++)
        array->items[index] = array->items[index + 1];
}

void *CFDictionaryGetValue(void *dictionary, void *key) {
    bool is_known = strcmp(((struct object *)key)->text, "IOReportChannels") == 0;
    return is_known ? CFArrayGetValueAtIndex(dictionary, 0) : NULL;
}

void CFDictionarySetValue(void *dictionary, void *key, void *value) {
    CFRelease(CFDictionaryGetValue(dictionary, key));
    ((struct object *)value)->references++;
    ((struct object *)dictionary)->items[0] = value;
}

static struct object *dictionary_of(struct object *list) {
    struct object *dictionary = create((struct object){.count = 1, .items = {list}});
    CFRelease(list);
    return dictionary;
}

void *IOReportCopyAllChannels(uint64_t a, uint64_t b) {
    struct object *list = create((struct object){0});
    for (size_t i = 0; a + b == 0 && i < COUNT(CHANNELS); i++)
        list->items[list->count++] = create((struct object){.channel = &CHANNELS[i]});
    return dictionary_of(list);
}

void *IOReportCreateSubscription(void *a, void *wanted, void **granted, uint64_t b, void *c) {
    *granted = create(*(struct object *)wanted);
    return a || b || c ? NULL : create((struct object){0});
}

// Batches come at uneven times, and a trailer follows each after 20 ms.
static double published_s(double now_s) {
    double batch_s = setting("APPLE_BATCH_S");
    if (batch_s == 0)
        return now_s;

    double number = floor(now_s / batch_s), at_s = batch_s * (number + 0.2 + 0.2 * sin(number));
    if (at_s > now_s)
        at_s = batch_s * (number - 0.8 + 0.2 * sin(number - 1));
    return at_s + 0.02 <= now_s ? at_s + 0.02 : at_s;
}

// What the batched counters have counted, of the whole load.
static double published_j(void) {
    static double counted_j, last_j;
    const char *frozen = getenv("APPLE_FROZEN");
    double joules = load_at(published_s(monotonic_s())).joules;
    if (!frozen || access(frozen, F_OK) != 0)
        counted_j += joules - last_j;
    last_j = joules;
    return counted_j;
}

// The whole load's joules and the ticks while the GPU was on, and the ticks while it was off.
static struct gpu { double joules, on_ticks, off_ticks, t_s; } advance_gpu(void) {
    static struct gpu gpu;
    double now_s = monotonic_s();
    struct load before = load_at(gpu.t_s), now = load_at(now_s);
    bool is_on = gpu.t_s > 0 && fmax(before.watts, now.watts) >= 15;
    if (is_on && !getenv("APPLE_GPU_FROZEN"))
        gpu.joules += now.joules - before.joules;
    *(is_on ? &gpu.on_ticks : &gpu.off_ticks) += 24e6 * (now_s - gpu.t_s);
    gpu.t_s = now_s;
    return gpu;
}

void *IOReportCreateSamples(void *subscription, void *channels, void *unused) {
    const struct object *wanted = CFArrayGetValueAtIndex(channels, 0);
    bool is_gpu = wanted->items[0]->channel->name.text[0] == 'G';
    struct gpu gpu = is_gpu ? advance_gpu() : (struct gpu){0};
    double joules = is_gpu ? gpu.joules : published_j();

    struct object *list = create((struct object){0});
    for (long i = 0; subscription && !unused && i < wanted->count; i++) {
        const struct channel *channel = wanted->items[i]->channel;
        const char *unit = channel->unit.text, *prefixes = "mun";
        double value = gpu.on_ticks;
        if (unit)
            value = joules * channel->share *
                    pow(1e3, (double)(1 + strchr(prefixes, *unit) - prefixes));
        list->items[list->count++] = create((struct object){
            .channel = channel, .value = (int64_t)value, .off_ticks = (int64_t)gpu.off_ticks});
    }
    return dictionary_of(list);
}

void *IOReportChannelGetGroup(void *object) {
    return (void *)&((struct object *)object)->channel->group;
}

void *IOReportChannelGetChannelName(void *object) {
    return (void *)&((struct object *)object)->channel->name;
}

void *IOReportChannelGetUnitLabel(void *object) {
    return (void *)&((struct object *)object)->channel->unit;
}

int64_t IOReportSimpleGetIntegerValue(void *object, int32_t index) {
    return index ? INT64_MIN : ((struct object *)object)->value;
}

int32_t IOReportStateGetCount(void *object) {
    return ((struct object *)object)->channel->unit.text ? 0 : 2;
}

void *IOReportStateGetNameForIndex(void *object, int32_t index) {
    static struct object names[] = {{.text = "OFF"}, {.text = "P1"}};
    return object ? &names[index] : NULL;
}

int64_t IOReportStateGetResidency(void *object, int32_t index) {
    return index ? ((struct object *)object)->value : ((struct object *)object)->off_ticks;
}

enum { ITERATOR = 1, ENDPOINT, OTHER_SERVICE, TASK, CONNECTION };
static uint32_t next_service;

void *IOServiceMatching(const char *name) {
    return strcmp(name, "AppleSMC") == 0 ? &next_service : NULL;
}

int IOServiceGetMatchingServices(uint32_t port, void *match, uint32_t *iterator) {
    next_service = OTHER_SERVICE;
    *iterator = ITERATOR;
    return port || !match;
}

uint32_t IOIteratorNext(uint32_t iterator) {
    return next_service > iterator ? next_service-- : 0;
}

int IORegistryEntryGetName(uint32_t service, char *name) {
    snprintf(name, 128, "AppleSMC%s", service == ENDPOINT ? "KeysEndpoint" : "");
    return 0;
}

int IOObjectRelease(uint32_t object) {
    return !object;
}

uint32_t mach_task_self(void) {
    return TASK;
}

int IOServiceOpen(uint32_t service, uint32_t task, uint32_t type, uint32_t *connection) {
    *connection = service == ENDPOINT && task == TASK && !type ? CONNECTION : 0;
    return !*connection;
}

int IOServiceClose(uint32_t connection) {
    return connection != CONNECTION;
}

// A name of four letters is a number whose highest byte is the first.
static void put_code(uint8_t *to, const char *name) {
    for (size_t i = 0; i < 4; i++)
        to[3 - i] = (uint8_t)name[i];
}

int IOConnectCallStructMethod(uint32_t connection, uint32_t selector, const void *input,
                              size_t input_size, void *output, size_t *output_size) {
    enum { SIZE = 28, TYPE = 32, RESULT = 40, COMMAND = 42, INDEX = 44, VALUE = 48 };
    const struct {
        const char *name, *type;
        float value;
    } keys[] = {{"#KEY", "ui32"},         {"PSTR", "flt ", (float)load_at(monotonic_s()).watts + 5},
                {"TB0T", "flt ", 99},     {"Te05", "flt ", 48},
                {"Tg0G", "flt ", 55.5F},  {"Tg0H", "flt ", 200},
                {"Tp01", "flt ", 61.25F}, {"Tp02", "flt ", 1.5F},
                {"Tp0P", "ui32", 120}};
    const uint8_t *request = input;
    uint8_t *reply = output, code[4];
    if (connection != CONNECTION || selector != 2 || input_size != 80 || *output_size != 80)
        return 1;

    memset(reply, 0, 80);
    reply[RESULT] = 132; // no such key
    for (size_t i = 0; i < COUNT(keys); i++) {
        put_code(code, keys[i].name);
        if (request[COMMAND] == 8 ? request[INDEX] != i : memcmp(request, code, 4) != 0)
            continue;

        reply[RESULT] = 0;
        if (request[COMMAND] == 8) {
            put_code(reply, keys[i].name);
        } else if (request[COMMAND] == 9) {
            put_code(reply + TYPE, keys[i].type);
            reply[SIZE] = 4;
        } else if (request[COMMAND] == 5 && request[SIZE] == 4) {
            memcpy(reply + VALUE, &keys[i].value, 4);
            reply[VALUE + 3] |= i ? 0 : COUNT(keys);
        }
    }
    return 0;
}

uint32_t notify_register_check(const char *name, int *token) {
    *token = 7;
    return strcmp(name, "com.apple.system.thermalpressurelevel") != 0;
}

uint32_t notify_get_state(int token, uint64_t *state) {
    *state = (uint64_t)setting("APPLE_PRESSURE");
    return token != 7;
}
