// A source is one sensor interface. It finds its devices and makes a probe for each, or says why it
// cannot. To add one, write its file and add a line to the list.c of each system that has it.
#pragma once

#include "recording/channel.h"

struct appender;
struct os_tree;
struct subject;

// A file for the recording's raw/ folder.
struct snapshot {
    char *name;
    struct text content;
};

struct snapshots {
    ARRAY_OF(struct snapshot);
};

// Takes over `name`, and returns the content to fill in.
struct text *snapshots_add(struct snapshots *snapshots, char *name);
// Leaves the list empty.
void snapshots_free(struct snapshots *snapshots);

// Channels that are read together into samples/NAME.csv. A probe that blocks delays no other.
// A rest factor of 100 keeps a probe under 1% of a core.
struct probe {
    const char *name;

    int64_t shortest_period_ns; // not worth reading more often, whatever the interval; or 0
    int64_t longest_period_ns;  // must be read this often, whatever the interval; or 0
    bool reads_at_edges;        // also when a phase starts or ends, and last of all
    int rest_factor;            // after a read, rests this many times its CPU time; or 0

    bool is_stream; // sets its own pace: `read` waits briefly for the next row
    int64_t row_ns; // set by such a `read` if it knows when its row was taken, by os_now_ns

    const char *log_name;   // optional: a file in raw/ for what the device really said
    size_t log_limit_bytes; // or 0 for no limit

    void *state; // optional, from malloc. It is freed with the probe
    // Sets a value for each channel that answers; all start as NaN. False when there is no row.
    // It may block, and should neither allocate nor open files.
    bool (*read)(struct probe *probe, double *values);
    // Optional, and bounded in time. `moment` is "before" or "after"; a stuck read may be running.
    void (*snapshot)(struct probe *probe, const char *moment, struct snapshots *snapshots);
    // Optional: releases what the state holds, other than the files of probe_open.
    void (*close)(struct probe *probe);

    // A source does not set the rest.
    struct discovery *discovery;
    const char *source;
    struct channels channels;
    struct {
        ARRAY_OF(int);
    } fds;
    struct appender *log; // while there is a recording
    size_t logged_bytes;
    bool is_stuck; // a read never returned, so the probe cannot be freed
};

struct source_options {
    const char *sysroot;          // "" for the real machine
    struct os_tree *tree;         // the command's processes
    struct subject *subject;      // those that do the work
    const struct strings *models; // paths
    bool watches_limits;          // the clocks' limits too, since they are locked
    const char *nvml_path, *meter_command, *required_tier, *powermetrics_path, *ioreport_path;
    int64_t interval_ns;              // for a source that paces itself
    const char *penguinburner_socket; // "" asks for the default one
};

// What the sources have found so far.
struct discovery {
    struct source_options options;
    const char *source; // whose turn it is
    struct {
        ARRAY_OF(struct probe *);
    } probes;
    struct absences absences;
    json_t *devices;        // facts about each device, by its name
    struct strings claimed; // hwmon chips that a source of their own reads
    struct error refusal; // a source sets it to stop a run that cannot have what the user asked for
};

struct source {
    const char *name;
    enum source_stage {
        SOURCE_DEVICE,  // discovered before root is given up
        SOURCE_USER,    // after that
        SOURCE_COMMAND, // once the command's model files are known
    } stage;
    // Opens what it will read. It must not read a sensor, which could block or wake a device.
    void (*discover)(struct discovery *discovery);
};

// For a source's `discover`.

// A probe that ends up without channels is dropped.
struct probe *discovery_add_probe(struct discovery *discovery, struct probe probe);
// Opens a file for reading until the probe is freed. Returns a descriptor or a negative libuv code.
int probe_open(struct probe *probe, const char *path);
// Adds DEVICE.QUANTITY with a unique name, as a counter if it is in joules and else as a gauge. The
// pointer lasts until the probe's next channel.
struct channel *probe_add_channel(struct probe *probe, const char *device, const char *quantity,
                                  enum component component, const char *origin);
// `component` is whose energy goes unmeasured because of it, if any.
void discovery_add_absence(struct discovery *discovery, enum component component,
                           const char *subject, const char *reason, const char *fix);
// Makes the channel the measure of the rail named after its device.
void channel_make_rail(struct channel *channel);
void discovery_describe(struct discovery *discovery, const char *device, const char *key,
                        const char *value);
// NULL if there is none of that name.
const struct channel *discovery_find_channel(const struct discovery *discovery, const char *name);
// The first channel of a rail that another source has found, or NULL.
const struct channel *discovery_find_rail(const struct discovery *discovery, const char *rail);
// Whether the current source has added a channel.
bool discovery_found_any(const struct discovery *discovery);

// Memory that is freed when the current source's `discover` returns. The first takes it over.
void *scratch_keep(void *memory);
PRINTF_LIKE(1, 2) char *scratch_format(const char *format, ...);

// For a probe's `read`: adds to its log. False if there is no recording yet.
bool probe_log(struct probe *probe, const char *bytes, size_t length);

// For the session.

bool discovery_run(struct discovery *discovery, enum source_stage stage, struct error *error);
bool discovery_is_stuck(const struct discovery *discovery);
void discovery_free(struct discovery *discovery);
