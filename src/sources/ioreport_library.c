#include "sources/ioreport_library.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "sources/apple.h"

enum { UTF8 = 0x08000100 };

// Any object of CoreFoundation. What a function named Create or Copy returns must be released.
typedef void *object;

struct functions {
    void (*release)(object);
    object (*create_string)(object allocator, const char *text, uint32_t encoding);
    unsigned char (*get_string)(object, char *text, long size, uint32_t encoding);
    object (*copy_dictionary)(object allocator, long capacity, object);
    object (*get_value)(object dictionary, object key);
    void (*set_value)(object dictionary, object key, object value);
    object (*copy_array)(object allocator, long capacity, object);
    long (*count_items)(object array);
    object (*get_item)(object array, long index);
    void (*remove_item)(object array, long index);

    object (*copy_channels)(uint64_t, uint64_t);
    object (*create_subscription)(object, object wanted, object *granted, uint64_t, object);
    object (*create_samples)(object subscription, object channels, object);
    object (*get_group)(object channel);
    object (*get_name)(object channel);
    object (*get_unit)(object channel);
    int64_t (*get_integer)(object channel, int32_t);
    int32_t (*count_states)(object channel);
    object (*get_state_name)(object channel, int32_t index);
    int64_t (*get_state_ticks)(object channel, int32_t index);
};

#define AT(member) offsetof(struct functions, member)

static const struct os_symbol SYMBOLS[] = {
    {"CFRelease", AT(release)},
    {"CFStringCreateWithCString", AT(create_string)},
    {"CFStringGetCString", AT(get_string)},
    {"CFDictionaryCreateMutableCopy", AT(copy_dictionary)},
    {"CFDictionaryGetValue", AT(get_value)},
    {"CFDictionarySetValue", AT(set_value)},
    {"CFArrayCreateMutableCopy", AT(copy_array)},
    {"CFArrayGetCount", AT(count_items)},
    {"CFArrayGetValueAtIndex", AT(get_item)},
    {"CFArrayRemoveValueAtIndex", AT(remove_item)},
    {"IOReportCopyAllChannels", AT(copy_channels)},
    {"IOReportCreateSubscription", AT(create_subscription)},
    {"IOReportCreateSamples", AT(create_samples)},
    {"IOReportChannelGetGroup", AT(get_group)},
    {"IOReportChannelGetChannelName", AT(get_name)},
    {"IOReportChannelGetUnitLabel", AT(get_unit)},
    {"IOReportSimpleGetIntegerValue", AT(get_integer)},
    {"IOReportStateGetCount", AT(count_states)},
    {"IOReportStateGetNameForIndex", AT(get_state_name)},
    {"IOReportStateGetResidency", AT(get_state_ticks)},
};

struct ioreport {
    struct functions call;
    object list_key; // under which a dictionary has its array of channels
    object channels, granted, subscription;
    long channel_count;
};

struct label {
    char text[64];
};

static struct label label_of(const struct ioreport *report, object string) {
    struct label label;
    if (!string || !report->call.get_string(string, label.text, sizeof label.text, UTF8))
        *label.text = '\0';
    return label;
}

// "ANE", "ANE0" and "ANE0_1" are whole blocks, and "ANE0_SRAM" is not.
static bool is_block(const char *name, const char *block) {
    const char *number = string_after(name, block);
    return number && !number[strspn(number, DIGITS "_")];
}

// Hundreds of other channels repeat these joules, core by core. So does GPU0.
static enum ioreport_quantity quantity_of(const struct ioreport *report, object channel) {
    struct label group = label_of(report, report->call.get_group(channel));
    struct label label = label_of(report, report->call.get_name(channel));
    const char *die = string_after(label.text, "DIE_");
    const char *name = die ? die + strspn(die, DIGITS "_") : label.text;

    if (string_equal(group.text, "GPU Stats") && string_equal(name, "GPUPH"))
        return IOREPORT_GPU_BUSY_TICKS;
    if (!string_equal(group.text, "Energy Model"))
        return IOREPORT_QUANTITIES;

    if (string_equal(name, "CPU Energy"))
        return IOREPORT_CPU_J;
    if (string_equal(label.text, "GPU Energy"))
        return IOREPORT_GPU_J;
    if (is_block(name, "ANE"))
        return IOREPORT_ANE_J;
    return is_block(name, "DRAM") ? IOREPORT_DRAM_J : IOREPORT_QUANTITIES;
}

static object list_in(const struct ioreport *report, object dictionary) {
    return dictionary ? report->call.get_value(dictionary, report->list_key) : NULL;
}

static void release(const struct ioreport *report, object owned) {
    if (owned)
        report->call.release(owned);
}

// A sample's cost grows with its channels, so only the wanted ones are kept.
static void choose_channels(struct ioreport *report, object all, enum ioreport_quantity first,
                            enum ioreport_quantity last) {
    const struct functions *call = &report->call;
    object list = call->copy_array(NULL, 0, list_in(report, all));
    for (long i = call->count_items(list); i-- > 0;) {
        enum ioreport_quantity quantity = quantity_of(report, call->get_item(list, i));
        if (quantity < first || quantity > last)
            call->remove_item(list, i);
    }

    report->channel_count = call->count_items(list);
    report->channels = call->copy_dictionary(NULL, 0, all);
    call->set_value(report->channels, report->list_key, list);
    release(report, list);
}

struct ioreport *ioreport_open(struct discovery *discovery, enum ioreport_quantity first,
                               enum ioreport_quantity last) {
    struct functions call;
    if (!apple_load(discovery, "/usr/lib/libIOReport.dylib", SYMBOLS, COUNT_OF(SYMBOLS), &call))
        return NULL;

    struct ioreport *report = alloc_bytes(sizeof *report);
    *report = (struct ioreport){call, call.create_string(NULL, "IOReportChannels", UTF8)};
    object all = call.copy_channels(0, 0);
    if (list_in(report, all))
        choose_channels(report, all, first, last);
    release(report, all);

    if (report->channel_count)
        report->subscription =
            call.create_subscription(NULL, report->channels, &report->granted, 0, NULL);
    if (report->subscription)
        return report;

    ioreport_close(report);
    return NULL;
}

// NaN in a unit that we do not know, and for the negative number that marks a failed read.
static double joules_of(const struct ioreport *report, object channel) {
    static const struct {
        const char *name;
        double joules;
    } units[] = {{"mJ", 1e-3}, {"uJ", 1e-6}, {"nJ", 1e-9}};

    struct label unit = label_of(report, report->call.get_unit(channel));
    int64_t count = report->call.get_integer(channel, 0);
    for (size_t i = 0; count >= 0 && i < COUNT_OF(units); i++)
        if (string_equal(string_trim(unit.text), units[i].name))
            return (double)count * units[i].joules;
    return NAN;
}

static void add_states(const struct ioreport *report, object channel, double *totals) {
    for (int32_t i = 0; i < report->call.count_states(channel); i++) {
        struct label state = label_of(report, report->call.get_state_name(channel, i));
        double ticks = (double)report->call.get_state_ticks(channel, i);
        totals[IOREPORT_GPU_ALL_TICKS] += ticks;
        if (!string_is_listed(state.text, "off idle down"))
            totals[IOREPORT_GPU_BUSY_TICKS] += ticks;
    }
}

struct ioreport_sample ioreport_read(const struct ioreport *report) {
    struct ioreport_sample sample = {{0}};
    bool is_present[IOREPORT_QUANTITIES + 1] = {false};
    object samples = report->call.create_samples(report->subscription, report->channels, NULL);
    object list = list_in(report, samples);

    // A sum that lacked one die would look like a fall, and then like a burst.
    bool is_whole = list && report->call.count_items(list) == report->channel_count;
    for (long i = 0; is_whole && i < report->channel_count; i++) {
        object channel = report->call.get_item(list, i);
        enum ioreport_quantity quantity = quantity_of(report, channel);
        is_present[quantity] = true;
        if (quantity == IOREPORT_GPU_BUSY_TICKS)
            add_states(report, channel, sample.totals);
        else if (quantity <= IOREPORT_GPU_J)
            sample.totals[quantity] += joules_of(report, channel);
    }
    release(report, samples);

    is_present[IOREPORT_GPU_ALL_TICKS] = is_present[IOREPORT_GPU_BUSY_TICKS];
    for (size_t i = 0; i < IOREPORT_QUANTITIES; i++)
        if (!is_present[i])
            sample.totals[i] = NAN;
    return sample;
}

void ioreport_close(struct ioreport *report) {
    release(report, report->subscription);
    release(report, report->granted);
    release(report, report->channels);
    release(report, report->list_key);
    free(report);
}
