// CPU time, memory and reads of the subject.
#include <stddef.h>
#include <string.h>

#include "sources/source.h"
#include "subject/subject.h"

#define COLUMN(field) #field, offsetof(struct os_tree_usage, field)

static const struct {
    const char *quantity;
    size_t offset;
    enum channel_kind kind;
} COLUMNS[] = {
    {COLUMN(cpu_s), CHANNEL_COUNTER},
    {COLUMN(major_faults), CHANNEL_COUNTER},
    {COLUMN(read_bytes), CHANNEL_COUNTER},
    {COLUMN(rchar_bytes), CHANNEL_COUNTER},
    {COLUMN(rss_anon_bytes)},
    {COLUMN(rss_file_bytes)},
    {COLUMN(rss_shared_bytes)},
    {COLUMN(rss_bytes)},
    {COLUMN(rss_high_water_bytes)},
    {COLUMN(count)},
};

static bool read_subject(struct probe *probe, double *values) {
    struct os_tree_usage usage;
    if (!subject_read(probe->discovery->options.subject, &usage))
        return false;

    for (size_t i = 0; i < COUNT_OF(COLUMNS); i++)
        memcpy(&values[i], (char *)&usage + COLUMNS[i].offset, sizeof *values);
    return true;
}

static void discover(struct discovery *discovery) {
    if (!discovery->options.subject)
        return;

    // The rest matters only for a tree of hundreds of processes.
    struct probe *probe =
        discovery_add_probe(discovery, (struct probe){"process", .reads_at_edges = true,
                                                      .rest_factor = 10, .read = read_subject});
    for (size_t i = 0; i < COUNT_OF(COLUMNS); i++)
        probe_add_channel(probe, "process", COLUMNS[i].quantity, COMPONENT_NONE, "the kernel")
            ->kind = COLUMNS[i].kind;
}

const struct source source_process = {"process", SOURCE_COMMAND, discover};
