#include "sources/source.h"

#include <stdlib.h>
#include <string.h>

#include "os/system.h"
#include "sources/list.h"

static bool is_taken(const struct discovery *discovery, const char *name) {
    for (size_t i = 0; i < discovery->probes.count; i++) {
        const struct probe *probe = discovery->probes.items[i];
        if (string_equal(probe->name, name))
            return true;
        for (size_t j = 0; j < probe->channels.count; j++)
            if (string_equal(probe->channels.items[j].name, name))
                return true;
    }
    return false;
}

static char *unique_name(const struct discovery *discovery, const char *label, const char *ending) {
    char *slug = string_slug(label, '-');
    char *name = string_format("%s%s", slug, ending);
    for (int number = 2; is_taken(discovery, name); number++) {
        free(name);
        name = string_format("%s-%d%s", slug, number, ending);
    }
    free(slug);
    return name;
}

struct probe *discovery_add_probe(struct discovery *discovery, const char *name) {
    struct probe *probe = alloc_zeroed(1, sizeof *probe);
    probe->name = unique_name(discovery, name, "");
    probe->source = discovery->source;
    ARRAY_PUSH(&discovery->probes, probe);
    return probe;
}

struct channel *discovery_add_channel(struct discovery *discovery, struct probe *probe,
                                      const char *device, const char *quantity,
                                      const char *origin) {
    char *slug = string_slug(quantity, '_'), *ending = string_format(".%s", slug);
    const char *unrooted = string_after(origin, discovery->options.sysroot);
    struct channel channel = {.name = unique_name(discovery, device, ending),
                              .origin = string_copy(unrooted ? unrooted : origin)};
    ARRAY_PUSH(&probe->channels, channel);
    free(ending);
    free(slug);
    return ARRAY_LAST(&probe->channels);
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
        probe->close(probe->state);
    channels_free(&probe->channels);
    free(probe->name);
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
    for (const struct source *const *source = SOURCES; *source && !discovery->has_refused;
         source++) {
        if ((*source)->stage != stage)
            continue;
        discovery->source = (*source)->name;
        (*source)->discover(discovery);
        drop_empty_probes(discovery);
    }
    return os_has_spare_descriptors(error) &&
           (!discovery->has_refused || FAIL(error, "%s", discovery->refusal.message));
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

void snapshots_free(struct snapshots *snapshots) {
    for (size_t i = 0; i < snapshots->count; i++) {
        free(snapshots->items[i].name);
        free(snapshots->items[i].content.data);
    }
    free(snapshots->items);
    *snapshots = (struct snapshots){0};
}
