// Runs the sources, and keeps the probes that they make.
#include "sources/source.h"

#include <stdlib.h>
#include <string.h>

#include "os/file.h"
#include "os/system.h"
#include "recording/appender.h"
#include "sources/list.h"

// Sources discover one at a time, on the main thread.
static struct strings scratch;

void *scratch_keep(void *memory) {
    if (memory)
        strings_add_owned(&scratch, memory);
    return memory;
}

char *scratch_format(const char *format, ...) {
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_addv(&text, format, arguments);
    va_end(arguments);
    return scratch_keep(text_take(&text));
}

const struct channel *discovery_find_channel(const struct discovery *discovery, const char *name) {
    for (size_t i = 0; i < discovery->probes.count; i++) {
        const struct channels *channels = &discovery->probes.items[i]->channels;
        for (size_t j = 0; j < channels->count; j++)
            if (string_equal(channels->items[j].name, name))
                return &channels->items[j];
    }
    return NULL;
}

static bool is_taken(const struct discovery *discovery, const char *name) {
    for (size_t i = 0; i < discovery->probes.count; i++)
        if (string_equal(discovery->probes.items[i]->name, name))
            return true;
    return discovery_find_channel(discovery, name) != NULL;
}

static char *unique_name(const struct discovery *discovery, const char *label, const char *ending) {
    const char *slug = scratch_keep(string_slug(label, '-'));
    const char *name = scratch_format("%s%s", slug, ending);
    for (int number = 2; is_taken(discovery, name); number++)
        name = scratch_format("%s-%d%s", slug, number, ending);
    return string_copy(name);
}

struct probe *discovery_add_probe(struct discovery *discovery, struct probe probe) {
    struct probe *added = alloc_bytes(sizeof *added);
    *added = probe;
    added->name = unique_name(discovery, probe.name, "");
    added->discovery = discovery;
    added->source = discovery->source;
    ARRAY_PUSH(&discovery->probes, added);
    return added;
}

int probe_open(struct probe *probe, const char *path) {
    ARRAY_PUSH(&probe->fds, os_open_read(path));
    return *ARRAY_LAST(&probe->fds);
}

struct channel *probe_add_channel(struct probe *probe, const char *device, const char *quantity,
                                  enum component component, const char *origin) {
    const char *slug = scratch_keep(string_slug(quantity, '_'));
    const char *unrooted = string_after(origin, probe->discovery->options.sysroot);
    struct channel channel = {
        .name = unique_name(probe->discovery, device, scratch_format(".%s", slug)),
        .component = component,
        .origin = string_copy(unrooted ? unrooted : origin)};
    if (string_ends(channel_unit(&channel), "J")) // joules can only be a running total
        channel.kind = CHANNEL_COUNTER;

    ARRAY_PUSH(&probe->channels, channel);
    return ARRAY_LAST(&probe->channels);
}

bool probe_log(struct probe *probe, const char *bytes, size_t length) {
    bool has_room = !probe->log_limit_bytes || probe->logged_bytes < probe->log_limit_bytes;
    if (probe->log && length && has_room) {
        appender_add(probe->log, bytes, length);
        probe->logged_bytes += length;
    }
    return probe->log != NULL;
}

void discovery_add_absence(struct discovery *discovery, enum component component,
                           const char *subject, const char *reason, const char *fix) {
    ARRAY_PUSH(&discovery->absences,
               (struct absence){string_copy(discovery->source), string_copy(subject),
                                string_copy(reason), string_copy(fix), component});
}

void channel_make_rail(struct channel *channel) {
    channel->rail = string_slice(channel->name, strcspn(channel->name, "."));
}

void discovery_describe(struct discovery *discovery, const char *device, const char *key,
                        const char *value) {
    if (!discovery->devices)
        discovery->devices = json_object();
    if (!json_object_get(discovery->devices, device))
        json_put(discovery->devices, device, json_object());
    json_put_text(json_object_get(discovery->devices, device), key, value && *value ? value : NULL);
}

const struct channel *discovery_find_rail(const struct discovery *discovery, const char *rail) {
    for (size_t i = 0; i < discovery->probes.count; i++) {
        const struct channels *channels = &discovery->probes.items[i]->channels;
        for (size_t j = 0; j < channels->count; j++)
            if (string_equal(channels->items[j].rail, rail))
                return &channels->items[j];
    }
    return NULL;
}

bool discovery_found_any(const struct discovery *discovery) {
    for (size_t i = 0; i < discovery->probes.count; i++) {
        const struct probe *probe = discovery->probes.items[i];
        if (probe->source == discovery->source && probe->channels.count)
            return true;
    }
    return false;
}

static void free_probe(struct probe *probe) {
    if (probe->is_stuck)
        return;

    if (probe->close)
        probe->close(probe);
    for (size_t i = 0; i < probe->fds.count; i++)
        os_close(probe->fds.items[i]);

    channels_free(&probe->channels);
    free(probe->fds.items);
    free(probe->state);
    free((char *)probe->name);
    free(probe);
}

static void drop_empty_probes(struct discovery *discovery) {
    size_t kept = 0;
    for (size_t i = 0; i < discovery->probes.count; i++) {
        struct probe *probe = discovery->probes.items[i];
        if (probe->channels.count)
            discovery->probes.items[kept++] = probe;
        else
            free_probe(probe);
    }
    discovery->probes.count = kept;
}

bool discovery_run(struct discovery *discovery, enum source_stage stage, struct error *error) {
    const char *refusal = discovery->refusal.message;
    for (const struct source *const *source = SOURCES; *source && !*refusal; source++) {
        if ((*source)->stage != stage)
            continue;
        discovery->source = (*source)->name;
        (*source)->discover(discovery);
        drop_empty_probes(discovery);
        strings_free(&scratch);
    }

    return os_has_spare_descriptors(error) && (!*refusal || FAIL(error, "%s", refusal));
}

bool discovery_is_stuck(const struct discovery *discovery) {
    for (size_t i = 0; i < discovery->probes.count; i++)
        if (discovery->probes.items[i]->is_stuck)
            return true;
    return false;
}

void discovery_free(struct discovery *discovery) {
    for (size_t i = 0; i < discovery->probes.count; i++)
        free_probe(discovery->probes.items[i]);
    free(discovery->probes.items);
    absences_free(&discovery->absences);
    json_decref(discovery->devices);
    strings_free(&discovery->claimed);
}

struct text *snapshots_add(struct snapshots *snapshots, char *name) {
    ARRAY_PUSH(snapshots, (struct snapshot){name});
    return &ARRAY_LAST(snapshots)->content;
}

void snapshots_free(struct snapshots *snapshots) {
    for (size_t i = 0; i < snapshots->count; i++) {
        free(snapshots->items[i].name);
        free(snapshots->items[i].content.data);
    }
    free(snapshots->items);
    *snapshots = (struct snapshots){0};
}
