// CPU time, memory and reads of the subject.
#include "sources/source.h"
#include "subject/subject.h"

enum {
    CPU,
    FAULTS,
    READ,
    RCHAR,
    LAST_COUNTER = RCHAR,
    ANON,
    MAPPED,
    SHARED,
    RSS,
    HIGH_WATER,
    MEMBERS,
    COLUMNS
};

static bool read_subject(void *subject, double *values) {
    struct os_tree_usage usage;
    if (!subject_read(subject, &usage))
        return false;
    values[CPU] = usage.cpu_s;
    values[FAULTS] = usage.major_faults;
    values[READ] = usage.read_bytes;
    values[RCHAR] = usage.rchar_bytes;
    values[ANON] = usage.rss_anon_bytes;
    values[MAPPED] = usage.rss_file_bytes;
    values[SHARED] = usage.rss_shared_bytes;
    values[RSS] = usage.rss_bytes;
    values[HIGH_WATER] = usage.rss_high_water_bytes;
    values[MEMBERS] = usage.members;
    return true;
}

static void discover(struct discovery *discovery) {
    static const char *const quantities[COLUMNS] = {"cpu_s",
                                                    "major_faults",
                                                    "read_bytes",
                                                    "rchar_bytes",
                                                    "rss_anon_bytes",
                                                    "rss_file_bytes",
                                                    "rss_shared_bytes",
                                                    "rss_bytes",
                                                    "rss_high_water_bytes",
                                                    "count"};
    if (!discovery->options.subject)
        return;
    struct probe *probe = discovery_add_probe(discovery, "process");
    probe->reads_at_edges = true;
    probe->rest_factor = 10; // matters only for a tree of hundreds
    probe->state = discovery->options.subject;
    probe->read = read_subject;
    for (size_t i = 0; i < COLUMNS; i++)
        discovery_add_channel(discovery, probe, "process", quantities[i], "the kernel")->kind =
            i <= LAST_COUNTER ? CHANNEL_COUNTER : CHANNEL_GAUGE;
}

const struct source source_process = {"process", SOURCE_COMMAND, discover};
