#include "sources/pdh_probe.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/stats.h"

struct visit {
    const struct pdh_reader *reader;
    struct strings *found, repeated;
    struct numbers first_values; // of those in `found`
    double *values;
};

// _Total adds up rails that contain each other. Two of one name could not be told apart later,
// which is harmless only if they are one counter, as when each die repeats its package's.
static void note_instance(void *context, const char *instance, double value) {
    struct visit *visit = context;
    if (isnan(visit->reader->convert(value)) || string_equal(instance, "_Total"))
        return;

    for (size_t i = 0; i < visit->first_values.count; i++) {
        if (!string_equal(visit->found->items[i], instance))
            continue;
        if (fabs(value - visit->first_values.items[i]) > 1e-4 * value)
            strings_add(&visit->repeated, instance);
        return;
    }
    strings_add(visit->found, instance);
    ARRAY_PUSH(&visit->first_values, value);
}

struct pdh_reader *pdh_reader_open(const struct pdh_api *api, const char *path, bool is_rate,
                                   double (*convert)(double value), struct strings *instances) {
    struct pdh_counter *counter = api->open(path, is_rate);
    if (!counter)
        return NULL;
    struct pdh_reader *reader = alloc_zeroed(1, sizeof *reader);
    *reader = (struct pdh_reader){api, path, counter, convert};
    struct strings found = {0};
    struct visit visit = {reader, &found};
    api->read(counter, note_instance, &visit);
    for (size_t i = 0; i < found.count; i++)
        if (!strings_contain(&visit.repeated, found.items[i]))
            strings_add(instances, found.items[i]);
    strings_sort_natural(instances);
    free(visit.first_values.items);
    strings_free(&visit.repeated);
    strings_free(&found);
    return reader;
}

static void note_value(void *context, const char *instance, double value) {
    const struct visit *visit = context;
    for (size_t i = 0; i < visit->reader->instances.count; i++)
        if (string_equal(instance, visit->reader->instances.items[i]))
            visit->values[i] = visit->reader->convert(value);
}

bool pdh_reader_read(void *state, double *values) {
    const struct pdh_reader *reader = state;
    reader->api->read(reader->counter, note_value, &(struct visit){reader, .values = values});
    return true;
}

void pdh_reader_close(void *state) {
    struct pdh_reader *reader = state;
    if (!reader)
        return;
    reader->api->close(reader->counter);
    strings_free(&reader->instances);
    free(reader);
}

struct probe *pdh_add_probe(struct discovery *discovery, const char *name,
                            struct pdh_reader *reader) {
    struct probe *probe = discovery_add_probe(discovery, name);
    probe->state = reader;
    probe->read = pdh_reader_read;
    probe->close = pdh_reader_close;
    return probe;
}

struct channel *pdh_add_channel(struct discovery *discovery, struct probe *probe,
                                const char *instance, const char *device, const char *quantity) {
    struct pdh_reader *reader = probe->state;
    int star = (int)strcspn(reader->path, "*");
    char *origin = string_format("%.*s%s%s", star, reader->path, instance, reader->path + star + 1);
    strings_add(&reader->instances, instance);
    struct channel *channel = discovery_add_channel(discovery, probe, device, quantity, origin);
    free(origin);
    return channel;
}
